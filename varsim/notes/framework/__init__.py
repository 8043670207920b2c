"""What the topics share: running experiments, judging claims, setting out tables."""

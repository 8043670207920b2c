"""Beyond the notes: what a critic and marginal weights do for off-policy estimates of J."""

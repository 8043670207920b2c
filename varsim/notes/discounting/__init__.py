"""Section 7′: the two biases that come with a discount."""

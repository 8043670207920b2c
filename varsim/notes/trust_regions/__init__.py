"""Section 9: what stands in for whole importance weights, and at what price."""

"""Section 8: variance against the horizon T and the batch size B."""

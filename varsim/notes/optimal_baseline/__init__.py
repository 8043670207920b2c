"""Section 6: the baseline of least variance."""

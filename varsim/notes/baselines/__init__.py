"""Section 5: what may be subtracted from the return, and what may not."""

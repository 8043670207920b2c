"""Section 7: what each remedy for variance is worth."""

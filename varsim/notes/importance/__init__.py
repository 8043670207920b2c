"""Section 9: importance weights are unbiased, and their variance is exponential in T."""

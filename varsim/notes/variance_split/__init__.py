"""Beyond the notes: which kind of chance causes the variance, and which remedy reaches it."""

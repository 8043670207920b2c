"""Sections 7′ and 8: baselines from the same batch, and group estimators."""

"""Sections 2 to 4: what the score function estimates, and which rewards an action answers for."""

"""Judged claims in words and as data, and a whole run gathered into one page."""

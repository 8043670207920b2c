"""Sections 5 and 7′: what a return estimates, and what a critic costs and saves."""

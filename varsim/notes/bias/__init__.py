"""Sections 7′ and 10: where bias comes from."""

"""Sections 1 and 2: the problem, a picture of variance, and credit assignment."""

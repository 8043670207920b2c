"""Compiled loops: arrays in, arrays out. No other package imports numba.

Importing a kernel imports numba, so callers do it inside the function that needs one.
"""

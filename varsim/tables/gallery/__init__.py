"""The tables, each in a module of its own name."""

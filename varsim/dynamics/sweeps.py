"""The size of an exact solution."""

from varsim.dynamics.components import work

__all__ = ["work"]

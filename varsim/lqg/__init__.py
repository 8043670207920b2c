"""Continuous actions: the sibling of the tabular engines, which the same entry points reach."""

from varsim.lqg.forms import Pathwise
from varsim.lqg.solving import exact, is_large
from varsim.problems.lqg import LQG, Gaussian

__all__ = ["LQG", "Gaussian", "Pathwise", "exact", "is_large"]

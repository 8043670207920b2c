"""Estimators side by side on one problem, at equal cost in trajectories."""

from varsim.comparison.measuring import compare
from varsim.comparison.policy_files import read_policy
from varsim.comparison.results import Comparison
from varsim.comparison.rows import EstimatorRow
from varsim.comparison.standard import STANDARD, parse_estimator

__all__ = ["STANDARD", "Comparison", "EstimatorRow", "compare", "parse_estimator", "read_policy"]

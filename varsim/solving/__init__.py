"""Exact means and variances of estimators, without sampling."""

from varsim.common.checks import Intractable
from varsim.solving.dispatch import exact

__all__ = ["Intractable", "exact"]

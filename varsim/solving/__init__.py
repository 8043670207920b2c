"""Exact means and variances of estimators, without sampling."""

from varsim.solving.dispatch import exact
from varsim.solving.limits import Intractable

__all__ = ["Intractable", "exact"]

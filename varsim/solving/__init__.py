"""Exact means and variances of estimators, without sampling."""

from varsim.common.errors import Intractable
from varsim.solving.dispatch import exact

__all__ = ["Intractable", "exact"]

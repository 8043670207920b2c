"""Moments: how they merge, their standard errors, and the results that hold them."""

from varsim.statistics.results import Moments, SampledMoments, scale_and_cosine

__all__ = ["Moments", "SampledMoments", "scale_and_cosine"]

"""Real trajectories: their estimates' moments with standard errors, or the draws themselves."""

from varsim.sampling.runs import sample_estimates, sample_paths, simulate

__all__ = ["sample_estimates", "sample_paths", "simulate"]

"""The whole-trajectory importance weight W: exactly, by plain sampling, and by particles."""

from varsim.importance.weights import Weights, importance_weights, sample_log_weights

__all__ = ["Weights", "importance_weights", "sample_log_weights"]

"""Dynamic programming on the Markov chain that a policy makes of a problem."""

from varsim.dynamics.chain import Chain
from varsim.dynamics.truth import Values, gradient, truth_of, values

__all__ = ["Chain", "Values", "gradient", "truth_of", "values"]

"""Problems: the validated ``MDP``, its readers, and a catalogue of toys."""

from varsim.problems.mdp import MDP, Outcomes

__all__ = ["MDP", "Outcomes"]

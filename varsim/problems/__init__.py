"""Problems: the validated ``MDP``, its readers, and a catalogue of toys."""

from varsim.problems import counterexamples, toys
from varsim.problems.catalogue import (
    bernoulli_bandit,
    chain,
    contextual_bandit,
    gaussian_bandit,
    gridworld,
    prompts,
    random_sparse,
    short_corridor,
    short_corridor_features,
)
from varsim.problems.counterexamples import *  # noqa: F403
from varsim.problems.lqg_catalogue import gaussian_action, point_mass
from varsim.problems.mdp import MDP
from varsim.problems.outcomes import Outcomes
from varsim.problems.registry import CATALOGUE
from varsim.problems.toys import *  # noqa: F403

__all__ = [
    "CATALOGUE",
    "MDP",
    "Outcomes",
    "bernoulli_bandit",
    "chain",
    "contextual_bandit",
    "gaussian_action",
    "gaussian_bandit",
    "gridworld",
    "point_mass",
    "prompts",
    "random_sparse",
    "short_corridor",
    "short_corridor_features",
]
__all__ += toys.__all__
__all__ += counterexamples.__all__

"""What the three methods ask of a problem and its two policies."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from varsim.common.arrays import Floats, Ints


class LogWeightSampler(NamedTuple):
    cost: float  # of a trajectory, in tabular steps
    draw: Callable[[int, int], Floats]  # log W, given a stream's key and a count


class Ratios(Protocol):
    """The ratios rho = target / behaviour along trajectories of the behaviour."""

    def log_moment(self, power: int) -> float:
        """log E[W^power], which may be infinite."""

    def kurtosis_near_one(self) -> float:
        """About E[(W - 1)⁴] / Var[W]², where W is too near 1 for its moments to tell."""

    def sampler(self, n: int, seed: int) -> LogWeightSampler: ...

    def particles(self, power: int, sizes: Ints, rng: np.random.Generator) -> Floats:
        """The log of an independent estimate of E[W^power] from each number of particles."""

    def particle_spread(self) -> tuple[float, float]:
        """The relative variance of such an estimate of E[W²], times the number of particles; and
        the kurtosis of what a particle adds to it, which is large if that comes from rare events.
        """

"""A fair step size for each variant of REINFORCE on CartPole: the best of one shared grid."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from varsim.common import checks
from varsim.common.progress import progress
from varsim.common.results import Result
from varsim.learning.cartpole import ALGORITHMS, Algorithm, train_cartpole
from varsim.learning.runs import standard_error


@dataclass(frozen=True)
class Trial:
    algorithm: Algorithm
    baseline: bool
    step_size: float
    value_step_size: float
    score: float  # the mean length over all runs and episodes: the area under the learning curve
    score_se: float
    diverged_runs: int  # they count in the score


class Sweep(Result):
    """Every trial of a sweep. Printing it gives each variant's best."""

    shown = ("seed", "winners")

    trials: tuple[Trial, ...]
    seed: int

    def best(self, algorithm: Algorithm, baseline: bool) -> Trial:
        checks.choice("algorithm", algorithm, ALGORITHMS)
        own = (t for t in self.trials if (t.algorithm, t.baseline) == (algorithm, baseline))
        return max(own, key=lambda trial: trial.score)

    @property
    def winners(self) -> tuple[Trial, ...]:
        return tuple(self.best(a, baseline) for a in ALGORITHMS for baseline in (False, True))

    def __str__(self) -> str:
        from tabulate import tabulate

        return tabulate([vars(trial) for trial in self.winners], headers="keys", floatfmt=".4g")


def sweep_cartpole(
    *,
    step_sizes: Sequence[float] = (0.002, 0.003, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.5, 1),
    value_step_sizes: Sequence[float] = (0.01, 0.03, 0.1, 0.3, 1),
    rng: Any = None,
    **settings: Any,
) -> Sweep:
    """Train each variant of `train_cartpole` at every step size, on the same seeds.

    A trial's score is its mean episode length over the whole of training. Judge the winners on
    another seed than the sweep's.

    Parameters
    ----------
    step_sizes, value_step_sizes : list of float
        Those to try, for the policy and for the value network.
    rng : int or Generator, optional
        The seed.
    **settings
        For `train_cartpole`, such as ``runs`` and ``hidden``.

    Returns
    -------
    Sweep
        ``.trials``, and ``.best(algorithm, baseline)``. Printing it gives each variant's best.

    Examples
    --------
    >>> import varsim as vs
    >>> sizes = {"step_sizes": [0, 0.02], "value_step_sizes": [0.1]}
    >>> sweep = vs.learning.sweep_cartpole(**sizes, runs=16, episodes=40, rng=0)
    >>> sweep.best("note", baseline=True).step_size
    0.02
    """
    seed = checks.seed(rng)
    policy, value = _grid("step_sizes", step_sizes), _grid("value_step_sizes", value_step_sizes)
    grid: list[dict[str, Any]] = [
        {"algorithm": algorithm, "baseline": baseline, "step_size": a, "value_step_size": b}
        for algorithm, baseline in itertools.product(ALGORITHMS, (False, True))
        for a, b in itertools.product(policy, value if baseline else [0.0])
    ]
    trials = []
    with progress("Step sizes", len(grid)) as advance:
        for point in grid:
            training = train_cartpole(**point, **settings, rng=seed, warn=False)
            scores = training.lengths.mean(1)
            score, se = float(scores.mean()), float(standard_error(scores))
            trials.append(Trial(*point.values(), score, se, training.diverged_runs))  # type: ignore[call-arg]
            advance()
    return Sweep(tuple(trials), seed)


def _grid(name: str, values: Sequence[float]) -> list[float]:
    if not np.size(values):
        raise ValueError(f"{name} is empty")
    return [checks.number(name, value, 0) for value in np.ravel(values)]

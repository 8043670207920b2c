"""Runs each experiment once, so that its claim, table and figure show the same numbers."""

import inspect
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from varsim.common import checks
from varsim.common.results import Result
from varsim.notes.framework.parameters import Experiment, defaults, validated

_Result = TypeVar("_Result", bound=Result)


@dataclass(frozen=True, eq=False, repr=False)
class ExperimentRun(Result):
    """An experiment's result, and the arguments that repeat it."""

    shown = ("parameters", "seed")

    parameters: dict[str, Any]
    seed: int
    result: Result


class Lab:
    """One run of varsim, in which each experiment is run once, on a seed of its own.

    Parameters
    ----------
    seed : int
        The seed from which each experiment's is derived.
    quick : bool
        Draw a sixteenth of the samples.
    overrides : mapping, optional
        Values of parameters. Each reaches every experiment with a parameter of its name.

    Examples
    --------
    >>> import varsim as vs
    >>> lab = vs.experiments.Lab(quick=True, overrides={"horizon": 3})
    >>> lab.run(vs.experiments.two_worlds) is lab.run(vs.experiments.two_worlds)
    True
    """

    def __init__(
        self, seed: int = 0, quick: bool = False, overrides: Mapping[str, Any] | None = None
    ) -> None:
        self.seed = checks.count("seed", seed, 0, 2**128)
        self.quick = quick
        self.overrides = dict(overrides or {})
        self.runs: dict[str, ExperimentRun] = {}
        self._locks: dict[str, threading.Lock] = {}

    def run(self, experiment: Callable[..., _Result]) -> _Result:
        """The experiment's result, which does not depend on what else the lab has run."""
        name = experiment.__name__
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self.runs:
                entropy = np.random.SeedSequence(self.seed, spawn_key=tuple(name.encode()))
                seed = int(entropy.generate_state(1)[0])
                accepted = inspect.signature(experiment).parameters
                sampling = {
                    k: v for k, v in [("rng", seed), ("quick", self.quick)] if k in accepted
                }
                parameters = self.parameters(experiment)
                self.runs[name] = ExperimentRun(
                    parameters, seed, experiment(**parameters, **sampling)
                )
        return self.runs[name].result  # type: ignore[return-value]

    def vet(self, *experiments: Experiment) -> None:
        """Raise now if one of these would refuse an override. Nothing is run."""
        for experiment in experiments:
            validated(experiment, self.parameters(experiment))

    def parameters(self, *experiments: Experiment) -> dict[str, Any]:
        """These experiments' parameters with their values; the first's, where they differ."""
        values: dict[str, Any] = {}
        for experiment in experiments:
            for name, default in defaults(experiment).items():
                values.setdefault(name, self.overrides.get(name, default))
        return values

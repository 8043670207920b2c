"""Runs each experiment once, so that its claim, table and figure show the same numbers."""

import inspect
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from varsim.common import checks
from varsim.common.results import Result
from varsim.common.tasks import usable_cores
from varsim.notes.framework.budget import sampling_effort
from varsim.notes.framework.parameters import Experiment, defaults, validated

_Result = TypeVar("_Result", bound=Result)

POLL_SECONDS = 0.2  # on Windows, Ctrl-C cannot break a wait that has no timeout
_AT_ONCE = 3  # more would only queue for the interpreter, and take more memory


class ExperimentRun(Result):
    """An experiment's result, and the arguments that repeat it."""

    shown = ("parameters", "seed")

    parameters: dict[str, Any]
    seed: int
    result: Result


class Lab:
    """One run of varsim, in which each experiment is run once.

    Parameters
    ----------
    seed : int
        Every experiment's ``rng``.
    quick : bool
        Draw a sixteenth of the samples.
    overrides : mapping, optional
        Values of parameters. Each reaches every experiment with a parameter of its name.
    effort : int
        Draw up to this many times the usual samples.

    Examples
    --------
    >>> import varsim as vs
    >>> lab = vs.experiments.Lab(quick=True, overrides={"horizon": 3})
    >>> lab.run(vs.experiments.two_worlds) is lab.run(vs.experiments.two_worlds)
    True
    """

    def __init__(
        self,
        seed: int = 0,
        quick: bool = False,
        overrides: Mapping[str, Any] | None = None,
        effort: int = 1,
    ) -> None:
        self.seed = checks.count("seed", seed, 0, 2**128)
        self.quick, self.effort = quick, effort
        self.overrides = dict(overrides or {})
        self.runs: dict[str, ExperimentRun] = {}
        self._locks: dict[str, threading.Lock] = {}

    def run(self, experiment: Callable[..., _Result]) -> _Result:
        """The experiment's result, which does not depend on what else the lab has run."""
        name = experiment.__name__
        lock = self._locks.setdefault(name, threading.Lock())
        while not lock.acquire(timeout=POLL_SECONDS):
            pass
        try:
            if name not in self.runs:
                accepted = inspect.signature(experiment).parameters
                sampling = {
                    k: v for k, v in [("rng", self.seed), ("quick", self.quick)] if k in accepted
                }
                parameters = self.parameters(experiment)
                with sampling_effort(self.effort):
                    result = experiment(**parameters, **sampling)
                self.runs[name] = ExperimentRun(parameters, self.seed, result)
        finally:
            lock.release()
        return self.runs[name].result  # type: ignore[return-value]

    @contextmanager
    def running(
        self, experiments: Iterable[Experiment]
    ) -> Iterator[dict[Experiment, Future[Result]]]:
        """Run these in the background, in this order; ``run`` then waits for what it needs.

        An experiment's kernels use every core, and its Python only one. A few at a time keep the
        cores busy: while one compiles or solves, another samples.
        """
        pool = ThreadPoolExecutor(min(usable_cores(), _AT_ONCE))
        try:
            yield {each: pool.submit(self.run, each) for each in dict.fromkeys(experiments)}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def vet(self, *experiments: Experiment) -> None:
        """Raise now if one of these would refuse an override. Nothing is run."""
        for experiment in experiments:
            validated(experiment, self.parameters(experiment))

    def changes(self, *experiments: Experiment) -> bool:
        """Whether an override moves some parameter of these experiments from its default."""
        return any(self.parameters(each) != defaults(each) for each in experiments)

    def parameters(self, *experiments: Experiment) -> dict[str, Any]:
        """These experiments' parameters with their values; the first's, where they differ."""
        values: dict[str, Any] = {}
        for experiment in experiments:
            for name, default in defaults(experiment).items():
                values.setdefault(name, self.overrides.get(name, default))
        return values

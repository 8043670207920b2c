"""Call a user's function as it wants to be called, and read the weights off what it returns."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any, TypeVar

import numpy as np

from varsim.auditing import battery
from varsim.auditing.episodes import Rows
from varsim.auditing.libraries import CALLERS, FLAGS, Convention, Returned, WrongOutput, conventions
from varsim.auditing.results import Call, Finding
from varsim.auditing.signatures import NUMBERS, Signature
from varsim.auditing.watchdog import Watchdog
from varsim.common.arrays import Floats

_T = TypeVar("_T")
_NOT_OWN = (*CALLERS, "varsim")
_ORDINARY_ROWS = 128  # a larger batch gets more time, in proportion


class Failure(Exception):
    """The function raised, or returned something that cannot be its output."""

    def __init__(
        self, message: str, subject: "Subject", batch: Rows, progress: tuple[float, ...]
    ) -> None:
        super().__init__(message)
        self.subject, self.batch = subject, batch
        self.progress = progress  # how far into its code the function got


class Subject:
    """A function and a way to call it. Given a batch, it returns the weights ``[B, L]``."""

    def __init__(self, signature: Signature, convention: Convention, watchdog: Watchdog) -> None:
        self.signature, self.convention, self.watchdog = signature, convention, watchdog
        self.kind, self.takes = signature.kind, signature.takes
        self.caller = CALLERS[convention.library](signature, convention)
        self.gamma = 0.9 if "gamma" in self.takes else 1.0  # for a probe that may be discounted
        self.calls = 0
        self.overwrites: tuple[str, Rows] | None = None  # the first input that it changed
        self._variants = {convention: self}

    def __call__(self, batch: Rows) -> Floats:
        return self.kind.weights(self.returned(batch).output, batch)

    def using(self, **types: Any) -> "Subject":
        """The same function, with other types of argument."""
        convention = self.convention._replace(**types)
        if convention not in self._variants:
            self._variants[convention] = Subject(self.signature, convention, self.watchdog)
        return self._variants[convention]

    def inputs(self, batch: Rows) -> dict[str, Any]:
        """Fresh copies of the arguments, as NumPy arrays and numbers."""
        convention, given = self.convention, dict[str, Any]()
        if self.signature.bootstraps_in_reward:
            batch = batch.bootstrapped()
        for name in self.takes:
            if name in NUMBERS:
                given[name] = getattr(batch, name)
            elif name == "group_ids":
                given[name] = batch.group_ids.astype(np.int64)
            else:
                array, dtype = self.kind.give(name, batch), convention.floats
                if name in FLAGS and convention.flags != "float":
                    dtype = convention.flags
                elif name == "rewards" and convention.integer_rewards:
                    dtype = "int64"
                elif name == "advantages" and not convention.per_token:
                    array = array[:, 0]
                given[name] = array.astype(dtype, order="C")
        return given

    def returned(self, batch: Rows) -> Returned:
        given = self.inputs(batch)
        before = {name: x.tobytes() for name, x in given.items() if name not in NUMBERS}
        with self.watchdog.timing((self, batch), max(1, len(batch.group_ids) / _ORDINARY_ROWS)):
            try:
                returned = self.caller(given)
            except WrongOutput as error:
                raise Failure(f"returned {error}", self, batch, (self.calls, np.inf)) from None
            except (Exception, SystemExit) as error:
                raise self._failure(error, batch) from error
        self.calls += 1
        for name, original in before.items():
            if self.overwrites is None and given[name].tobytes() != original:
                self.overwrites = name, batch
        return returned

    def record(self, batch: Rows) -> Call:
        """One call, to show to the user."""
        try:
            output, second, _ = self.returned(batch)
        except Failure:
            return Call(self.inputs(batch), None)
        output = self.kind.weights(output, batch) if self.kind.loss else output
        return Call(self.inputs(batch), output, second if "values" in self.takes else None)

    def finding(self, name: str, message: str, *batches: Rows) -> Finding:
        return Finding(name, message, tuple(map(self.record, batches)))

    def _failure(self, error: BaseException, batch: Rows) -> Failure:
        frames: list[TracebackType] = []  # the function's own and its helpers'
        frame = error.__traceback__
        while frame:
            if frame.tb_frame.f_code is Signature.call.__code__:
                frames = []
            elif str(frame.tb_frame.f_globals.get("__name__")).partition(".")[0] not in _NOT_OWN:
                frames.append(frame)
            frame = frame.tb_next
        message = f"raised {error!r:.300}"
        if frames:
            file = Path(frames[0].tb_frame.f_code.co_filename)
            message += f" at {file.name}:{frames[0].tb_lineno}"
        return Failure(message, self, batch, (self.calls, *(frame.tb_lasti for frame in frames)))


def with_fitting_types(
    signature: Signature, watchdog: Watchdog, work: Callable[[Subject], _T], size: int
) -> _T:
    """Do ``work`` with each convention in turn, until the function accepts one throughout.

    If it accepts none, the ``Failure`` raised is that of the one with which it got furthest.
    """
    sample = signature.kind.table(battery.pass_rate(0.5)).mixed(size)
    furthest: Failure | None = None
    for convention in conventions(signature, _returns_jax(signature, watchdog, sample)):
        if convention.library == "jax" and furthest and isinstance(furthest.__cause__, IndexError):
            continue  # JAX would let an index past the end through
        subject = Subject(signature, convention, watchdog)
        try:
            subject(sample)  # first a batch that no function has a reason to skip
            if "advantages" in subject.takes and convention.per_token:
                subject = _right_shape(subject, sample)
            if furthest:  # what stopped the best attempt is likely to stop this one at once
                subject(furthest.batch)
            return work(subject)
        except Failure as failure:
            if furthest is None or failure.progress > furthest.progress:
                furthest = failure
    assert furthest is not None
    raise furthest


def _returns_jax(signature: Signature, watchdog: Watchdog, sample: Rows) -> bool:
    """Such a function takes NumPy's arrays too, but is far quicker compiled."""
    if (jax := sys.modules.get("jax")) and not signature.kind.loss:
        subject = Subject(signature, Convention(), watchdog)
        with suppress(Failure):
            subject(sample)
            return isinstance(subject.caller.last, jax.Array)
    return False


def _right_shape(subject: Subject, sample: Rows) -> Subject:
    """A loss written for ``[B]`` may broadcast ``[B, L]`` in silence. Then rows get mixed up."""
    own = sample.arrays["mask"] * (np.arange(len(sample.group_ids)) == 0)[:, None]
    moved = subject(sample.having(advantages=own)) - subject(sample.having(advantages=0 * own))
    if np.abs(moved[1:]).max() > 1e-6 * np.abs(moved[0]).max():
        with suppress(Failure):
            subject.using(per_token=False)(sample)
            return subject.using(per_token=False)
    return subject

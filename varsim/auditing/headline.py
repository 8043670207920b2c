"""The opening of a report: the verdict in a sentence, then a line for each setting."""

from collections.abc import Callable, Sequence

import numpy as np

from varsim.auditing import battery
from varsim.auditing.calling import Subject
from varsim.auditing.enumeration import Expectation
from varsim.auditing.episodes import FRESH, KL, SETTINGS, STALE, UNEVEN, Problem
from varsim.auditing.growth import factor_and_turn, grow
from varsim.auditing.large_batches import LargeBatch, follow_bias
from varsim.auditing.results import BiasAtSize, ProblemResult, SettingResult, Verdict
from varsim.auditing.verdict import FAULTY, SOUND, goes_downhill, judge, scale_of


def untested(setting: str, subject: Subject) -> SettingResult:
    lacks = "old_log_probs" if "log_probs" in subject.takes else "ratios"
    reasons = {
        UNEVEN: "it takes no mask"
        if subject.kind.padded
        else "a group's responses have no lengths",
        STALE: f"it takes no {lacks}",
        KL: "it takes no ref_log_probs",
    }
    return SettingResult(setting, "untested", f" ({reasons[setting]})")


class Headline:
    """Judges the problems of each setting apart. ``results`` starts with the plainest problem."""

    def __init__(
        self,
        subject: Subject,
        results: Sequence[Expectation],
        measure: Callable[[Problem], Expectation],
        size: int,
    ) -> None:
        self.subject, self.results, self.measure, self.size = subject, results, measure, size
        self.large: dict[str, LargeBatch] = {}
        self.lines = tuple(map(self._line, SETTINGS))

    def _of(self, setting: str) -> list[Expectation]:
        return [m for m in self.results if m.table.problem.setting == setting]

    def _line(self, setting: str) -> SettingResult:
        own, anchor = self._of(setting), self.results[0]
        if not own:
            return untested(setting, self.subject)
        if setting == KL and judge([anchor]) != "unbiased":  # leave that to its own line
            own = [m for m in own if not m.table.all.arrays["rewards"].any()]
        verdict = judge(own)
        detail = f" by {scale_of(own):.3g}" if verdict == "rescaled" else ""
        if setting == FRESH and verdict == "biased" and (factors := _by_length(own)):
            verdict, detail = "rescaled", f" by {factors}"
        elif verdict in FAULTY:
            detail = _extent(own)
            if setting == UNEVEN and self._no_worse_for_lengths(own):
                detail += ", just as with equal lengths"
        if judge([anchor, *own]) not in FAULTY or (verdict in SOUND and judge([anchor]) in FAULTY):
            return SettingResult(setting, verdict, detail)
        self.large[setting] = large = follow_bias(self.subject, own, anchor, self.size)
        return SettingResult(setting, verdict, f"{detail}; {large.words}", large.trend)

    def _no_worse_for_lengths(self, uneven: Sequence[Expectation]) -> bool:
        for m in uneven:
            if m.table.problem.cut or m.standard_error is not None:
                return False
            even = self.measure(battery.evened(m.table.problem))
            if not (np.abs(even.mean - m.mean) <= even.tolerance + m.tolerance).all():
                return False
        return True

    def trend(self, shown: Sequence[Expectation]) -> str:
        """What becomes of the bias that ``shown`` bear out, if that fades, and of the others."""
        fading = {setting for setting, large in self.large.items() if large.trend == "fades"}
        named = {m.table.problem.setting for m in shown if m is not self.results[0]} or {FRESH}
        if not named <= fading:
            return ""
        others = " and ".join(setting for setting in self.large if setting not in fading)
        return " That bias fades as the batch grows" + (
            f", but see the line for {others}." if others else "."
        )

    def growth(self) -> tuple[BiasAtSize, ...]:
        """For each setting with a bias, the problem that shows it best, in ever larger batches."""
        plain = scale_of(self.results[:1]) or 1.0

        def extent(m: Expectation) -> tuple[float, ...]:
            factor, turn = factor_and_turn(m.mean, m.table.gradient)
            return (np.inf,) if goes_downhill(m) else (round(turn, 1), abs(factor - plain))

        found: list[BiasAtSize] = []
        for line in self.lines:
            own = [m for m in self._of(line.name) if m.table.gradient.any()]
            if own and line.verdict in FAULTY and self.subject.kind.name != "group":
                found += grow(self.subject, max(own, key=extent), self.size)
        return tuple(found)

    def downhill(self, first: ProblemResult, rows: int) -> str:
        """A reversal in a tiny batch says nothing of training until a large one bears it out."""
        large = self.large.get(first.setting)
        lasts = large.still_downhill(first.name) if large else None
        if self.subject.kind.name == "group":
            where = f"On '{first.name}', in groups of {self.size}, it goes downhill"
        else:
            where = f"On '{first.name}' it goes downhill in a batch of {rows}"
            if lasts is not None:
                where += " and in a large one" if lasts else ", but uphill in a large one"
        return where + (", so training makes the policy worse." if lasts else ".")


def _by_length(even: Sequence[Expectation]) -> str:
    """The factors, if each length has one of its own and they follow the length."""
    factors = {}
    for length in sorted({min(m.table.problem.lengths) for m in even}):
        factor = scale_of([m for m in even if length in m.table.problem.lengths])
        if factor is None:
            return ""
        factors[length] = factor
    if len({*np.sign(np.diff([*factors.values()]).round(6))}) > 1:  # something else is at work
        return ""
    (short, first), *_, (long, last) = factors.items()
    return f"{first:.3g} at length {short} but {last:.3g} at length {long}"


def _extent(results: Sequence[Expectation]) -> str:
    """The range of the factors on the gradient, and the largest turn away from it."""
    pairs = [factor_and_turn(m.mean, m.table.gradient) for m in results if m.table.gradient.any()]
    factors = [round(factor, 9) + 0.0 for factor, _ in pairs]
    if not factors:
        return ", moves the policy where the gradient is 0"
    low, high = f"{min(factors):.3g}", f"{max(factors):.3g}"
    words = f", factor {low}" if low == high else f", factors {low} to {high}"
    most = max((turn for factor, turn in pairs if factor > 1e-6), default=0)
    return words + (f", turned {most:.2g}°" if most >= 0.05 else "")


def sentence(
    verdict: Verdict,
    scale: float | None,
    outcomes: Sequence[ProblemResult],
    shown: Sequence[ProblemResult],
) -> str:
    """For every verdict but "reversed" and "inconclusive". ``shown`` bear it out."""
    everywhere = f"on all {len(outcomes)} problems"
    if verdict == "unbiased":
        return f"Its expected estimate is the gradient {everywhere}."
    if verdict == "rescaled":
        sampled = any(outcome.standard_error is not None for outcome in outcomes)
        factor = f"about {scale:.3g}" if sampled else f"{scale:.6g}"
        return f"Its expected estimate is {factor} times the gradient {everywhere}."
    if verdict == "non-finite":
        return "It gives NaN or infinity on the input below, which can occur."
    first = shown[0]
    if not any(outcome.mean.any() for outcome in outcomes):
        return f"Its expected estimate is 0 {everywhere}, so it teaches nothing."
    if len(shown) == 2 and all(o.scale is not None for o in shown):
        factors = " but ".join(f"{o.scale:.6g} on '{o.name}'" for o in shown)
        return f"The factor on the gradient is {factors}, which no step size undoes."
    if first.scale is None:
        return f"On '{first.name}' it moves the policy, although the gradient is 0."
    if first.cosine is None or len(first.logits) == 1:
        return f"On '{first.name}' its expected estimate is 0, although the gradient is not."
    return (
        f"On '{first.name}' it points {np.degrees(np.arccos(first.cosine)):.2g} degrees away from "
        f"the gradient, and goes {first.scale:.3g} times as far along it."
    )

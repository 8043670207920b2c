"""Do two functions give the same output? If not, find the smallest input that shows it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from varsim.auditing import headline, losses
from varsim.auditing.auditor import report_on
from varsim.auditing.calling import Failure, Subject, with_fitting_types
from varsim.auditing.enumeration import ROUNDING
from varsim.auditing.episodes import LAM, SETTINGS, Rows
from varsim.auditing.random_inputs import Inputs
from varsim.auditing.references import Reference
from varsim.auditing.report import Audit
from varsim.auditing.results import SettingResult
from varsim.auditing.signatures import NUMBERS, Signature
from varsim.auditing.watchdog import Watchdog
from varsim.common.arrays import Floats

TOLERANCE = 3e-5  # of an input's largest output: what float32 can lose in a few steps
_MOST_ENTRIES = 40  # of an input whose numbers are made plain one by one


def compare_functions(
    mine: Signature, other: Signature | Reference, watchdog: Watchdog, size: int, kl_coef: float
) -> Audit:
    reference = other if isinstance(other, Reference) else None
    theirs = other.signature() if isinstance(other, Reference) else other
    shared = {*mine.takes} & {*theirs.takes}
    idle = {"ref_log_probs"} if reference and not reference.chosen.get("kl_coef") else set()
    takes = {*mine.takes} | {*theirs.takes} - idle
    # A loss with no mask that is handed its advantages, as in control tasks, has no padding.
    flat = reference is not None and "advantages" in shared and "mask" not in shared
    inputs = Inputs(
        mine.kind, size, takes, shared, _held(mine, theirs), mine.kind.padded and not flat
    )
    usual = inputs.usual()

    def fitted(signature: Signature) -> tuple[Subject, list[Floats]]:
        return with_fitting_types(
            signature, watchdog, lambda s: (s, [_outputs(s, batch) for batch in usual]), size
        )

    (first, ours), (second, others) = fitted(mine), fitted(theirs)
    pair = _Pair(first, second, inputs)
    cases = pair.start(usual, ours, others)
    more = inputs.unusual()
    if "advantages" in shared and first.convention.per_token and second.convention.per_token:
        more += inputs.with_token_advantages(usual[:80]) * (
            reference is None or reference.per_token
        )
    for batch in more:
        with suppress(Failure):  # it may take no other shape than an audit's
            cases.append((batch, _outputs(first, batch), _outputs(second, batch)))
    wrong = [batch for batch, a, b in cases if pair.apart(batch, a, b) and pair.confirmed(batch)]

    what = "gradient" if mine.kind.loss else "output"
    details = {
        "against": theirs.name,
        "settings": tuple(_lines(first, inputs, [batch for batch, _, _ in cases], wrong)),
        "held": inputs.held,
    }
    notes = "".join(
        f" {name} was held at {x:g}." for name, x in inputs.held.items() if name in inputs.takes
    )
    if refused := len(usual) + len(more) - len(cases):
        notes += f" On {refused} inputs of other shapes, one of the two failed."
    if not wrong:
        summary = f"Its {what} is that of {theirs.name} on all {len(cases)} random inputs."
        return report_on(first, size, kl_coef, "same", summary + notes, **details)
    summary = (
        f"Its {what} is not that of {theirs.name} on {len(wrong)} of {len(cases)} random inputs."
    )
    summary += pair.explanation(cases, wrong[0], reference)
    smallest = pair.smallest(wrong)
    calls = {"failure": first.record(smallest), "other_call": second.record(smallest)}
    return report_on(first, size, kl_coef, "differs", summary + notes, **details, **calls)


def _held(mine: Signature, theirs: Signature) -> dict[str, float]:
    """gamma or lam varies, unless one function lacks it and either has a value of its own."""
    held = {}
    for name in NUMBERS:
        lacking = [each for each in (mine, theirs) if name not in each.takes]
        own = [each.defaults[name] for each in (*lacking, mine, theirs) if name in each.defaults]
        if len(lacking) == 2:
            held[name] = 1.0 if name == "gamma" else LAM
        elif lacking and own:
            held[name] = own[0]
    return held


def _outputs(subject: Subject, batch: Rows) -> Floats:
    """``[1 or 2, B, L]``: the weights, and the value targets if it returns any."""
    output, second, _ = subject.returned(batch)
    parts = [output] if second is None or "values" not in subject.takes else [output, second]
    return np.array([subject.kind.weights(part, batch) for part in parts])


def _lines(
    subject: Subject, inputs: Inputs, batches: list[Rows], wrong: list[Rows]
) -> Iterator[SettingResult]:
    tried, failed = ([inputs.setting(batch) for batch in some] for some in (batches, wrong))
    for setting in SETTINGS:
        if setting not in tried:
            yield headline.untested(setting, subject)
        elif setting in failed:
            share = f" on {failed.count(setting)} of {tried.count(setting)} inputs"
            yield SettingResult(setting, "differs", share)
        else:
            yield SettingResult(setting, "same")


_Case = tuple[Rows, Floats, Floats]


class _Pair:
    def __init__(self, first: Subject, second: Subject, inputs: Inputs) -> None:
        self.first, self.second, self.inputs = first, second, inputs
        self.gain = 0.0  # the usual size of an output, for inputs of size 1

    def start(self, usual: list[Rows], ours: list[Floats], others: list[Floats]) -> list[_Case]:
        gains = np.array(
            [np.abs(b).max() / self._reach(x) for x, b in zip(usual, others, strict=True)]
        )
        self.gain = float(np.median(gains[np.isfinite(gains)])) if np.isfinite(gains).any() else 0.0
        return list(zip(usual, ours, others, strict=True))

    def _reach(self, batch: Rows) -> np.float64:
        """The size of the terms that may cancel in an output."""
        arrays, takes = batch.arrays, self.inputs.takes
        if "advantages" in arrays and "rewards" not in takes:
            return np.abs(arrays["advantages"]).max()
        critic = np.abs(arrays["values"]).max() * ("values" in takes)
        return max(np.abs(arrays["rewards"].cumsum(1)).max(), critic)

    def apart(self, batch: Rows, a: Floats, b: Floats) -> bool:
        a, b = a[: len(b)], b[: len(a)]
        largest = np.abs(b[np.isfinite(b)]).max(initial=0.0)
        tolerance = TOLERANCE * largest + ROUNDING * self.gain * self._reach(batch)
        return not np.allclose(a, b, rtol=0, atol=tolerance, equal_nan=True)

    def differs(self, batch: Rows) -> bool:
        with suppress(Failure):
            return self.apart(batch, _outputs(self.first, batch), _outputs(self.second, batch))
        return False

    def confirmed(self, batch: Rows) -> bool:
        """Rounding may put a ratio on either side of a clip, so move the ratios a little."""
        old, new = batch.arrays["old_log_probs"], batch.arrays["log_probs"]
        if (old == new)[batch.mask].all():
            return True
        return self.differs(batch.having(old_log_probs=new + 1.003 * (old - new)))

    def explanation(self, cases: Sequence[_Case], shown: Rows, reference: Reference | None) -> str:
        for subject in (self.first, self.second):
            if not np.array_equal(subject(shown), subject(shown), equal_nan=True):
                return f" {subject.signature.name} does not give the same output twice."
        if reference and "average" in reference.settings:
            for average in losses.AVERAGES:
                variant = reference.signature(average=average)
                other = Subject(variant, self.second.convention, self.second.watchdog)
                some = [(shown, _outputs(self.first, shown)), *((x, a) for x, a, _ in cases)]
                if not any(self.apart(x, a, _outputs(other, x)) for x, a in some):
                    return f" It is the same as {variant.name}."
        if not any(self.apart(x, a[:1], b[:1]) for x, a, b in cases):
            return " Only the value targets differ."
        factor = sum(np.vdot(a[0], b[0]) for _, a, b in cases) / sum(
            np.vdot(b[0], b[0]) for _, _, b in cases
        )
        if factor and not any(self.apart(x, a[:1] / factor, b[:1]) for x, a, b in cases):
            return f" It is {factor:.6g} times that on all of them."
        return ""

    def smallest(self, wrong: list[Rows]) -> Rows:
        """From the plainest setting in which they differ. Shrinking must bring in no NaN."""

        def finite(batch: Rows) -> bool:
            return all(np.isfinite(s(batch)).all() for s in (self.first, self.second))

        def shows(batch: Rows) -> bool:
            same_sort = self.inputs.setting(batch) == setting
            differs = same_sort and self.differs(batch) and self.confirmed(batch)
            return differs and (finite(batch) or not stays_finite)

        batch = min(wrong, key=lambda b: (SETTINGS.index(self.inputs.setting(b)), b.mask.size))
        setting, stays_finite = self.inputs.setting(batch), finite(batch)
        batch = next(filter(shows, self.inputs.smaller(batch)), batch)
        if "gamma" not in self.inputs.held and shows(plain := replace(batch, gamma=1.0)):
            batch = plain
        if "lam" not in self.inputs.held and shows(plain := replace(batch, lam=1.0)):
            batch = plain
        shape = batch.mask.shape
        places = [np.ones(shape, bool)]
        if batch.mask.size <= _MOST_ENTRIES:
            places += list(np.eye(batch.mask.size, dtype=bool).reshape(-1, *shape))
        for where in places:
            for name in batch.arrays:
                whole_rows = name == "advantages" and not np.ptp(batch.arrays[name], axis=1).any()
                spot = where.any(1, keepdims=True) | where if whole_rows else where
                if name != "log_probs":
                    batch = next(filter(shows, self.inputs.plainer(batch, name, spot)), batch)
        return batch

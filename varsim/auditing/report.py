"""The result of an audit, and its text."""

import functools
import html
import itertools
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from varsim.auditing.kinds import KINDS
from varsim.auditing.results import (
    BatchLine,
    BiasAtSize,
    Call,
    Example,
    Finding,
    ProblemResult,
    SettingResult,
    Verdict,
)
from varsim.common.grids import text_table
from varsim.common.results import Result
from varsim.common.typeset import plain_number, printable

_COLUMNS = 100
_MOST_BATCHES = 27
_BAR = 40
_MOST_WRONG_CRITICS = 4
_MOST_ENTRIES = 400  # of an array that is printed whole
_number = functools.partial(plain_number, digits=5)
_FILLER = (
    " A batch has two prompts. Where a problem needs one, the other is a filler with one possible "
    "response, which halves the truth."
)


class Audit(Result):
    """The result of ``vs.audit``. Print it for the whole report.

    Attributes
    ----------
    verdict : str
        "unbiased", "rescaled" (by ``scale``), "biased", "reversed", "non-finite", "inconclusive"
        or "failed". Of a comparison: "same", "differs" or "failed".
    summary : str
        The headline: the verdict in words, then a line for each of ``settings``.
    findings : tuple
        Faults apart from the expected estimate, each with a ``name``, a ``message`` and ``calls``.
    untested : tuple of str
        The function's parameters that the audit never varied.
    growth : tuple
        For each setting with a bias, one problem's ``factor`` and ``turn`` by its ``prompts``.
    problems : tuple
        For each problem, the true ``gradient`` and the function's ``mean`` and ``variance``.
    failure : Call or None
        The ``inputs`` behind "failed", "non-finite" or "differs", and the function's output.
        For "differs", ``other_call`` has the other function's.
    """

    shown = ("function", "kind", "size", "verdict", "scale")

    function: str
    kind: str
    size: int
    kl_coef: float
    verdict: Verdict
    summary: str
    called_with: str
    calls: int
    arguments: dict[str, str]  # what each parameter was given
    untested: tuple[str, ...]
    settings: tuple[SettingResult, ...] = ()
    growth: tuple[BiasAtSize, ...] = ()
    objective: str | None = None
    against: str | None = None
    scale: float | None = None  # given if the verdict is "unbiased" or "rescaled"
    exact: bool = True
    resolution: float | None = None  # the coarsest of the problems'
    reference: str = "RLOO"  # whose variance stands beside the function's
    problems: tuple[ProblemResult, ...] = ()
    counterexample: tuple[Example, ...] = ()  # two problems where it takes two
    wrong_critic: tuple[ProblemResult, ...] = ()
    pass_rates: tuple[float, ...] = ()
    prompt_weights: tuple[float, ...] = ()  # the factor on the gradient at each pass rate
    reweights_prompts: bool = False  # whether those differ, by more than rounding or sampling
    objective_weights: tuple[float, ...] = ()  # what they should be, if an objective was given
    findings: tuple[Finding, ...] = ()
    failure: Call | None = None
    other_call: Call | None = None

    def passed(self, *, up_to_scale: bool = False, ignore: str | Iterable[str] = ()) -> bool:
        """Whether it is unbiased, or the same, and has no finding but those named in ``ignore``."""
        ignored = {ignore} if isinstance(ignore, str) else set(ignore)
        good = ("unbiased", "same", "rescaled") if up_to_scale else ("unbiased", "same")
        return self.verdict in good and all(each.name in ignored for each in self.findings)

    def __str__(self) -> str:
        return "\n\n".join(_paragraphs(self))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def _paragraphs(audit: Audit) -> Iterator[str]:
    yield "\n".join(_headline(audit))
    if audit.failure and audit.other_call:
        yield "SMALLEST INPUT THAT SHOWS IT\n" + _call(audit.failure, audit.kind)
        other = _call(audit.other_call, audit.kind, audit.failure)
        yield f"  but {printable(str(audit.against))} gives\n{other}"
    elif audit.failure:
        yield f"Given as {audit.called_with}:\n{_call(audit.failure, audit.kind)}"
    renamed = [f"`{name}` got {got}" for name, got in audit.arguments.items() if name != got]
    calls = f"Kind {audit.kind}, size {audit.size}; {audit.calls:,} calls with {audit.called_with}"
    calls += f": {', '.join(renamed)}." if renamed else "."
    if not audit.problems:
        yield _wrap(calls)
        return
    if audit.findings:
        yield "FINDINGS (faults apart from the expected estimate)"
    for finding in audit.findings:
        first, *changed = finding.calls
        shown = [_call(first, audit.kind)]
        shown += [f"  but with\n{_call(call, audit.kind, first)}" for call in changed]
        yield "\n".join([_wrap(f"{finding.name}: {finding.message}"), *shown])
    yield _wrap(
        f"{calls} The estimate is {KINDS[audit.kind].estimate}. The truth is the gradient of "
        f"{audit.objective}, with one entry for each logit." + _FILLER * KINDS[audit.kind].padded
    )
    if audit.counterexample:
        yield "SMALLEST COUNTEREXAMPLE"
    for example in audit.counterexample:
        yield from _example(example, audit.kind)
    if audit.growth:
        yield "AS THE BATCH GROWS (one problem at a time; sampled where ± gives a standard error)"
        yield _growth(audit.growth, "prompts" if KINDS[audit.kind].grouped else "episodes")
    yield "ALL THE PROBLEMS"
    yield _table(audit.problems, audit.reference)
    if audit.prompt_weights:
        yield from _prompt_weights(audit)
    if misled := [outcome for outcome in audit.wrong_critic if outcome.verdict != "unbiased"]:
        yield (
            f"WITH THE WRONG CRITIC V / 2 + 1, not unbiased on {len(misled)} of "
            f"{len(audit.wrong_critic)} problems (the verdict is for the exact one, V)"
        )
        yield _table(misled[:_MOST_WRONG_CRITICS], audit.reference)
    elif audit.wrong_critic:
        yield "With the wrong critic V / 2 + 1 it is unbiased, given the value at a time limit."
    yield _wrap(_limits(audit))


def _headline(audit: Audit) -> Iterator[str]:
    sentence, *lines = audit.summary.rsplit("\n", len(audit.settings))
    yield _wrap(f"{audit.verdict.upper()}: {audit.function}. {sentence}")
    yield from (f"  {line}" for line in lines)
    if audit.findings:
        names = ", ".join(finding.name for finding in audit.findings)
        yield _wrap(f"Findings, each a failure unless it is ignored by name: {names}.")
    if audit.untested:
        yield _wrap(f"Parameters never varied: {', '.join(audit.untested)}.")


def _limits(audit: Audit) -> str:
    method = "Every batch was listed" if audit.exact else "Where ± appears, batches were sampled"
    seen = [outcome.resolution for outcome in audit.problems if outcome.resolution]
    if seen:
        method += (
            f". Allowing for float32 rounding{'' if audit.exact else ' and sampling error'}, a "
            f"bias shows from {_percent(min(seen))} of the gradient on the sharpest problem, and "
            f"from {_percent(max(seen))} on the bluntest"
        )
    return (
        f'{method}. "Unbiased on these problems" is no proof: a toy cannot show a fault that needs '
        "longer episodes, larger rewards, another group size or the rest of your training loop."
    )


def _table(outcomes: Sequence[ProblemResult], reference: str) -> str:
    headers = ("problem", "truth", "expected", "scale", "cosine", "variance", f"{reference}'s")
    lines = []
    for o in outcomes:
        expected = [_number(x) for x in o.mean]
        if o.standard_error is not None:
            expected = [f"{x} ± {e:.1g}" for x, e in zip(expected, o.standard_error, strict=True)]
        name = o.name + " *" * (o.verdict not in ("unbiased", "inconclusive"))
        variances = (
            _number(v if v > 1e-24 else v * 0, digits=3) for v in (o.variance, o.reference_variance)
        )
        truth = "\n".join(map(_number, o.gradient))
        lines.append(
            (name, truth, "\n".join(expected), _number(o.scale), _number(o.cosine), *variances)
        )
    starred = any(line[0].endswith("*") for line in lines)
    return _columns(lines, headers) + "\n* the expected estimate is not the truth" * starred


def _growth(growth: Sequence[BiasAtSize], unit: str) -> str:
    def figure(value: float, error: float | None, digits: int) -> str:
        shown = _number(round(value, 6) + 0.0, digits=digits)
        return shown if error is None else f"{shown} ± {_number(round(error, 6), digits=1)}"

    lines = [
        (
            *((g.setting, g.problem) if n == 0 else ("", "")),
            str(g.prompts),
            figure(g.factor, g.factor_error, 3),
            figure(g.turn, g.turn_error, 3),
        )
        for _, sizes in itertools.groupby(growth, lambda g: g.setting)
        for n, g in enumerate(sizes)
    ]
    return _columns(lines, ("setting", "problem", unit, "factor", "degrees turned"))


def _example(example: Example, kind: str) -> Iterator[str]:
    outcome = example.outcome
    discount = f" gamma is {example.gamma:g}." * (example.gamma < 1)
    yield _wrap(
        f"'{outcome.name}', in batches of {example.rows}: {example.story}{discount} "
        f"Logits: {', '.join(outcome.logits)}."
    )
    if example.batches and outcome.verdict != "unbiased":
        scores = "gamma^t × score" if discount and kind != "loss" else "score"
        lines = [
            (
                e.name,
                _number(e.probability),
                ", ".join(
                    _number(r) if m else "masked" for r, m in zip(e.rewards, e.mask, strict=True)
                ),
                ", ".join(
                    f"{_vector(s)} at step {t}" for t, s in zip(e.steps, e.scores, strict=True)
                ),
            )
            for e in example.episodes
        ]
        yield _columns(lines, ("episode", "probability", "rewards", scores))
        likeliest = sorted(example.batches, key=lambda batch: -batch.probability)
        rest = likeliest[_MOST_BATCHES:]
        lines = [_batch(batch) for batch in example.batches if batch not in rest]
        if chance := sum(batch.probability for batch in rest):
            mean = sum(batch.probability * batch.estimate for batch in rest) / chance
            lines.append((_number(chance), f"{len(rest)} other batches", "", _vector(mean)))
        weight = "-B × d loss / d log_probs" if kind == "loss" else "advantages"
        estimate = f"estimate (sum / {example.rows})"
        yield _columns(lines, ("probability", "batch", f"{weight} at those steps", estimate))
    yield f"Expected estimate {_vector(outcome.mean)}; true gradient {_vector(outcome.gradient)}."


def _batch(batch: BatchLine) -> tuple[str, str, str, str]:
    """Runs of the same episode with the same advantages stand once, with their count."""
    rows = [
        (n, _vector(a)) for n, a in zip(batch.episodes, batch.advantages, strict=True) if a.size
    ]
    runs = [(row, len(list(run))) for row, run in itertools.groupby(rows)]
    names = ", ".join(name if count == 1 else f"{count} × {name}" for (name, _), count in runs)
    advantages = ", ".join(shown for (_, shown), _ in runs)
    return _number(batch.probability), names, advantages, _vector(batch.estimate)


def _prompt_weights(audit: Audit) -> Iterator[str]:
    rates, weights = audit.pass_rates, audit.prompt_weights
    if audit.objective_weights:
        yield "WEIGHT OF A PROMPT BY ITS PASS RATE (the factor on the gradient of that rate)"
        rows = zip(rates, weights, audit.objective_weights, strict=True)
        yield _columns([[*map(_number, row)] for row in rows], ("pass rate", "weight", "wanted"))
        return
    if not audit.reweights_prompts:
        yield f"With rewards of 0 or 1, a prompt weighs {np.median(weights):.3g} at any pass rate."
        return
    yield "WEIGHT OF A PROMPT BY ITS PASS RATE (the factor on its gradient; it should be constant)"
    lengths = _BAR * np.abs(weights) / np.abs(weights).max()
    bars = [("#" if w > 0 else "-") * round(n) for w, n in zip(weights, lengths, strict=True)]
    lines = zip(map(_number, rates), map(_number, weights), bars, strict=True)
    yield _columns(list(lines), ("pass rate", "weight", ""))


def _call(call: Call, kind: str, earlier: Call | None = None) -> str:
    """The inputs, but for those that an earlier call had too, and the output."""
    shown = {
        name: value
        for name, value in call.inputs.items()
        if not (earlier and _identical(value, earlier.inputs.get(name)))
    }
    if call.advantages is not None:
        shown["-> -B × gradient" if kind == "loss" else "-> advantages"] = call.advantages
    if call.targets is not None:
        shown["-> second output"] = call.targets
    return "\n".join(_array(f"    {name:<17}", value) for name, value in shown.items())


def _identical(first: Any, second: Any) -> bool:
    integers = [np.asarray(x).dtype.kind == "i" for x in (first, second)]
    return integers[0] == integers[1] and np.array_equal(first, second)


def _array(label: str, value: Any) -> str:
    formats: Any = {"float_kind": _number}
    return label + np.array2string(
        np.asarray(value),
        _COLUMNS,
        separator=", ",
        prefix=label,
        formatter=formats,
        threshold=_MOST_ENTRIES,
    )


def _columns(lines: Sequence[Sequence[str]], headers: Sequence[str]) -> str:
    return text_table(headers, lines, ["left"] * len(headers))


def _vector(x: Any) -> str:
    inside = ", ".join(map(_number, x))
    return inside if len(x) == 1 else f"({inside})"


def _percent(share: float) -> str:
    return np.format_float_positional(100 * share, 2, fractional=False, trim="-") + "%"


def _wrap(text: str) -> str:
    return textwrap.fill(printable(text), _COLUMNS)

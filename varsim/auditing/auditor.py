"""The audit from end to end."""

import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from varsim.auditing import battery, probes
from varsim.auditing.calling import LAM, Failure, Signature, Subject
from varsim.auditing.enumeration import (
    Expectation,
    Nature,
    find_nature,
    measure,
    reference_variance,
)
from varsim.auditing.episodes import EpisodeTable
from varsim.auditing.kinds import KINDS
from varsim.auditing.report import Audit
from varsim.auditing.results import BatchLine, EpisodeLine, Example, ProblemResult, Verdict
from varsim.auditing.verdict import common_factor, judge, resolution, witnesses
from varsim.common import checks
from varsim.common.progress import progress
from varsim.statistics import scale_and_cosine

MAX_SIZE = 64
_MOST_PACKED = 6  # episodes whose every order can be listed, where one leaks into the next
PASS_RATES = (0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.99)


def audit(fn: Callable[..., Any], *, kind: str, size: int = 4, kl_coef: float = 0.0) -> Audit:
    """Find what ``fn`` estimates, by calling it on every batch of a battery of tiny problems.

    Args:
        fn: A NumPy or PyTorch function. Parameters named ``values``, ``gamma``, ``lam``,
            ``old_log_probs`` or ``ref_log_probs`` get those; the other required ones get the
            rest of their kind's arguments in order.
        kind: ``"group"``: ``(rewards[G]) -> advantages[G]``.
            ``"tokens"``: ``(token_rewards[B, L], mask[B, L], group_ids[B]) -> advantages[B, L]``.
            ``"steps"``: ``(rewards[T], values[T], next_values[T], terminated[T], truncated[T],
            gamma) -> advantages[T]``, on episodes packed end to end.
            ``"loss"``: ``(log_probs[B, L], token_rewards, mask, group_ids) -> loss``, in PyTorch.
        size: The responses to one prompt, at most 64. For ``"steps"``, the episodes in a batch.
        kl_coef: The objective is J minus this times the KL to the reference policy.
    """
    signature = Signature(fn, KINDS[checks.choice("kind", kind, KINDS)])
    size, kl_coef = (
        checks.count("size", size, 1, MAX_SIZE),
        checks.number("kl_coef", kl_coef, 0, 1e6),
    )
    failures: list[tuple[Failure, Auditor]] = []
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))  # a NaN is a result here
        stack.enter_context(np.errstate(all="ignore"))
        if signature.kind.loss and (torch := sys.modules.get("torch")):
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.enable_grad())
        for convention in signature.conventions():
            auditor = Auditor(Subject(signature, convention), size, kl_coef)
            try:
                if failures:  # what stopped the best attempt is likely to stop this one at once
                    Subject(signature, convention)(failures[0][0].batch)
                return auditor.run()
            except Failure as failure:
                failures.append((failure, auditor))
                failures.sort(key=lambda each: each[0].progress, reverse=True)
        furthest, auditor = failures[0]
        return auditor.failed(furthest)


class Auditor:
    """One attempt, with one convention for the arguments."""

    def __init__(self, subject: Subject, size: int, kl_coef: float) -> None:
        self.subject, self.kind, self.takes = subject, subject.kind, subject.signature.takes
        self.size, self.kl_coef = size, kl_coef
        self.has_critic = "values" in self.takes or not self.kind.grouped
        self.nature = Nature.SYMMETRIC

    def run(self) -> Audit:
        problems = self.kind.problems(self.takes)
        if self.kl_coef or "ref_log_probs" in self.takes:
            problems += battery.divergence()[: 1 if self.kind.name == "group" else 2]
        tables = [self.kind.table(problem, self.kl_coef) for problem in problems]
        self.nature = find_nature(self.subject, tables, self.size)
        if self.nature is Nature.ORDERED and not self.kind.grouped:
            self.size = min(self.size, _MOST_PACKED)
        measurements = []
        with progress("Auditing", len(tables)) as advance:
            for table in tables:
                measurements.append(self.measure(table, self.size))
                advance()

        verdict, scale = judge(measurements)
        outcomes = tuple(map(self.outcome, measurements))
        shown = [] if verdict in ("unbiased", "inconclusive") else witnesses(measurements, verdict)
        findings = []
        if self.nature is not Nature.RANDOM:
            findings += probes.find_sensitivities(self.subject, tables, self.size)
        findings += probes.find_accidents(self.subject, tables, self.size, verdict == "unbiased")
        report = self.report(
            verdict,
            self.summary(verdict, scale, outcomes, [self.outcome(m) for m in shown]),
            scale=scale,
            exact=all(m.standard_error is None for m in measurements),
            resolution=max((o.resolution for o in outcomes if o.resolution), default=None),
            reference="GAE" if self.has_critic else "RLOO",
            problems=outcomes,
            wrong_critic=self.wrong_critic() if "values" in self.takes else (),
            findings=tuple(findings),
            **self.prompt_weights(),
        )
        if verdict != "non-finite":
            return replace(
                report, counterexample=tuple(map(self.example, self.shrink(shown, verdict)))
            )
        broken = shown[0].picks[np.isfinite(shown[0].estimates).all(1).argmin()]
        return replace(report, failure=self.subject.record(shown[0].table.all.rows(broken)))

    def failed(self, failure: Failure) -> Audit:
        call = self.subject.record(failure.batch)
        return self.report("failed", f"On the input below it {failure}.", failure=call)

    def report(self, verdict: Verdict, summary: str, **details: Any) -> Audit:
        if verdict != "unbiased" and (misnamed := self.subject.signature.misnamed):
            given = ", ".join(f"`{parameter}` got {source}" for parameter, source in misnamed)
            summary += (
                f" Check the signature: arguments go in order, so {given}."
                " A lambda can arrange them otherwise."
            )
        objective = "J"
        if self.kl_coef:
            objective += f" - {self.kl_coef:g} × the KL from whole responses to the reference's"
        if "gamma" not in self.takes and self.kind.name != "group":
            objective += " (undiscounted, since the function takes no gamma)"
        return Audit(
            self.subject.signature.name,
            self.kind.name,
            self.size,
            self.kl_coef,
            verdict,
            summary,
            objective,
            str(self.subject.convention) + f" and lam = {LAM}" * ("lam" in self.takes),
            self.subject.calls,
            **details,
        )

    def measure(self, table: EpisodeTable, size: int, share: float = 1.0) -> Expectation:
        return measure(self.subject, table, size, self.nature, int(share * self.kind.budget))

    def outcome(self, m: Expectation) -> ProblemResult:
        table, (verdict, _) = m.table, judge([m])
        mean = np.where(np.abs(m.mean) < 1e-14 * table.reach, 0.0, m.mean)  # float64's dust
        finite = verdict != "non-finite"
        return ProblemResult(
            table.problem.name,
            verdict,
            tuple(table.logits),
            table.gradient,
            mean,
            m.standard_error,
            *(scale_and_cosine(mean, table.gradient) if finite else (None, None)),
            m.variance,
            reference_variance(m, self.has_critic),
            resolution(m),
            table.problem.stale,
        )

    def prompt_weights(self) -> dict[str, Any]:
        """The fields of the report that hold them, if the function has prompts to weigh."""
        if not self.kind.grouped:
            return {}
        tables = [self.kind.table(battery.pass_rate(p)) for p in PASS_RATES]
        found = [self.measure(table, self.size, share=0.1) for table in tables]
        if judge(found)[0] == "non-finite":
            return {}
        low, _, high = common_factor(found)
        weights = tuple(float(m.mean[0] / m.table.gradient[0]) for m in found)
        return {
            "pass_rates": PASS_RATES,
            "prompt_weights": weights,
            "reweights_prompts": low > high,
        }

    def wrong_critic(self) -> tuple[ProblemResult, ...]:
        """On problems without a time limit, where a function need not trust the critic."""
        problems = battery.one_step()[:1] if self.kind.name == "group" else battery.several_steps()
        tables = [self.kind.table(problem, self.kl_coef) for problem in problems]
        for table in tables:
            table.spoil_critic()
        return tuple(self.outcome(self.measure(c, self.size)) for c in tables)

    def shrink(self, shown: Sequence[Expectation], verdict: Verdict) -> Sequence[Expectation]:
        """The same problems with the fewest episodes that still earn the verdict."""
        if verdict in ("biased", "reversed") and self.nature is not Nature.RANDOM:
            for size in range(2 if self.kind.grouped else 1, min(self.size, 5)):
                try:
                    smaller = [self.measure(m.table, size) for m in shown]
                except Failure:  # it takes no other size
                    break
                alike = [judge([m])[0] for m in smaller] == [judge([m])[0] for m in shown]
                if alike and judge(smaller)[0] == verdict:
                    return smaller
        return shown

    def example(self, m: Expectation) -> Example:
        table = m.table
        scored = [np.flatnonzero(scores.any(1)) for scores in table.scores]
        names = [episode.name for episode in table.episodes]
        episodes = tuple(
            EpisodeLine(
                episode.name,
                float(table.probability[i]),
                table.all.arrays["rewards"][i, : len(episode.steps)],
                table.all.mask[i, : len(episode.steps)],
                tuple(scored[i].tolist()),
                table.scores[i, scored[i]],
            )
            for i, episode in enumerate(table.episodes)
        )
        batches = tuple(
            BatchLine(
                float(m.probability[n]),
                tuple(names[i] for i in picks),
                tuple(m.weights[n, row, scored[i]] for row, i in enumerate(picks)),
                m.estimates[n],
            )
            for n, picks in enumerate(m.picks if m.standard_error is None else [])
        )
        problem = table.problem
        return Example(
            problem.story, problem.gamma, m.picks.shape[1], self.outcome(m), episodes, batches
        )

    def summary(
        self,
        verdict: Verdict,
        scale: float | None,
        outcomes: Sequence[ProblemResult],
        shown: list[ProblemResult],
    ) -> str:
        everywhere = f"on all {len(outcomes)} problems"
        if verdict == "unbiased":
            return f"Its expected estimate is the gradient {everywhere}."
        if verdict == "inconclusive":
            return (
                f"It depends on {self.nature.value}, so it was sampled. The samples show no bias, "
                "but are too noisy to rule one out."
            )
        if verdict == "rescaled":
            sampled = any(outcome.standard_error is not None for outcome in outcomes)
            factor = f"about {scale:.3g}" if sampled else f"{scale:.6g}"
            return f"Its expected estimate is {factor} times the gradient {everywhere}."
        first = shown[0]
        if verdict == "non-finite":
            return "It gives NaN or infinity on the input below, which can occur."
        if verdict == "reversed":
            sentence = f"On '{first.name}' it goes downhill, so training makes the policy worse."
        elif not any(outcome.mean.any() for outcome in outcomes):
            sentence = f"Its expected estimate is 0 {everywhere}, so it teaches nothing."
        elif len(shown) == 2:
            factors = " but ".join(f"{o.scale:.6g} on '{o.name}'" for o in shown)
            sentence = f"The factor on the gradient is {factors}, which no step size undoes."
        elif first.scale is None:
            sentence = f"On '{first.name}' it moves the policy, although the gradient is 0."
        elif first.cosine is None or len(first.logits) == 1:
            sentence = (
                f"On '{first.name}' its expected estimate is 0, although the gradient is not."
            )
        else:
            degrees = np.degrees(np.arccos(first.cosine))
            sentence = (
                f"On '{first.name}' it points {degrees:.2g} degrees away from the gradient, and "
                f"goes {first.scale:.3g} times as far along it."
            )
        if all(o.verdict == "unbiased" for o in outcomes if not o.stale):
            sentence += " On fresh samples it is unbiased."
        if self.subject.half_precision:
            sentence += " It returns 16-bit floats, whose rounding counts as bias: try float32."
        if "gamma" in self.kind.arguments and "gamma" not in self.takes:
            sentence += " It was judged without a discount: if it has one, name that `gamma`."
        if "ref_log_probs" in self.takes and not self.kl_coef:
            sentence += " The objective has no KL term: if yours has, give kl_coef."
        elif self.kl_coef and "ref_log_probs" not in self.takes:
            sentence += " The objective has a KL term, but it takes no ref_log_probs."
        return sentence

"""One audit, with one convention for the arguments: measure, judge, probe, and report."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from varsim.auditing import battery, critics, headline, ratios
from varsim.auditing.calling import Failure, Subject
from varsim.auditing.edge_cases import find_edge_cases
from varsim.auditing.enumeration import (
    Expectation,
    Nature,
    find_nature,
    measure,
    reference_variance,
)
from varsim.auditing.episodes import FRESH, KL, LAM, EpisodeTable, Problem
from varsim.auditing.kinds import sees_staleness
from varsim.auditing.objectives import Objective
from varsim.auditing.probes import find_sensitivities
from varsim.auditing.report import Audit
from varsim.auditing.results import BatchLine, EpisodeLine, Example, Finding, ProblemResult, Verdict
from varsim.auditing.verdict import FAULTY, common_factor, judge, resolution, scale_of, witnesses
from varsim.common.progress import progress
from varsim.statistics import scale_and_cosine

_MOST_PACKED = 6  # episodes whose every order can be listed, where one leaks into the next
_FULL_BUDGETS = 16  # a random function's calls: so many problems' worth, however many there are


def report_on(
    subject: Subject, size: int, kl_coef: float, verdict: Verdict, summary: str, **details: Any
) -> Audit:
    """What every report says of the function, beside ``details``."""
    signature = subject.signature
    if verdict not in ("unbiased", "same") and signature.misnamed:
        given = ", ".join(f"`{parameter}` got {source}" for parameter, source in signature.misnamed)
        summary += (
            f" Check the signature: arguments go in order, so {given}."
            " A lambda can arrange them otherwise."
        )
    if signature.bootstraps_in_reward:
        summary += (
            " At a time limit, gamma × V was added to the last reward: the loop that fills your"
            " buffer must do so too."
        )
    held = details.pop("held", ())
    never_varied = [name for name, source in signature.sources.items() if source in held]
    return Audit(
        signature.name,
        subject.kind.name,
        size,
        kl_coef,
        verdict,
        "\n".join([summary, *map(str, details.get("settings", ()))]),
        called_with=str(subject.convention),
        calls=subject.calls,
        arguments=signature.sources,
        untested=(*never_varied, *signature.untested),
        **details,
    )


class Auditor:
    def __init__(
        self, subject: Subject, size: int, kl_coef: float, objective: Objective | None
    ) -> None:
        self.subject, self.kind, self.takes = subject, subject.kind, subject.takes
        self.size, self.kl_coef, self.objective = size, kl_coef, objective
        self.has_critic = "values" in self.takes or not self.kind.grouped
        self.bootstraps = "values" in self.takes and self.kind.name != "group"
        self.tables = [self.table(problem) for problem in self.problems()]
        if not any(table.gradient.any() for table in self.tables):
            raise ValueError("the objective does not change with the pass rate")
        self.nature = find_nature(subject, self.tables, size)
        if self.nature is Nature.ORDERED and not self.kind.grouped:
            self.size = min(size, _MOST_PACKED)

    def problems(self) -> list[Problem]:
        problems = self.kind.problems(self.takes)
        if self.objective:
            others = (p for p in battery.PASS_RATES if p not in (0.1, 0.5, 0.9))
            problems = [p for p in problems if p.pass_or_fail] + [*map(battery.pass_rate, others)]
        if self.kl_coef or "ref_log_probs" in self.takes:
            problems += [p for p in battery.divergence() if self.kind.expresses(p, self.takes)]
        return problems

    def table(self, problem: Problem) -> EpisodeTable:
        return self.kind.table(problem, self.kl_coef, self.objective)

    def measure(
        self, table: EpisodeTable, size: int | None = None, share: float = 1
    ) -> Expectation:
        if self.nature is Nature.RANDOM:
            share *= min(1, _FULL_BUDGETS / len(self.tables))
        budget = int(share * self.kind.budget)
        return measure(self.subject, table, size or self.size, self.nature, budget)

    def run(self) -> Audit:
        results = []
        with progress("Auditing", len(self.tables)) as advance:
            for table in self.tables:
                results.append(self.measure(table))
                advance()
        verdict, scale = judge(results), scale_of(results)
        outcomes = tuple(map(self.outcome, results))
        shown = [] if verdict in ("unbiased", "inconclusive") else _plainest(results, verdict)
        head = headline.Headline(
            self.subject, results, lambda problem: self.measure(self.table(problem)), self.size
        )
        if verdict == "reversed":
            summary = head.downhill(self.outcome(shown[0]), shown[0].picks.shape[1])
        elif verdict == "inconclusive":
            summary = (
                f"It depends on {self.nature.value}, so it was sampled. The samples show no bias, "
                "but are too noisy to rule one out."
            )
        else:
            summary = headline.sentence(verdict, scale, outcomes, [*map(self.outcome, shown)])
        if verdict in FAULTY:
            summary += head.trend(shown) + self.hints(outcomes)

        # A critic matters where there is a next state, and for a group as a baseline.
        criticised = [m for m in results if max(m.table.problem.lengths) > 1] or results[:1]
        criticised = [m for m in criticised if m.table.problem.setting != KL]
        wrong = [m.table.with_wrong_critic() for m in criticised if "values" in self.takes]
        discounted = any(table.problem.gamma < 1 for table in self.tables)
        report = report_on(
            self.subject,
            self.size,
            self.kl_coef,
            verdict,
            summary,
            settings=head.lines,
            growth=head.growth(),
            objective=self.objective_in_words(discounted),
            scale=scale,
            exact=all(m.standard_error is None for m in results),
            resolution=max((o.resolution for o in outcomes if o.resolution), default=None),
            reference="GAE" if self.has_critic else "RLOO",
            problems=outcomes,
            wrong_critic=tuple(self.outcome(self.measure(table)) for table in wrong),
            findings=self.findings(results, criticised),
            held=["gamma"] * (not discounted) + ["lam"] * (not self.bootstraps),
            **self.prompt_weights(),
        )
        if "lam" in self.takes:
            report = replace(report, called_with=f"{report.called_with} and lam = {LAM}")
        if verdict != "non-finite":
            examples = tuple(map(self.example, self.shrink(shown, verdict)))
            return replace(report, counterexample=examples)
        broken = shown[0].picks[np.isfinite(shown[0].estimates).all(1).argmin()]
        return replace(report, failure=self.subject.record(shown[0].table.all.rows(broken)))

    def findings(
        self, results: Sequence[Expectation], criticised: Sequence[Expectation]
    ) -> tuple[Finding, ...]:
        subject, size, repeats = self.subject, self.size, self.nature is not Nature.RANDOM
        found: list[Finding | None] = []
        if repeats:
            found += find_sensitivities(subject, self.tables, size)
        if repeats and "rewards" in self.takes and not self.objective:
            with suppress(Failure):
                even = [m for m in results if m.table.problem.setting == FRESH]
                found.append(critics.check_baseline(subject, even, size))
        if self.bootstraps:
            fresh = [m.table for m in criticised if not m.table.problem.stale]
            with suppress(Failure):  # it may refuse a lam of 1
                if "lam" in self.takes and repeats:
                    found.append(critics.check_lam(subject, criticised, self.measure, size))
            found.append(critics.check_targets(subject, fresh, size))
        if repeats and sees_staleness(self.takes):
            with suppress(Failure):
                found.append(ratios.check_ratios(subject, self.tables, max(size, 2)))
        found += find_edge_cases(subject, size, repeats, any_reward=not self.objective)
        return tuple(filter(None, found))

    def objective_in_words(self, discounted: bool) -> str:
        words = self.objective.name if self.objective else "J"
        if self.kl_coef:
            words += f" - {self.kl_coef:g} × the KL from whole responses to the reference's"
        if not (discounted or self.objective or self.kind.name == "group" or "gamma" in self.takes):
            words += " (undiscounted, since the function takes no gamma)"
        return words

    def hints(self, outcomes: Sequence[ProblemResult]) -> str:
        hints = ""
        if all(o.verdict == "unbiased" for o in outcomes if not o.stale):
            hints += " On fresh samples it is unbiased."
        if "float16" in str(getattr(self.subject.caller.last, "dtype", "")):
            hints += " It returns 16-bit floats, whose rounding counts as bias: try float32."
        if "gamma" in self.kind.arguments and "gamma" not in self.takes:
            hints += " It was judged without a discount: if it has one, name that `gamma`."
        if "ref_log_probs" in self.takes and not self.kl_coef:
            hints += " The objective has no KL term: if yours has, give kl_coef."
        elif self.kl_coef and "ref_log_probs" not in self.takes:
            hints += " The objective has a KL term, but it takes no ref_log_probs."
        return hints

    def outcome(self, m: Expectation) -> ProblemResult:
        table, verdict = m.table, judge([m])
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
            table.problem.setting,
        )

    def prompt_weights(self) -> dict[str, Any]:
        """The fields of the report that hold them, if the function has prompts to weigh."""
        if not self.kind.grouped:
            return {}
        tables = [self.kind.table(battery.pass_rate(p)) for p in battery.PASS_RATES]
        found = [self.measure(table, share=0.1) for table in tables]
        if judge(found) == "non-finite":
            return {}
        low, _, high = common_factor(found)
        wanted = map(self.objective.slope, battery.PASS_RATES) if self.objective else ()
        return {
            "pass_rates": battery.PASS_RATES,
            "prompt_weights": tuple(float(m.mean[0] / m.table.gradient[0]) for m in found),
            "reweights_prompts": low > high,
            "objective_weights": tuple(wanted),
        }

    def shrink(self, shown: Sequence[Expectation], verdict: Verdict) -> Sequence[Expectation]:
        """The same problems with the fewest episodes that still earn the verdict."""
        # Another objective may need the whole group, as pass@k does.
        if verdict in FAULTY and self.nature is not Nature.RANDOM and not self.objective:
            for size in range(2 if self.kind.grouped else 1, min(self.size, 5)):
                try:
                    smaller = [self.measure(m.table, size) for m in shown]
                except Failure:  # it takes no other size
                    break
                alike = [judge([m]) for m in smaller] == [judge([m]) for m in shown]
                if alike and judge(smaller) == verdict:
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


def _plainest(results: Sequence[Expectation], verdict: Verdict) -> Sequence[Expectation]:
    """Stale samples bias nearly every loss, so they are the evidence only if nothing else is."""
    fresh = [m for m in results if not m.table.problem.stale]
    return witnesses(fresh if judge(fresh) == verdict else results, verdict)

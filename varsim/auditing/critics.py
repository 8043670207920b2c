"""Faults that an exact mean hides: in a baseline, in the use of ``lam``, and in value targets."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from varsim.auditing.calling import Subject
from varsim.auditing.enumeration import Expectation
from varsim.auditing.episodes import Episode, EpisodeTable, Problem, Rows, Step
from varsim.auditing.kinds import sees_staleness
from varsim.auditing.probes import differ
from varsim.auditing.results import Finding
from varsim.auditing.verdict import FAULTY, SOUND, judge, scale_of
from varsim.common.arrays import Floats


def check_baseline(subject: Subject, fresh: Sequence[Expectation], size: int) -> Finding | None:
    """With no baseline, an advantage follows a shift of all rewards. None should do worse."""
    if not (scale := scale_of(fresh)):
        return None
    batch = fresh[0].table.mixed(size)
    shifted = batch.having(rewards=batch.arrays["rewards"] + batch.arrays["mask"])
    moved = (subject(shifted) - subject(batch))[0, 0] / scale
    if not abs(moved) > 1.1:
        return None
    message = (
        f"Adding 1 to every reward moves an advantage {abs(moved):.3g} times as far as with no "
        "baseline at all. That adds variance: check the baseline's sign and divisor."
    )
    return subject.finding("baseline", message, batch, shifted)


def check_lam(
    subject: Subject,
    exact: Sequence[Expectation],
    measure: Callable[[EpisodeTable], Expectation],
    size: int,
) -> Finding | None:
    """At lam = 1 a critic is only a baseline, so a wrong one must add no bias."""
    exact = [m for m in exact if not m.table.problem.stale]
    if judge(exact) in SOUND:
        for m in exact:
            wrong = measure(m.table.with_wrong_critic(lam=1.0))
            if judge([*exact, wrong]) in (*FAULTY, "non-finite"):
                message = (
                    f"At lam = 1 the critic must not matter, but with V / 2 + 1 for V it is biased "
                    f"on '{m.table.problem.name}'."
                )
                return subject.finding("lambda", message, wrong.table.mixed(size))
        longest = max(exact, key=lambda m: min(m.table.problem.lengths)).table.mixed(size)
        low, high = replace(longest, lam=0.25), longest
        if _credit(subject, low) > 1.1 * _credit(subject, high) > 0:
            message = "A later reward counts for more at a small lam than at a large one."
            return subject.finding("lambda", message, low, high)
    batches = [m.table.with_wrong_critic().mixed(size) for m in exact]
    if not batches or any(differ(subject(b), subject(replace(b, lam=0.25))) for b in batches):
        return None
    message = "lam has no effect on the advantages, even with a wrong critic."
    return subject.finding("lambda", message, batches[0], replace(batches[0], lam=0.25))


def _credit(subject: Subject, batch: Rows) -> float:
    """How far the first advantage moves with the next step's reward."""
    rewards = batch.arrays["rewards"].copy()
    rewards[0, 1] += 1
    return float(abs(subject(batch.having(rewards=rewards)) - subject(batch))[0, 0])


def check_targets(subject: Subject, tables: Sequence[EpisodeTable], size: int) -> Finding | None:
    """A second output must be the values plus the advantages, as they were before any whitening."""
    whitened: list[tuple[Rows, bool]] = []
    for table in tables:
        batch = table.with_wrong_critic().mixed(size)
        output, second, _ = subject.returned(batch)
        if second is None or not np.isfinite(output).all():
            return None
        given = subject.kind.give("values", batch)
        advantages, gaps = (subject.kind.weights(x, batch) for x in (output, second - given))
        plain = not differ(advantages, gaps)
        # Statistics are taken over the unmasked tokens, or over a whole rollout.
        pool = batch.mask if subject.kind.padded else np.ones(output.shape, bool)
        if _normalised(output[pool], (second - given)[pool]):
            whitened.append((batch, plain and _unit_spread(output[pool])))
        elif not (sees_staleness(subject.takes) and _from_targets(batch, advantages, gaps)):
            message = "The second output is not the advantages plus the values."
            return subject.finding("value targets", message, batch)
    if whitened and all(after for _, after in whitened):
        message = "The second output adds the values to advantages that are already whitened."
        return subject.finding("value targets", message, whitened[0][0])
    return _fixed_point(subject, size) if sees_staleness(subject.takes) else None


def _fixed_point(subject: Subject, size: int) -> Finding | None:
    """V-trace's advantages follow from its targets, so both can be wrong and still agree."""
    sure = [Episode("sure", [Step(0.5), Step(-1), Step(2), Step(1)])]
    batch = subject.kind.table(Problem("", "", [sure], subject.gamma)).mixed(size)
    targets = subject.returned(batch).second
    if targets is None or not differ(
        batch.mask * batch.arrays["values"], subject.kind.weights(targets, batch)
    ):
        return None
    message = "With an exact critic and nothing left to chance, the targets are not the values."
    return subject.finding("value targets", message, batch)


def _normalised(advantages: Floats, raw: Floats) -> bool:
    """Whether they are ``raw``, perhaps centred, perhaps divided by its spread."""
    slack = 1e-3 * np.abs(raw).max(initial=1)  # for an eps beside the spread
    return any(
        np.allclose(advantages * spread, raw - centre, rtol=0, atol=slack)
        for centre in (0.0, raw.mean())
        for spread in (1.0, raw.std(), raw.std(ddof=1))
    )


def _unit_spread(x: Floats) -> bool:
    return any(abs(x.std(ddof=ddof) - 1) < 1e-3 for ddof in (0, 1))


def _from_targets(batch: Rows, advantages: Floats, gaps: Floats) -> bool:
    """V-trace's rule on fresh samples: A_t = r_t + gamma v_{t+1} - V_t, for targets v."""
    arrays = batch.arrays
    bootstrap = (1 - arrays["terminated"]) * arrays["next_values"]
    bootstrap = bootstrap + np.pad(gaps[:, 1:], [(0, 0), (0, 1)])
    return not differ(
        advantages, batch.mask * (arrays["rewards"] + batch.gamma * bootstrap - arrays["values"])
    )

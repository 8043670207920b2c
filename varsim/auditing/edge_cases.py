"""Inputs that training meets sooner or later, and that the battery's batches lack.

Each check returns a finding or None. One that the function refuses with an error gives none,
unless the input is such that training cannot avoid it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from varsim.auditing import battery
from varsim.auditing.calling import Failure, Subject
from varsim.auditing.episodes import Episode, EpisodeTable, Logit, Problem, Rows, Step
from varsim.auditing.kinds import sees_staleness
from varsim.auditing.probes import NOTICEABLE, cropped, differ
from varsim.auditing.results import Finding
from varsim.common.arrays import Floats

LONG = 300  # tokens; 0.7 to this power is 0 in float32
_AWKWARD_REWARDS = (0.35, 0.1, 0.7, 1 / 3, 0.9)
_LOG_PROBS = ("old_log_probs", "ref_log_probs", "log_probs")


def find_edge_cases(subject: Subject, size: int, repeats: bool, any_reward: bool) -> list[Finding]:
    """``repeats``: it gives the same output twice. ``any_reward``: not only 0 and 1 occur."""
    kind, takes = subject.kind, subject.takes
    rewarded, masked = "rewards" in takes, "mask" in takes
    checks: list[tuple[Callable[[Subject, int], Finding | None], bool]] = [
        (_residue, repeats and rewarded and any_reward),
        (_group_of_one, kind.grouped),
        (_nan_on_padding, kind.padded),
        (_extreme_padding, kind.padded),
        (partial(_empty, "row", np.s_[1:2]), masked),
        (partial(_empty, "batch", np.s_[:]), masked),
        (_length, repeats and kind.name != "group"),
        (_last_values, repeats and subject.signature.bootstraps_in_reward),
        (_integer_rewards, repeats and rewarded),
        (_missing_rewards, kind.grouped and rewarded),
    ]
    found = []
    for check in (check for check, applies in checks if applies):
        with suppress(Failure):
            found.append(check(subject, size))
    if subject.overwrites:
        name, batch = subject.overwrites
        message = f"The function overwrites the {name} that it is given."
        found.append(subject.finding("changed input", message, batch))
    return [finding for finding in found if finding]


def _coin(subject: Subject) -> EpisodeTable:
    return subject.kind.table(battery.pass_rate(0.5))


def _paying(subject: Subject, rewards: list[float], group_ids: list[int] | None = None) -> Rows:
    """Responses of one token."""
    batch = cropped(_coin(subject).all.rows(np.zeros(len(rewards), int)))
    batch = batch.having(rewards=np.where(batch.mask, np.array(rewards)[:, None], 0.0))
    return replace(batch, group_ids=np.array(group_ids)) if group_ids else batch


def _finite(subject: Subject, batch: Rows) -> bool:
    output, _, loss = subject.returned(batch)
    return bool(np.isfinite(output).all() and np.isfinite(loss))


def _residue(subject: Subject, size: int) -> Finding | None:
    """Equal float32 rewards, against nearly the same ones with so few bits that sums are exact."""
    single = subject.using(floats="float32")
    for count in (size, 7):
        for reward in _AWKWARD_REWARDS:
            awkward = _paying(subject, [reward] * count)
            exact = single(_paying(subject, [round(reward * 2**16) / 2**16] * count))
            if differ(exact, rounded := single(awkward)):
                message = (
                    f"On {count} float32 rewards that all equal {reward:.3g}, rounding alone "
                    f"gives an advantage of {rounded[0, 0]:.3g} in place of {exact[0, 0] + 0:.3g}."
                )
                return single.finding("float32 residue", message, awkward)
    return None


def _group_of_one(subject: Subject, size: int) -> Finding | None:
    """Keeping its reward is unbiased, and a fault only where other groups are standardised."""

    def alone(scale: float) -> Rows:
        if subject.kind.padded:  # beside a full group, as when its partners were filtered out
            return _paying(subject, [scale, scale, 0], [0, 1, 1])
        return _paying(subject, [scale])

    def growth(batch: Callable[[float], Rows]) -> float:
        return float(np.divide(subject(batch(50))[0, 0], subject(batch(5))[0, 0]))

    try:
        weight = subject(alone(5))[0, 0]
    except Failure as failure:
        # If it takes no other size than its own, this raises too, and there is no finding.
        uneven = [0, 0, 0, 1, 1] if subject.kind.padded else [0] * (size + 1)
        subject(_paying(subject, [*map(float, range(len(uneven)))], uneven))
        message = f"On a group of one the function {failure}."
    else:
        if not np.isfinite(weight):
            message = f"A group of one gets an advantage of {weight}."
        elif abs(weight) > NOTICEABLE and (
            growth(alone) > 5 and growth(lambda scale: _paying(subject, [scale, 0])) < 2
        ):
            message = "Other groups are standardised, but a group of one keeps its raw reward."
        else:
            return None
    return subject.finding("group of one", message, alone(5))


def _nan_on_padding(subject: Subject, size: int) -> Finding | None:
    batch = _coin(subject).mixed(size)
    finite = np.isfinite(subject.returned(batch).output)
    if finite.all() or not finite[batch.mask].all():
        return None
    message = "Masked positions get NaN or infinity, which multiplying by 0 does not remove."
    return subject.finding("NaN on padding", message, cropped(batch))


def _breaks(subject: Subject, size: int, change: Callable[[Rows], Rows]) -> Rows | None:
    """The smallest changed batch on which it raises or is not finite, where it was before."""

    def broken(batch: Rows) -> bool:
        if not _finite(subject, batch):
            return False
        with suppress(Failure):
            return not _finite(subject, change(batch))
        return True

    full, small = _coin(subject).mixed(size), cropped(_coin(subject).mixed(2))
    if not broken(full):
        return None
    with suppress(Failure):
        if broken(small):
            return change(small)
    return change(full)


def _extreme_padding(subject: Subject, size: int) -> Finding | None:
    single = subject.using(floats="float32")
    for name in (name for name in _LOG_PROBS if name in subject.takes):

        def change(batch: Rows, name: str = name) -> Rows:
            return batch.having(**{name: np.where(batch.mask, batch.arrays[name], -200.0)})

        if batch := _breaks(single, size, change):
            message = (
                f"With {name} of -200 at masked positions, float32 gives NaN or infinity. "
                "Mask a log-ratio before taking its exp."
            )
            return single.finding("extreme padding", message, batch)
    return None


def _empty(name: str, rows: slice, subject: Subject, size: int) -> Finding | None:
    def change(batch: Rows) -> Rows:
        mask = batch.arrays["mask"].copy()
        mask[rows] = 0
        return batch.having(mask=mask, rewards=batch.arrays["rewards"] * mask)

    if batch := _breaks(subject, size, change):
        message = f"On a {name} that is all masked, it raises or gives NaN or infinity."
        return subject.finding(f"empty {name}", message, batch)
    return None


def _long_batch(subject: Subject, size: int, ratios: Floats) -> Rows:
    """The first response has a token for each ratio, and earns 1 at the last."""
    batch = _coin(subject).mixed(size if subject.kind.grouped else 2)
    batch = batch.columns(np.minimum(np.arange(len(ratios)), 1))
    last, log_probs = np.arange(len(ratios)) == len(ratios) - 1, np.log(0.35 * ratios)
    first_row = {"mask": 1, "rewards": last, "terminated": last, "values": 0.5, "next_values": 0.5}
    first_row |= {"log_probs": log_probs, "ref_log_probs": log_probs, "old_log_probs": np.log(0.35)}
    for name, row in first_row.items():
        batch.arrays[name][0] = row
    return replace(batch, gamma=0.99 if "gamma" in subject.takes else 1.0)


def _long_cases(subject: Subject) -> Iterator[tuple[str, Floats]]:
    yield "", np.ones(LONG)
    if sees_staleness(subject.takes):
        yield " whose ratios are all 0.7", np.full(LONG, 0.7)
        yield " whose ratios are 0.4 and then 2.5", np.repeat([0.4, 2.5], LONG // 2)


def _length(subject: Subject, size: int) -> Finding | None:
    single, double = subject.using(floats="float32"), subject.using(floats="float64")
    if not np.isfinite(single(_coin(subject).mixed(size))).all():
        return None
    scale = 0.0
    for words, ratios in _long_cases(subject):
        batch = _long_batch(subject, size, ratios)
        precise = rounded = single(batch)[0]
        with suppress(Failure):
            precise = double(batch)[0]
        scale = max(scale, np.abs(precise).max(), np.abs(rounded).max())
        if not np.isfinite(rounded).all() or np.abs(rounded - precise).max() > scale / 100:
            t = np.nan_to_num(np.abs(rounded - precise), nan=np.inf).argmax()
            message = (
                f"On {LONG} steps{words}, step {t} gets an advantage of {rounded[t] + 0:.3g} in "
                f"float32, and of {precise[t] + 0:.3g} in float64. Add logs in place of a product."
            )
            return single.finding("length in float32", message, batch)
    return None


def _last_values(subject: Subject, size: int) -> Finding | None:
    """The end of a rollout cuts an episode off just as a time limit does."""
    table = subject.kind.table(battery.time_limits(subject.gamma)[0])
    cut = table.all.rows(np.array([0] * (size - 1) + [1])).columns(np.arange(1))
    unfinished = cut.having(truncated=0 * cut.arrays["truncated"])
    if not differ(subject(cut), subject(unfinished)):
        return None
    message = "An episode that goes on past the rollout's end does not get gamma × its last value."
    return subject.finding("last values", message, cut, unfinished)


def _integer_rewards(subject: Subject, size: int) -> Finding | None:
    act, integers = Logit("act"), subject.using(integer_rewards=True)
    late = [
        Episode("right", [act.yes(), battery.FORCED, Step(1)]),
        Episode("wrong", [act.no(), battery.FORCED, battery.FORCED]),
    ]
    batch = subject.kind.table(Problem("", "", [late], subject.gamma)).mixed(size)
    if not differ(subject(batch), integers(batch)):
        return None
    message = "Integer rewards give other advantages than the same rewards as floats."
    return Finding("integer rewards", message, (subject.record(batch), integers.record(batch)))


def _missing_rewards(subject: Subject, size: int) -> Finding | None:
    """Only for a function that copes with one NaN among a group's rewards."""
    batch, size = _coin(subject).mixed(max(size, 3)), max(size, 3)

    def missing(count: int) -> Rows:
        rewards = batch.arrays["rewards"].copy()
        rewards[size - count : size, 0] = np.nan
        return batch.having(rewards=rewards)

    one = np.isfinite(subject(missing(1)))
    if not one[: size - 1].all():
        return None
    with suppress(Failure):
        most = np.isfinite(subject(missing(size - 1)))
        if most.all() if one.all() else most[0].all():
            return None
    message = "It copes with one NaN reward, but not with a group that has only one valid reward."
    return subject.finding("missing rewards", message, missing(size - 1))

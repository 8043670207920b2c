"""What must not matter: each probe changes it in a small batch and sees if the weights move."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from varsim.auditing.calling import Failure, Subject
from varsim.auditing.episodes import EpisodeTable, Rows
from varsim.auditing.results import Call, Finding
from varsim.common.arrays import Floats

_NOTICEABLE = 1e-4  # of the largest weight, or of 1
_BATCHES_A_PROBLEM = 2
_AWKWARD_REWARDS = (0.35, 0.1, 0.7, 1 / 3, 0.9)
_EVERYWHERE = np.s_[:]


class Change(NamedTuple):
    """A changed batch, whose weights at ``now`` must be those that the first had at ``was``."""

    batch: Rows
    was: Any = _EVERYWHERE
    now: Any = _EVERYWHERE


Probe = Callable[[Rows], Iterator[Change]]


def _reorder(batch: Rows) -> Iterator[Change]:
    rows = np.arange(len(batch.group_ids))
    for order in (rows[::-1], np.roll(rows, 1)):  # the second splits a group
        yield Change(batch.rows(order), was=order)


def _scribble_on(*names: str) -> Probe:
    def probe(batch: Rows) -> Iterator[Change]:
        junk = -np.arange(1, len(batch.mask) + 1)[:, None] / len(batch.mask)
        yield Change(batch.having(**{n: batch.arrays[n] + junk * ~batch.mask for n in names}))

    return probe


def _insert_masked_token(batch: Rows) -> Iterator[Change]:
    if batch.gamma == 1 and not batch.mask[:, -1].any():
        order = np.insert(np.arange(batch.mask.shape[1] - 1), 1, -1)
        yield Change(batch.columns(order), was=np.s_[:, order])


def _enrich_other_prompt(batch: Rows) -> Iterator[Change]:
    rewards, own = batch.arrays["rewards"].copy(), batch.group_ids == 0
    rewards[~own, 0] += 100
    yield Change(batch.having(rewards=rewards), own, own)


def _repack(batch: Rows) -> Iterator[Change]:
    for row in range(len(batch.mask)):
        yield Change(batch.rows(np.array([row])), was=row, now=0)


def _end_at_the_limit(batch: Rows) -> Iterator[Change]:
    yield Change(batch.having(truncated=batch.arrays["truncated"] + batch.arrays["terminated"]))


_ROW_ORDER = ("row order", _reorder, "Reordering the rows changes their advantages.")
_PROBES: dict[str, list[tuple[str, Probe, str]]] = {
    "group": [_ROW_ORDER],
    "tokens": [
        _ROW_ORDER,
        (
            "padding",
            _scribble_on("values", "log_probs", "old_log_probs", "ref_log_probs"),
            "Values or log-probabilities at masked positions change the advantages.",
        ),
        (
            "rewards on padding",
            _scribble_on("rewards"),
            "Rewards at masked positions count. That is harmless only while they are all 0.",
        ),
        (
            "masked tokens",
            _insert_masked_token,
            "A masked token inserted in mid-response changes the advantages of the others.",
        ),
        (
            "other prompts",
            _enrich_other_prompt,
            "Adding 100 to one prompt's rewards changes the advantages of another prompt.",
        ),
    ],
    "steps": [
        ("packing", _repack, "An episode's advantages change with the episodes packed beside it."),
        (
            "termination at the limit",
            _end_at_the_limit,
            "A terminated step is treated differently if it is also marked truncated.",
        ),
    ],
}
_PROBES["loss"] = _PROBES["tokens"]


def find_sensitivities(subject: Subject, tables: list[EpisodeTable], size: int) -> list[Finding]:
    """For a function that repeats itself. ``tables`` starts with one that has 0/1 rewards."""
    full, pairs = _small_batches(tables, max(size, 2)), _small_batches(tables, 2)
    found = []
    for name, probe, message in _PROBES[subject.kind.name]:
        # At the asked size first: a function may have that size built in.
        if calls := _first_difference(subject, probe, full):
            found.append(Finding(name, message, _first_difference(subject, probe, pairs) or calls))
    residue = _residue(subject, tables[0], size)
    return [*found, residue] if residue else found


def find_accidents(
    subject: Subject, tables: list[EpisodeTable], size: int, unbiased: bool
) -> list[Finding]:
    """What one call can show, so for any function."""
    found = [_group_of_one(subject, tables[0], unbiased)] if subject.kind.grouped else []
    if subject.kind.padded:
        found.append(_nan_on_padding(subject, tables[0], size))
    if subject.overwrites:
        name, batch = subject.overwrites
        message = f"The function overwrites the {name} that it is given."
        found.append(Finding("changed input", message, (subject.record(batch),)))
    return [finding for finding in found if finding]


def _small_batches(tables: list[EpisodeTable], size: int) -> list[Rows]:
    """Mixed batches of every problem, the narrowest first, cut down to one column of padding."""
    batches = []
    for table, first in itertools.product(tables, range(_BATCHES_A_PROBLEM)):
        groups = [np.resize(np.roll(rows, first), size) for rows in table.by_prompt]
        batches.append(_cropped(table.all.rows(np.concatenate(groups))))
    return sorted(batches, key=lambda batch: batch.mask.shape[1])


def _cropped(batch: Rows) -> Rows:
    used = np.flatnonzero(batch.mask.any(0))[-1] + 1
    return batch.columns(np.arange(min(used + 1, batch.mask.shape[1])))


def _differ(first: Floats, second: Floats) -> bool:
    largest = np.abs(first[np.isfinite(first)]).max(initial=1.0)
    return not np.allclose(first, second, rtol=0, atol=_NOTICEABLE * largest, equal_nan=True)


def _first_difference(subject: Subject, probe: Probe, batches: list[Rows]) -> tuple[Call, ...]:
    for batch in batches:
        with suppress(Failure):  # it may take no other shape than the battery's
            weights = subject(batch)
            for change in probe(batch):
                if _differ(weights[change.was], subject(change.batch)[change.now]):
                    return subject.record(batch), subject.record(change.batch)
    return ()


def _copies(table: EpisodeTable, size: int, reward: float) -> Rows:
    batch = _cropped(table.all.rows(np.zeros(size, int)))
    return batch.having(rewards=reward * batch.arrays["mask"])


def _residue(subject: Subject, table: EpisodeTable, size: int) -> Finding | None:
    """Equal float32 rewards, against nearly the same ones with so few bits that sums are exact."""
    single = Subject(subject.signature, subject.convention._replace(floats="float32"))
    for count, reward in itertools.product((size, 7), _AWKWARD_REWARDS):
        awkward = _copies(table, count, reward)
        with suppress(Failure):
            exact = single(_copies(table, count, round(reward * 2**16) / 2**16))
            if _differ(exact, rounded := single(awkward)):
                message = (
                    f"On {count} float32 rewards that all equal {reward:.3g}, rounding alone "
                    f"gives an advantage of {rounded[0, 0]:.3g} in place of {exact[0, 0] + 0:.3g}."
                )
                return Finding("float32 residue", message, (single.record(awkward),))
    return None


def _group_of_one(subject: Subject, table: EpisodeTable, unbiased: bool) -> Finding | None:
    alone, pair = _copies(table, 1, 5.0), _copies(table, 2, 5.0)
    if subject.kind.padded:  # beside a full group, as when its partners were filtered out
        alone = replace(_copies(table, 3, 5.0), group_ids=np.array([0, 1, 1]))
    try:
        weight = subject(alone)[0, 0]
        if not np.isfinite(weight):
            message = f"A group of one gets an advantage of {weight}."
        elif not unbiased and abs(weight) > _NOTICEABLE > abs(subject(pair)[0, 0]):
            message = "Equal rewards get an advantage of 0, but a group of one keeps its reward."
        else:
            return None
    except Failure as failure:
        message = f"On a group of one the function {failure}."
    return Finding("group of one", message, (subject.record(alone),))


def _nan_on_padding(subject: Subject, table: EpisodeTable, size: int) -> Finding | None:
    batch = _small_batches([table], size)[0]
    with suppress(Failure):
        finite = np.isfinite(subject.output(batch))
        if finite[batch.mask].all() and not finite.all():
            message = (
                "Masked positions get NaN or infinity, which multiplying by 0 does not remove."
            )
            return Finding("NaN on padding", message, (subject.record(batch),))
    return None

"""What must not matter: each probe changes it in a small batch and sees if the weights move."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from varsim.auditing.calling import Failure, Subject
from varsim.auditing.episodes import MANY_ROWS, EpisodeTable, Rows
from varsim.auditing.results import Finding
from varsim.common.arrays import Floats

NOTICEABLE = 1e-4  # of the largest weight, or of 1
_EVERYWHERE = np.s_[:]


class Change(NamedTuple):
    """A changed batch, whose weights at ``now`` must be those that the first had at ``was``."""

    batch: Rows
    was: Any = _EVERYWHERE
    now: Any = _EVERYWHERE


class Probe(NamedTuple):
    name: str
    kinds: tuple[str, ...]
    changes: Callable[[Subject, Rows], Iterator[Change]]
    message: str


def _reorder(_: Subject, batch: Rows) -> Iterator[Change]:
    rows = np.arange(len(batch.group_ids))
    for order in (rows[::-1], np.roll(rows, 1)):  # the second splits a group
        yield Change(batch.rows(order), was=order)


def _scribbled(batch: Rows, name: str, array: Floats) -> Change:
    junk = -np.arange(1, len(array) + 1)[:, None] / len(array)
    return Change(batch.having(**{name: array + junk * ~batch.mask}))


def _change_padding(subject: Subject, batch: Rows) -> Iterator[Change]:
    for name in ("values", "log_probs", "old_log_probs", "ref_log_probs"):
        if name in subject.takes or (name == "log_probs" and "ratios" in " ".join(subject.takes)):
            yield _scribbled(batch, name, batch.arrays[name])
    if {"advantages", "mask"} <= {*subject.takes}:
        yield _scribbled(batch, "advantages", subject.kind.give("advantages", batch))


def _reward_padding(_: Subject, batch: Rows) -> Iterator[Change]:
    yield _scribbled(batch, "rewards", batch.arrays["rewards"])


def _insert_masked_token(_: Subject, batch: Rows) -> Iterator[Change]:
    if not batch.mask[:, -1].any():
        order = np.insert(np.arange(batch.mask.shape[1] - 1), 1, -1)
        yield Change(batch.columns(order), was=np.s_[:, order])


def _enrich_other_prompt(_: Subject, batch: Rows) -> Iterator[Change]:
    rewards, own = batch.arrays["rewards"].copy(), batch.group_ids == 0
    rewards[~own, 0] += 100
    yield Change(batch.having(rewards=rewards), own, own)


def _unpack(_: Subject, batch: Rows) -> Iterator[Change]:
    for row in range(min(len(batch.mask), 4)):
        yield Change(batch.rows(np.array([row])), was=row, now=0)


def _change_neighbours_in_time(subject: Subject, batch: Rows) -> Iterator[Change]:
    yield from _reward_padding(subject, batch)
    if not batch.mask[:, -1].any():
        order = np.roll(np.arange(batch.mask.shape[1]), 1)
        yield Change(batch.columns(order), was=np.s_[:, order])


def _copy_environment(_: Subject, batch: Rows) -> Iterator[Change]:
    for row in range(min(len(batch.mask), 4)):
        yield Change(batch.rows(np.full(len(batch.mask), row)), row, row)


def _end_at_the_limit(_: Subject, batch: Rows) -> Iterator[Change]:
    yield Change(batch.having(truncated=batch.arrays["truncated"] + batch.arrays["terminated"]))


_PADDED, _PACKED = ("tokens", "loss"), ("steps", "rollout")
_PACKING = "An episode's advantages change with the episodes packed before or after it."
_PROBES = (
    Probe(
        "row order", ("group", *_PADDED), _reorder, "Reordering the rows changes their advantages."
    ),
    Probe("padding", _PADDED, _change_padding, "What stands at masked positions has an effect."),
    Probe(
        "rewards on padding",
        _PADDED,
        _reward_padding,
        "Rewards at masked positions count. That is harmless only while they are all 0.",
    ),
    Probe(
        "masked tokens",
        _PADDED,
        _insert_masked_token,
        "A masked token inserted in mid-response changes the advantages of the others.",
    ),
    Probe(
        "other prompts",
        _PADDED,
        _enrich_other_prompt,
        "Adding 100 to one prompt's rewards changes the advantages of another prompt.",
    ),
    Probe("packing", ("steps",), _unpack, _PACKING),
    Probe("packing", ("rollout",), _change_neighbours_in_time, _PACKING),
    Probe(
        "other environments",
        ("rollout",),
        _copy_environment,
        "An environment's advantages change with what happens in the other columns.",
    ),
    Probe(
        "termination at the limit",
        _PACKED,
        _end_at_the_limit,
        "A terminated step is treated differently if it is also marked truncated.",
    ),
)


def find_sensitivities(subject: Subject, tables: list[EpisodeTable], size: int) -> list[Finding]:
    """For a function that repeats itself."""
    full = [table.mixed(max(size, 2), first=n % 2) for n, table in enumerate(tables)]
    weights = [_weights_if_any(subject, batch) for batch in full]
    found = []
    for probe in (probe for probe in _PROBES if subject.kind.name in probe.kinds):
        # At the asked size first: a function may have that size built in.
        pairs = zip(tables, full, weights, strict=True)
        shown = [(t, b) for t, b, w in pairs if _first_change(subject, probe, b, w)]
        if shown:
            found.append(
                subject.finding(probe.name, probe.message, *_smallest(subject, probe, shown))
            )
        elif probe.changes is _reorder and subject.kind.padded:
            tall = _many_prompts(tables, size)
            if change := _first_change(subject, probe, tall, _weights_if_any(subject, tall)):
                message = (
                    f"In a batch of {len(tall.mask)} rows, their order changes the advantages."
                )
                found.append(subject.finding(probe.name, message, tall, change.batch))
    return found


def _many_prompts(tables: list[EpisodeTable], size: int) -> Rows:
    """Responses of uneven lengths, and more of them than a micro-batch holds."""
    table = max(tables, key=lambda table: len(table.problem.lengths))
    size, rows = max(size, 2), table.by_prompt[0]
    group_ids = np.arange(MANY_ROWS // size + 1).repeat(size)
    picks = np.random.default_rng(0).choice(rows, len(group_ids))
    return replace(table.all.rows(picks), group_ids=group_ids)


def _smallest(
    subject: Subject, probe: Probe, shown: list[tuple[EpisodeTable, Rows]]
) -> tuple[Rows, ...]:
    """In pairs, with one column of padding, if that shows it too."""
    table, full = min(shown, key=lambda each: cropped(each[1]).mask.size)
    for batch in (*(cropped(table.mixed(2, first)) for first in range(3)), cropped(full), full):
        if change := _first_change(subject, probe, batch, _weights_if_any(subject, batch)):
            return batch, change.batch
    return (full,)


def cropped(batch: Rows) -> Rows:
    used = np.flatnonzero(batch.mask.any(0))[-1] + 1
    return batch.columns(np.arange(min(used + 1, batch.mask.shape[1])))


def differ(first: Floats, second: Floats) -> bool:
    largest = np.abs(first[np.isfinite(first)]).max(initial=1.0)
    return not np.allclose(first, second, rtol=0, atol=NOTICEABLE * largest, equal_nan=True)


def _weights_if_any(subject: Subject, batch: Rows) -> Floats | None:
    with suppress(Failure):  # it may take no other shape than the battery's
        return subject(batch)
    return None


def _first_change(
    subject: Subject, probe: Probe, batch: Rows, weights: Floats | None
) -> Change | None:
    if weights is not None:
        for change in probe.changes(subject, batch):
            changed = _weights_if_any(subject, change.batch)
            if changed is not None and differ(weights[change.was], changed[change.now]):
                return change
    return None

"""What is left of a bias in a large batch, which mixes the prompts of several problems.

Such batches are too many to list, so they are sampled. A group is drawn at random, and then
stands in the batch once for each episode that one of its responses could have been. A baseline
and the batch's own statistics are the same for all these copies, so they add no sampling error.
The copies shift those statistics by a common amount, so figures come from ``growth`` instead.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from varsim.auditing.calling import Failure, Subject
from varsim.auditing.enumeration import Expectation, estimates_of
from varsim.auditing.episodes import EpisodeTable, Rows
from varsim.auditing.results import Trend
from varsim.auditing.verdict import FAULTY, goes_downhill, judge, resolution, witnesses
from varsim.common.arrays import Floats, Ints

PROMPTS = 256
MOST_ROWS = 2048  # a function may build a B × B matrix
_SECONDS = 1.5  # of CPU time on one setting, after which a slow function gets no more calls
_SLACK = 0.01  # a bias that falls as 1 / prompts is below this share of the mean by then
_SHARP = 0.25  # a bias has faded only if the samples would show one of this share


class LargeBatch(NamedTuple):
    trend: Trend
    words: str
    results: Sequence[Expectation] = ()

    def still_downhill(self, name: str) -> bool | None:
        """On the problem of that name; None if the samples leave it open."""
        for m in (m for m in self.results if m.table.problem.name == name):
            if goes_downhill(m) or goes_downhill(replace(m, mean=-m.mean)):
                return goes_downhill(m)
        return None


def follow_bias(
    subject: Subject, small: Sequence[Expectation], anchor: Expectation, size: int
) -> LargeBatch:
    """Whether the bias in ``small`` stays. Factors are held against that of ``anchor``."""
    kind, small = subject.kind, [m for m in small if m is not anchor]
    if kind.name == "group":
        return LargeBatch("stays", "stays with any number of prompts", [anchor, *small])
    size = size if kind.grouped else 1
    prompts = min(PROMPTS, MOST_ROWS // size)
    batch = f"{prompts} {'prompts' if kind.grouped else 'episodes'}"
    label = f"with {batch} (sampled)"
    # A bias that is slight to begin with gets no slack, or it would seem to fade.
    loosely = judge([replace(m, slack=5 * _SLACK) for m in (anchor, *small)])
    slack = _SLACK if loosely in FAULTY else 0.0

    shown = witnesses([anchor, *small], judge([anchor, *small]))
    shown = [m for m in shown if m is not anchor]
    rng, results, sharp = np.random.default_rng(0), list[Expectation](), True
    deadline = time.thread_time() + _SECONDS
    for some, calls in ((shown, 4), (small, 2)):  # the plainest evidence first
        for tables in _mixtures([m.table for m in some], anchor.table, prompts):
            if some is small and time.thread_time() > deadline:
                seen = len({m.table for m in results} & {m.table for m in small})
                label = f"with {batch} (sampled, on {seen} of {len(small)} problems)"
                break
            try:
                found = _measure(subject, tables, size, prompts, calls, rng, deadline)
            except Failure:
                return LargeBatch("unknown", f"it fails on a batch of {prompts * size:,} rows")
            found = [replace(m, slack=slack) for m in found]
            results += found
            if judge(found) in (*FAULTY, "non-finite"):
                return LargeBatch("stays", f"stays {label}", results)
            sharp &= all(_blur(m) < _SHARP for m in found)
    if sharp:
        return LargeBatch("fades", f"fades {label}", results)
    return LargeBatch("unknown", f"too noisy to tell {label}", results)


def _blur(m: Expectation) -> float:
    """The tolerance as a share of the mean, where the gradient is not 0."""
    share = resolution(m) or 0.0
    return float(share * np.linalg.norm(m.table.gradient) / np.linalg.norm(m.mean)) if share else 0


def _mixtures(
    tables: list[EpisodeTable], anchor: EpisodeTable, prompts: int
) -> Iterator[list[EpisodeTable]]:
    """Problems that share a discount, few enough for each to stand in a batch four times."""
    most = max(1, prompts // 12 - 1)
    for gamma in sorted({table.problem.gamma for table in tables} or {1.0}, reverse=True):
        alike = [table for table in tables if table.problem.gamma == gamma]
        for start in range(0, max(len(alike), 1), most):
            yield [anchor, *alike[start : start + most]]  # one step long, so at any discount


def _measure(
    subject: Subject,
    tables: list[EpisodeTable],
    size: int,
    prompts: int,
    calls: int,
    rng: np.random.Generator,
    deadline: float = math.inf,
) -> list[Expectation]:
    live = [[rows for rows in t.by_prompt if t.psi[rows].any()] for t in tables]
    episodes = [np.concatenate(own) for own in live]
    rounds = prompts // sum(map(len, episodes))
    offsets = np.cumsum([0, *(len(table.episodes) for table in tables)])
    arrays = {n: np.vstack([t.all.arrays[n] for t in tables]) for n in tables[0].all.arrays}
    pool = Rows(arrays, np.zeros(offsets[-1], int), tables[-1].problem.gamma)

    weights = []
    for _ in range(calls):
        drawn = [
            (groups + offset, varied)
            for table, own, offset in zip(tables, live, offsets, strict=False)
            for groups, varied in [_copies(table, own, size, rounds, rng)]
        ]
        groups, varied = (np.concatenate(each) for each in zip(*drawn, strict=True))
        order = rng.permutation(np.resize(rng.permutation(len(groups)), prompts))
        batch = replace(pool.rows(groups[order].ravel()), group_ids=np.arange(prompts).repeat(size))
        place = np.unique(order, return_index=True)[1]
        weights.append(subject(batch)[place * size + varied])
        if time.thread_time() > deadline:
            break
    parts = np.split(np.array(weights), rounds * np.cumsum([*map(len, episodes)])[:-1], axis=1)
    return [
        _expectation(table, own, part.reshape(len(weights), rounds, len(own), -1))
        for table, own, part in zip(tables, episodes, parts, strict=True)
    ]


def _copies(
    table: EpisodeTable, prompts: Sequence[Ints], size: int, rounds: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Groups ``[rounds × episodes, size]``, and in each the place of the response that varies."""
    groups, places = [], []
    for rows in prompts:
        drawn = rng.choice(rows, (rounds, 1, size), p=table.probability[rows])
        place = rng.integers(size, size=(rounds, 1)).repeat(len(rows), axis=1)
        groups.append(np.where(np.arange(size) == place[..., None], rows[:, None], drawn))
        places.append(place)
    return np.concatenate(groups, axis=1).reshape(-1, size), np.hstack(places).ravel()


def _expectation(table: EpisodeTable, episodes: Ints, weights: Floats) -> Expectation:
    """From ``weights[call, round, episode, L]``. A factor common to a call is no error."""
    calls, rounds = weights.shape[:2]
    picks = np.tile(episodes, calls * rounds)[:, None]
    share = table.probability[picks[:, 0]] / len(table.by_prompt)
    flat = weights.reshape(len(picks), 1, -1)
    estimates = estimates_of(flat, table.scores, picks)
    draws = (share[:, None] * estimates).reshape(calls, rounds, len(episodes), -1).sum(2)
    error = np.sqrt(draws.var(1, ddof=1).mean(0) / (calls * rounds))
    return Expectation(
        table,
        picks,
        share / (calls * rounds),
        flat,
        estimates,
        draws.mean((0, 1)),
        error,
        calls * (rounds - 1),
    )

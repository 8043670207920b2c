"""The size of a bias on one problem, as its batch grows to 256 prompts.

Batches are drawn just as training would draw them. The weights of each episode are averaged over
all the places where it fell, and then count with its known probability, which removes most noise.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from varsim.auditing.calling import Failure, Subject
from varsim.auditing.enumeration import Expectation
from varsim.auditing.episodes import EpisodeTable
from varsim.auditing.large_batches import MOST_ROWS, PROMPTS
from varsim.auditing.results import BiasAtSize
from varsim.common.arrays import Floats

_CALLS = {16: 256, PROMPTS: 16}  # by the prompts in a batch
_FEWEST_CALLS = 4
_SECONDS = 0.4  # of CPU time on one size, after which a slow function gets no more calls


def factor_and_turn(mean: Floats, gradient: Floats) -> tuple[float, float]:
    """How far the mean goes along the gradient, and the angle between their lines in degrees."""
    factor = float(mean @ gradient / (gradient @ gradient))
    along, across = (np.linalg.norm(x) for x in (factor * gradient, mean - factor * gradient))
    return factor, float(np.degrees(np.arctan2(across, along)))


def grow(subject: Subject, small: Expectation, size: int) -> Iterator[BiasAtSize]:
    """From the audit's own batch up, for as long as the function takes the size."""
    table, problem = small.table, small.table.problem
    size = size if subject.kind.grouped else 1
    factor, turn = factor_and_turn(small.mean, table.gradient)
    own = small.picks.shape[1] // size
    yield BiasAtSize(problem.setting, problem.name, own, factor, turn)
    for prompts, calls in _CALLS.items():
        prompts = min(prompts, MOST_ROWS // size) // 2 * 2
        if prompts <= own:
            continue
        try:
            sums, counts = _sample(subject, table, prompts, size, calls)
        except Failure:
            return
        if len(sums) < _FEWEST_CALLS:  # too slow for an error, and a larger batch is slower still
            return
        # All the calls, then all but one in turn: the jackknife gives the errors.
        sums, counts = (np.array([x.sum(0), *(x.sum(0) - x)]) for x in (sums, counts))
        if counts.all() and np.isfinite(sums).all():
            shares = table.probability / len(table.by_prompt) / counts
            means = np.einsum("ne,net,etk->nk", shares, sums, table.scores)
            whole, *rest = (factor_and_turn(mean, table.gradient) for mean in means)
            errors = np.std(rest, axis=0) * np.sqrt(len(rest) - 1)
            yield BiasAtSize(problem.setting, problem.name, prompts, *whole, *errors.tolist())


def _sample(
    subject: Subject, table: EpisodeTable, prompts: int, size: int, calls: int
) -> tuple[Floats, Floats]:
    """For each call and episode, the sum of its weights ``[L]``, and how often it fell."""
    rng, sums, counts = np.random.default_rng(0), [], []
    shape = (prompts // len(table.by_prompt), size)
    deadline = np.inf
    for _ in range(calls):
        if time.thread_time() > deadline:
            break
        drawn = [rng.choice(rows, shape, p=table.probability[rows]) for rows in table.by_prompt]
        picks = np.stack(drawn, axis=1).ravel()
        batch = replace(table.all.rows(picks), group_ids=np.arange(prompts).repeat(size))
        fell = np.arange(len(table.episodes))[:, None] == picks
        sums.append(fell @ subject(batch))
        counts.append(fell.sum(1))
        deadline = min(deadline, time.thread_time() + _SECONDS)  # the first call may compile
    return np.array(sums), np.array(counts)

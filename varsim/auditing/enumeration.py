"""The mean and variance of a function's estimate on one problem, from every batch there is."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

import numpy as np

from varsim.auditing.advantages import accumulate
from varsim.auditing.calling import Subject
from varsim.auditing.episodes import WIDTH, EpisodeTable
from varsim.common.arrays import Floats, Ints
from varsim.solving.combinations import multisets, sequences
from varsim.statistics import bias
from varsim.statistics.estimate import Estimate

ROUNDING = 16 * float(np.finfo(np.float32).eps)  # of the size of the terms that are added up
_TRIALS = 12  # batches of each problem on which a function's nature is tested
_REPEATS = 2  # of those, how many are given twice
_SWEEPS = 40


class Nature(Enum):
    """What a function's estimate depends on, besides which episodes a batch holds."""

    SYMMETRIC = "nothing"
    ORDERED = "the order of the rows"
    RANDOM = "chance, or earlier calls"


@dataclass(frozen=True)
class Expectation:
    table: EpisodeTable
    picks: Ints  # [batch, B]: rows of the table
    probability: Floats  # [batch]
    weights: Floats  # [batch, B, L]
    estimates: Floats  # [batch, logit]
    mean: Floats
    standard_error: Floats | None = None  # None when exact
    dof: float = math.inf  # of that error
    slack: float = 0.0  # a share of the mean that is let pass

    @property
    def variance(self) -> float:
        return total_variance(self.estimates, self.probability)

    @cached_property
    def tolerance(self) -> Floats:
        """How far rounding in float32, and sampling if there was any, can move each mean."""
        truth = float(np.linalg.norm(self.table.gradient))
        # A function that shrinks its output shrinks its rounding errors too.
        gain = float(np.clip(np.linalg.norm(self.mean) / truth, 1e-4, 1e3)) if truth else 1.0
        terms = np.abs(self.weights) + gain * self.table.reach
        size = estimates_of(terms, np.abs(self.table.scores), self.picks)
        error = 0.0 if self.standard_error is None else self.standard_error
        noise = bias.resolution(self.probability @ size, error, self.dof, ROUNDING)
        return noise + self.slack * np.abs(self.mean).max()


def total_variance(estimates: Floats, probability: Floats) -> float:
    return float(probability @ np.square(estimates - probability @ estimates).sum(1))


def find_nature(subject: Subject, tables: list[EpisodeTable], size: int) -> Nature:
    """Call the function on the same batch twice, and on the batch in other orders."""
    rng, nature = np.random.default_rng(0), Nature.SYMMETRIC
    for table in tables:
        seen: dict[bytes, Floats] = {}
        for trial in range(_TRIALS):
            drawn = np.array([rows[rng.integers(len(rows), size=size)] for rows in table.by_prompt])
            picks = np.reshape([drawn, np.sort(drawn), np.sort(drawn)[:, ::-1]], (3, -1))
            for batch in picks:
                if batch.tobytes() not in seen:
                    seen[batch.tobytes()] = subject(table.all.rows(batch))
            weights = np.array([seen[batch.tobytes()] for batch in picks])
            if trial < _REPEATS:
                again = subject(table.all.rows(picks[0]))
                if not np.array_equal(weights[0], again, equal_nan=True):
                    return Nature.RANDOM
            spread = np.ptp(estimates_of(weights, table.scores, picks), axis=0)
            terms = estimates_of(np.abs(weights), np.abs(table.scores), picks).max(0)
            if (spread > ROUNDING * (terms + table.reach / 10)).any():
                nature = Nature.ORDERED
    return nature


def measure(
    subject: Subject, table: EpisodeTable, size: int, nature: Nature, budget: int
) -> Expectation:
    """Exact, unless the function is random, or minds an order with over ``budget`` batches."""
    if nature is Nature.SYMMETRIC:
        return _measured(subject, table, *_batches(table, size))
    if nature is Nature.ORDERED and math.prod(map(len, table.by_prompt)) ** size <= budget:
        return _measured(subject, table, *_batches(table, size, ordered=True))
    rng = np.random.default_rng(0)
    if nature is Nature.RANDOM:
        return _stratified(subject, table, size, budget, rng)
    rough = _stratified(subject, table, size, 0, rng)
    if not np.isfinite(rough.mean).all():
        return rough
    sweeps = np.array([_sweep(subject, table, size, rng) for _ in range(_SWEEPS)])
    mean = Estimate.mean_of(sweeps)
    return replace(rough, mean=mean.value, standard_error=mean.se, dof=_SWEEPS - 1)


def reference_variance(measurement: Expectation, critic: bool) -> float:
    """On the same batches, the variance of GAE with the table's critic, or else of RLOO.

    Stale episodes get their importance weight, and a group of one gets no baseline.
    """
    table, picks = measurement.table, measurement.picks
    if critic:
        weights, scores = _gae(table)[picks], table.discounted_psi
    else:
        returns = table.returns[picks].reshape(len(picks), len(table.by_prompt), -1)
        others = (returns.sum(2, keepdims=True) - returns) / max(returns.shape[2] - 1, 1)
        weights = (returns - others).reshape(*picks.shape, 1) * np.ones(WIDTH)
        scores = table.psi
    weights = weights * table.ratio[picks][..., None]
    return total_variance(estimates_of(weights, scores, picks), measurement.probability)


def _gae(table: EpisodeTable) -> Floats:
    arrays, gamma = table.all.arrays, table.all.gamma
    bootstrap = gamma * (1 - arrays["terminated"]) * arrays["next_values"]
    deltas = arrays["mask"] * (table.rewards + bootstrap - arrays["values"])
    return accumulate(deltas.T, np.where(arrays["mask"], gamma * table.all.lam, 1.0).T).T


def _batches(table: EpisodeTable, size: int, *, ordered: bool = False) -> tuple[Ints, Floats]:
    """Every batch and its probability. Unless ``ordered``, one stands for all its orders."""
    listing = sequences if ordered else multisets
    listed = [listing(table.probability[rows], size) for rows in table.by_prompt]
    which = np.indices([len(chance) for _, chance in listed]).reshape(len(listed), -1)
    picks = [rows[own[i]] for rows, (own, _), i in zip(table.by_prompt, listed, which, strict=True)]
    chances = [chance[i] for (_, chance), i in zip(listed, which, strict=True)]
    return np.hstack(picks), np.prod(chances, axis=0)


def _weigh(subject: Subject, table: EpisodeTable, picks: Ints) -> Floats:
    return np.array([subject(table.all.rows(batch)) for batch in picks])


def estimates_of(weights: Floats, scores: Floats, picks: Ints) -> Floats:
    return np.einsum("nbt,nbtk->nk", weights, scores[picks]) / picks.shape[1]


def _measured(
    subject: Subject, table: EpisodeTable, picks: Ints, probability: Floats
) -> Expectation:
    weights = _weigh(subject, table, picks)
    estimates = estimates_of(weights, table.scores, picks)
    return Expectation(table, picks, probability, weights, estimates, probability @ estimates)


def _stratified(
    subject: Subject, table: EpisodeTable, size: int, budget: int, rng: np.random.Generator
) -> Expectation:
    """Every batch at least twice and the likely ones more often, shuffled within and between."""
    picks, probability = _batches(table, size)
    repeats = np.maximum(2, np.round(budget * probability)).astype(int)
    batch = rng.permutation(np.repeat(np.arange(len(picks)), repeats))
    shuffled = rng.permuted(picks[batch].reshape(len(batch), -1, size), axis=2)
    share = (probability / repeats)[batch]
    found = _measured(subject, table, shuffled.reshape(len(batch), -1), share)
    means = np.zeros((len(picks), len(table.logits)))
    np.add.at(means, batch, found.estimates / repeats[batch, None])
    spread = np.square(found.estimates - means[batch]) * (repeats / (repeats - 1))[batch, None]
    return replace(found, standard_error=np.sqrt(np.square(share) @ spread))


def _sweep(subject: Subject, table: EpisodeTable, size: int, rng: np.random.Generator) -> Floats:
    """One draw of the mean: each row's term, averaged over its episodes with the others fixed.

    A baseline made of the other rows drops out of that average, and leaves no sampling error.
    """
    probability = table.probability
    drawn = np.concatenate([rng.choice(r, size, p=probability[r]) for r in table.by_prompt])
    total = np.zeros(len(table.logits))
    for row in range(len(drawn)):
        for episode in table.by_prompt[row // size]:
            if table.scores[episode].any():
                picks = np.where(np.arange(len(drawn)) == row, episode, drawn)
                weights = subject(table.all.rows(picks))[row]
                total += probability[episode] * weights @ table.scores[episode]
    return total / len(drawn)

"""The ways for several independent picks to fall, with their probabilities."""

import math

import numpy as np

from varsim.common.arrays import Floats, Ints, ranges


def count_multisets(kinds: int, size: int) -> float:
    """How many multisets there are; infinite where that is past any limit."""
    log = math.lgamma(kinds + size) - math.lgamma(kinds) - math.lgamma(size + 1)
    return math.comb(kinds + size - 1, size) if log < 100 else math.inf


def multisets(p: Floats, size: int) -> tuple[Ints, Floats]:
    """Every sorted row of ``size`` picks from ``p``, and the probability of it in any order."""
    picks = _sorted_rows(len(p), size)
    position = np.arange(size)
    first = np.diff(picks, prepend=-1) > 0
    repeats = position + 1 - np.maximum.accumulate(first * position, axis=1)
    return picks, _normalised((np.log(p)[picks] - np.log(repeats)).sum(1))


def compositions(p: Floats, size: int) -> tuple[Ints, Floats]:
    """Every row of counts for ``size`` picks from ``p``, and its multinomial probability."""
    from scipy.special import gammaln

    counts = np.diff(_sorted_rows(size + 1, len(p) - 1), prepend=0, append=size)
    return counts, _normalised(counts @ np.log(p) - gammaln(np.arange(size + 1) + 1)[counts].sum(1))


def sequences(p: Floats, size: int) -> tuple[Ints, Floats]:
    """Every row of ``size`` picks from ``p``, and its probability."""
    picks = np.arange(len(p) ** size)[:, None] // len(p) ** np.arange(size) % len(p)
    return picks, p[picks].prod(1)


def runs(labels: Ints) -> list[Ints]:
    """The indices of each run of equal labels."""
    return list(np.split(np.arange(len(labels)), np.flatnonzero(np.diff(labels)) + 1))


def unwind(levels: list[tuple[Ints, Ints]], leaves: int) -> Ints:
    """``[leaves, level]``: the labels down to each leaf of a tree of (parents, labels) by level."""
    rows = np.empty((leaves, len(levels)), np.intp)
    node: Ints = np.arange(leaves)
    for depth, (parent, label) in reversed(list(enumerate(levels))):
        rows[:, depth], node = label[node], parent[node]
    return rows


def _sorted_rows(kinds: int, size: int) -> Ints:
    last: Ints = np.zeros(1, np.intp)
    levels: list[tuple[Ints, Ints]] = []
    for _ in range(size):
        parent, last = np.repeat(np.arange(len(last)), kinds - last), ranges(last, kinds - last)
        levels.append((parent, last))
    return unwind(levels, len(last))


def _normalised(log: Floats) -> Floats:
    weight = np.exp(log - log.max())
    return weight / weight.sum()

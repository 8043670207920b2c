"""Set up a ledger for the kernels, and read the groups' sums out of it."""

import numpy as np

from varsim.common.arrays import Floats, Ints, aligned
from varsim.kernels.ledger import CELL, Layout, Ledger, Places
from varsim.kernels.vectors import WIDTH
from varsim.policies import Scores
from varsim.statistics.summary import Groups

_NOTHING = np.zeros(0)
_CACHED_PAIRS = 512  # beyond these, sixteen draws' bins outgrow the cache
_BINS_PER_STEP = 6  # that can be closed side by side for the price of tracking a touched one


def lay_out(scores: Scores | None, batch: int, steps: float, excess: Floats = _NOTHING) -> Layout:
    """The layout for draws of about ``steps`` steps. Without ``scores``, a draw is one number."""
    if scores is None:
        one = np.ones(1)
        return Layout(False, batch, 1, one, one, one[None], excess, np.zeros(1, np.uint64))
    A, pairs = scores.pi.shape[1], scores.pi.size
    psi = np.zeros((0, 0)) if scores.features is None else np.ascontiguousarray(scores.table)
    sparse = not len(excess) and (pairs > _CACHED_PAIRS or pairs > _BINS_PER_STEP * (steps + 8))
    pi, complement = scores.pi.flatten(), scores.complement.flatten()
    return Layout(sparse, batch, A, pi, complement, psi, excess, places(np.arange(pairs), A))


def places(pair: Ints, actions: int) -> Places:
    return (pair // actions << 32 | pair).astype(np.uint64)


def components(layout: Layout) -> int:
    return layout.psi.shape[1] or len(layout.pi)


def open_ledger(layout: Layout, draws: int, groups: int) -> Ledger:
    """An empty ledger that splits ``draws`` into about ``groups`` groups."""
    pairs, D, lanes = len(layout.pi), components(layout), 1 if layout.sparse else WIDTH
    per_page, channels = lanes * -(-draws // groups), 2 if len(layout.excess) else 1
    sizes = channels * pairs * WIDTH, 0, D * WIDTH, 2 * D * WIDTH
    if layout.sparse:
        sizes = (
            pairs * int(CELL),
            pairs,
            -(pairs // layout.actions // -WIDTH) * WIDTH,
            layout.psi.shape[1],
        )
    bins, touched, scratch, page = map(aligned, sizes)
    sums = np.zeros((2, lanes * -(-draws // per_page), D))
    return Ledger(
        draws, per_page, np.zeros(3, np.intp), bins, touched.view(np.uint64), scratch, page, sums
    )


def read(layout: Layout, ledger: Ledger) -> Groups:
    """The sums of the draws, each still the sum over its batch."""
    lanes = 1 if layout.sparse else WIDTH
    on_page = np.minimum(np.arange(ledger.draws, 0, -ledger.per_page), ledger.per_page)
    sizes = (-((np.arange(lanes) - on_page[:, None]) // lanes)).ravel()
    used = np.count_nonzero(sizes)  # only the last lanes of the last page can be empty
    return Groups(sizes[:used], *ledger.sums[:, :used])

"""Set up a ledger for the kernels, and read the groups' sums out of it."""

import numpy as np

from varsim.common.arrays import Floats, aligned
from varsim.kernels.ledger import CELL, Layout, Ledger
from varsim.kernels.vectors import FOLD, WIDTH
from varsim.policies import Scores
from varsim.statistics.summary import Groups

_NOTHING = np.zeros(0)
_CACHED_PAIRS = 4096  # beyond these, sixteen draws' bins outgrow the cache
_BINS_PER_STEP = 8  # that can be closed side by side for the price of tracking a touched one


def lay_out(scores: Scores | None, batch: int, steps: float, excess: Floats = _NOTHING) -> Layout:
    """The layout for draws of about ``steps`` steps. Without ``scores``, a draw is one number."""
    if scores is None:
        one = np.ones(1)
        return Layout(False, batch, 1, one, one, one[None], excess, np.zeros(1, np.uint64))
    A, pairs = scores.pi.shape[1], scores.pi.size
    psi = np.zeros((0, 0)) if scores.features is None else np.ascontiguousarray(scores.table)
    sparse = not len(excess) and pairs > min(_CACHED_PAIRS, _BINS_PER_STEP * (steps + 6))
    pi, complement = scores.pi.flatten(), scores.complement.flatten()
    pair = np.arange(pairs, dtype=np.uint64)
    places = pair // A << 32 | pair if sparse else pair * WIDTH
    return Layout(sparse, batch, A, pi, complement, psi, excess, places)


def components(layout: Layout) -> int:
    return layout.psi.shape[1] or len(layout.pi)


def groups_on_page(layout: Layout) -> int:
    return 1 if layout.sparse else FOLD


def open_ledger(layout: Layout, draws: int, groups: int, strips: int = 1) -> Ledger:
    """An empty ledger that splits ``draws`` into about ``groups`` groups."""
    pairs, D, apart = len(layout.pi), components(layout), groups >= draws
    side_by_side = 1 if apart else groups_on_page(layout)
    per_page = -(-draws * side_by_side // groups)
    if layout.sparse:
        sizes = pairs, pairs // layout.actions + WIDTH, layout.psi.shape[1] or pairs * int(CELL)
    else:
        per_page += 0 if apart else -per_page % WIDTH
        channels = 2 if len(layout.excess) else 1
        sizes = strips * channels * pairs * WIDTH, 0, D * (WIDTH if apart else 2 * FOLD)
    bins, totals, page = map(aligned, sizes)
    return Ledger(
        draws=draws,
        per_page=per_page,
        cursor=np.zeros(3, np.intp),
        bins=bins,
        totals=totals,
        touched=np.empty(pairs * layout.sparse, np.uint64),
        page=page,
        sums=np.zeros((2, side_by_side * -(-draws // per_page), D)),
    )


def read(layout: Layout, ledger: Ledger) -> Groups:
    """The sums of the draws, each still the sum over its batch."""
    lanes = 1 if ledger.per_page == 1 else groups_on_page(layout)
    on_page = np.minimum(np.arange(ledger.draws, 0, -ledger.per_page), ledger.per_page)
    sizes = (-((np.arange(lanes) - on_page[:, None]) // lanes)).ravel()
    used = np.count_nonzero(sizes)  # only the last groups of the last page can be empty
    return Groups(sizes[:used], *ledger.sums[:, :used])

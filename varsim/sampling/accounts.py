"""Set up a ledger for the kernels, and read the groups' sums out of it."""

import numpy as np

from varsim.common.arrays import Floats
from varsim.kernels.ledger import Layout, Ledger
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
        return Layout(False, batch, 1, one, one, one[None], excess, np.zeros(1, np.uint32))
    (S, A), pairs = scores.pi.shape, scores.pi.size
    psi = np.zeros((0, 0)) if scores.features is None else np.ascontiguousarray(scores.table)
    sparse = not len(excess) and (pairs > _CACHED_PAIRS or pairs > _BINS_PER_STEP * (steps + 8))
    state = np.arange(S, dtype=np.uint32).repeat(A)
    pi, complement = scores.pi.flatten(), scores.complement.flatten()
    return Layout(sparse, batch, A, pi, complement, psi, excess, state)


def components(layout: Layout) -> int:
    return layout.psi.shape[1] or len(layout.pi)


def open_ledger(layout: Layout, draws: int, groups: int) -> Ledger:
    """An empty ledger that splits ``draws`` into about ``groups`` groups."""
    pairs, D, lanes = len(layout.pi), components(layout), 1 if layout.sparse else WIDTH
    per_page, channels = lanes * -(-draws // groups), 2 if len(layout.excess) else 1
    tracked = pairs if layout.sparse else 0
    return Ledger(
        draws=draws,
        per_page=per_page,
        cursor=np.zeros(3, np.intp),
        bins=aligned(channels * pairs * lanes),
        scratch=aligned(channels * D * lanes),
        seen=np.zeros(tracked, np.uint8),
        touched=np.zeros(tracked + 1, np.uint32),
        sums=aligned(-(-draws // per_page), D, 3 if layout.sparse else 2, lanes),
    )


def read(layout: Layout, ledger: Ledger) -> Groups:
    """The sums of the draws, each still the sum over its batch."""
    pages, D, _, lanes = ledger.sums.shape
    on_page = np.minimum(ledger.draws - ledger.per_page * np.arange(pages), ledger.per_page)
    sizes = (-((np.arange(lanes) - on_page[:, None]) // lanes)).ravel()
    used = np.count_nonzero(sizes)  # only the last lanes of the last page can be empty
    sums = ledger.sums.transpose(2, 0, 3, 1).reshape(-1, pages * lanes, D)[:, :used]
    if not layout.sparse or layout.psi.size:
        return Groups(sizes[:used], sums[0], sums[1])

    def others(x: Floats) -> Floats:
        by_state = np.einsum("gsa->gs", x.reshape(used, -1, layout.actions))
        return by_state.repeat(layout.actions, axis=1) - x

    (own, own_own, own_rest), pi, complement = sums, layout.pi, layout.complement
    rest_rest = others(own_own + own_rest) - own_rest
    squares = own_own * complement**2 - own_rest * (2 * pi * complement) + rest_rest * pi**2
    return Groups(sizes[:used], own * complement - others(own) * pi, squares)


def aligned(*shape: int) -> Floats:
    """Zeros that begin on a cache line, as vectors load fastest."""
    size = int(np.prod(shape))
    room = np.zeros(size + 8)
    first = -room.ctypes.data % 64 // 8
    return room[first : first + size].reshape(shape)

"""Expected products along an episode, such as the moments of an importance weight."""

import math

import numpy as np

from varsim.common.arrays import Floats, plain_array
from varsim.common.errors import Diverges
from varsim.dynamics.chain import Chain

FEW = 5  # expected occurrences, below which something may well be missed


def log_moment(chain: Chain, factor: Floats, power: int) -> float:
    """log E[W^power], where W is the product of ``factor[K]`` over an episode's branches."""
    with np.errstate(divide="ignore", over="ignore"):
        if chain.horizon is not None:
            from varsim.kernels.scan import log_scan

            to_go = np.zeros(chain.shape[0] + 1)
            logs = np.log(chain.probability) + power * np.log(factor)
            ends = plain_array(chain.successor), plain_array(chain.state)
            for steps in chain.slabs():
                log_scan(to_go, *ends, logs, steps.stop - steps.start)
            return float(np.logaddexp.reduce(np.log(chain.start) + to_go[:-1]))
        if np.isinf(weight := np.where(chain.counted, factor**power, 0)).any():
            raise ValueError("horizon is None, and one step's weight passes the range of float64")
        try:
            return float(np.log(chain.start @ mean_product(chain, weight)[0, :-1]))
        except Diverges:
            return math.inf


def mean_product(chain: Chain, factor: Floats) -> Floats:
    """The table of the expected product of ``factor[K]`` over the rest of an episode."""
    if not chain.shortfall(factor)[chain.state[chain.counted]].any():
        return chain.table() + 1  # as for importance ratios, also where episodes never end
    ends = chain.successor == chain.shape[0]

    def last(steps: slice) -> Floats:
        return factor * (ends | (np.arange(steps.start, steps.stop)[:, None] + 1 == chain.horizon))

    table = chain.backward(factor, last)
    table[:, -1] = table[chain.rows :] = 1
    return table


def unmet_tail(chain: Chain, factor: Floats, episodes: int) -> str | None:
    """A warning, if so few episodes will hardly meet the products W that make up E[W²].

    Meeting them takes about E[W⁴] / E[W²]². A product that has shrunk below 1, as by a discount,
    is not what an estimate's variance consists of, so E[W²] counts as at least 1.
    """
    enough = max(math.log(episodes / FEW), 1e-9)
    with np.errstate(over="ignore"):
        growth = chain.by_state(chain.probability * factor**4).max()
    if growth <= 1 or (chain.horizon is not None and chain.horizon * math.log(growth) < enough):
        return None
    needed = log_moment(chain, factor, 4)
    if math.isfinite(needed):
        needed -= 2 * max(log_moment(chain, factor, 2), 0)
    if needed < enough:
        return None
    remedy = (
        "no n is enough" if math.isinf(needed) else f"n must pass 1e{needed / math.log(10) + 1:.0f}"
    )
    return (
        "The importance weights have a tail that this sample has hardly met, so the variance and "
        f"the standard errors are likely too small; {remedy}."
    )

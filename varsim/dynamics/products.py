"""Expected products along an episode, such as the moments of an importance weight."""

import math

import numpy as np

from varsim.common.arrays import Floats, plain_array
from varsim.common.errors import Diverges
from varsim.dynamics.chain import Chain
from varsim.dynamics.returns import live
from varsim.dynamics.sweeps import Sweeps

FEW = 5  # expected occurrences, below which something may well be missed


def log_moment(chain: Chain, factor: Floats, power: int) -> float:
    """log E[W^power], where W is the product of ``factor[K]`` over an episode's branches."""
    with np.errstate(divide="ignore", over="ignore"):
        logs, start = np.log(live(chain)) + power * np.log(factor), np.log(chain.start)
        if chain.horizon is not None:
            from varsim.kernels.scan import log_scan

            to_go = np.zeros(chain.shape[0] + 1)
            log_scan(
                to_go, plain_array(chain.successor), plain_array(chain.state), logs, chain.horizon
            )
            return float(np.logaddexp.reduce(start + to_go[:-1]))
        if np.isinf(move := np.exp(logs)).any():
            raise ValueError("horizon is None, and one step's weight passes the range of float64")
        try:
            table = Sweeps(chain).backward(lambda _: move[None, :, None, None], [1])
        except Diverges:
            return math.inf
        return float(np.log(chain.start @ table[0, :-1, 0]))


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

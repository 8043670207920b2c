"""Expected products along an episode, such as the moments of an importance weight."""

import math

import numpy as np

from varsim.common.arrays import Floats, plain_array
from varsim.common.errors import Diverges
from varsim.dynamics.chain import Chain
from varsim.dynamics.returns import live
from varsim.dynamics.sweeps import Sweeps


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


def log_draws_needed(chain: Chain, factor: Floats, enough: float) -> float:
    """The log of E[W⁴] / E[W²]²: about how many draws it takes to see those that make up E[W²].

    Returns a bound instead, where one that costs nothing is already below ``enough``.
    """
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        second, fourth = (chain.by_state(chain.probability * factor**n) for n in (2, 4))
        worst = np.log(max(fourth.max(), 1)) - 2 * np.log(min(second.min(), 1))
    if chain.horizon is not None and chain.horizon * worst < enough:
        return float(chain.horizon * worst)
    high = log_moment(chain, factor, 4)
    return high if math.isinf(high) else high - 2 * log_moment(chain, factor, 2)

"""Draw from discrete distributions in constant time, by Walker's alias method.

A distribution over m outcomes is cut into m slots of equal mass, each of which holds its own
outcome and at most one other, its alias. One random word picks a slot, and then one of the two.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import allocating, inlined, kernel
from varsim.kernels.random import Words


class AliasTable(NamedTuple):
    """Distributions over runs of entries, where each entry says which one is drawn from next.

    The last entry is the root: it is never drawn, and leads to the first draw.
    """

    # [entries, 2]: the next run's first entry << 32 | its length, and the bits of a float64 that
    # belongs to the entry. They are side by side since one load then fetches both.
    rows: NDArray[np.uint64]
    shares: Words  # [entries]: how much of its slot the entry keeps, times 2^32
    outcomes: Words  # [entries, 2], flat: the slot's alias, and the entry itself


@inlined
def position(runs: Any, words: Any) -> Any:
    """Where words fall: the slot << 32 | the place in it. All are uint64, or vectors of them."""
    lengths = runs & np.uint64(2**32 - 1)
    return (runs ^ lengths) + words * lengths


@inlined
def outcome_at(table: AliasTable, position: np.uint64) -> np.uint32:
    slot = position >> np.uint64(32)
    # An index, where a choice would be compiled to a jump that the CPU cannot predict.
    return table.outcomes[slot + slot + np.uint64(np.uint32(position) < table.shares[slot])]


@kernel
def draw_from_root(table: AliasTable, words: Words) -> None:
    """Replace each word by the entry that it draws."""
    run = table.rows[-1, 0]
    for i in range(np.uintp(len(words))):
        words[i] = outcome_at(table, position(run, np.uint64(words[i])))


@allocating
def fill_slots(table: AliasTable, probability: Floats, bounds: Ints) -> None:
    """Vose's method, where entries ``bounds[i]`` to ``bounds[i + 1]`` are one distribution."""
    mass, stacks = np.empty(len(probability)), np.empty(len(probability), np.int64)
    for i in range(len(bounds) - 1):
        first, stop = bounds[i], bounds[i + 1]
        light, heavy = first, stop  # the tops of two stacks, which grow towards each other
        for k in range(first, stop):
            mass[k] = probability[k] * (stop - first)
            table.outcomes[2 * k] = table.outcomes[2 * k + 1] = k
            if mass[k] < 1:
                stacks[light] = k
                light += 1
            else:
                heavy -= 1
                stacks[heavy] = k
        while light > first and heavy < stop:
            k, donor = stacks[light - 1], stacks[heavy]
            # Words fall `stop - first` apart in a slot, so it keeps a whole number of them.
            share = np.rint(mass[k] * 2.0**32 / (stop - first)) * (stop - first)
            table.shares[k], table.outcomes[2 * k] = int(min(share, 2.0**32 - 1)), donor
            mass[donor] -= 1 - mass[k]
            if mass[donor] < 1:
                stacks[light - 1] = donor
                heavy += 1
            else:
                light -= 1

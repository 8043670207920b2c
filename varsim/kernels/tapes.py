"""Record episodes on a tape, and read them back. The longest of them took ``longest`` steps."""

import numpy as np

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.ledger import Block, Layout, Ledger, book
from varsim.kernels.random import Generators, fill_normals
from varsim.kernels.walk import Links, Tape, walk


@inlined
def _steps_at(tape: Tape, t: int) -> range:
    return range(np.uintp(tape.bounds[t]), np.uintp(tape.bounds[t + 1]))


@stage
def measure(tape: Tape, longest: int) -> None:
    for t in range(longest):
        for i in _steps_at(tape, t):
            tape.lengths[tape.episodes[i]] = t + 1


@kernel
def record(links: Links, generators: Generators, tape: Tape, horizon: int, noisy: bool) -> int:
    """Fill a tape whose starts are given. Returns the longest length, or -1 for lack of room."""
    longest = walk(links, generators, tape, len(tape.lengths), horizon)
    measure(tape, longest)
    if noisy and longest > 0:
        fill_normals(generators, tape.noise, tape.bounds[longest])
    return longest


@kernel
def add_returns(
    tape: Tape, longest: int, mean: Floats, std: Floats, gamma: float, sums: Floats
) -> None:
    """Add each episode's discounted return to ``sums``."""
    discount = 1.0
    for t in range(longest):
        for i in _steps_at(tape, t):
            k = tape.entries[i]
            sums[tape.episodes[i]] += discount * (mean[k] + std[k] * tape.noise[i])
        discount = discount * gamma if discount > 1e-300 else 0.0


@kernel
def unpack(tape: Tape, mean: Floats, std: Floats, branches: Ints, rewards: Floats) -> None:
    """Write it into arrays ``[episode, step]``."""
    for t in range(branches.shape[1]):
        for i in _steps_at(tape, t):
            k, e = tape.entries[i], tape.episodes[i]
            branches[e, np.uintp(t)], rewards[e, np.uintp(t)] = k, mean[k] + std[k] * tape.noise[i]


@stage
def line_up(tape: Tape, longest: int, weights: Floats, line: Block) -> None:
    """Copy the episodes end to end into a block that has their lengths, with the steps' weights."""
    first = 0
    for e in range(np.uintp(tape.bounds[1])):
        line.starts[e], first = first, first + line.lengths[e]
    for t in range(longest):
        for i in _steps_at(tape, t):
            at = np.uintp(line.starts[tape.episodes[i]] + t)
            line.entries[at], line.weights[at] = tape.entries[i], weights[i]


@kernel
def book_whole(layout: Layout, ledger: Ledger, tape: Tape, longest: int, line: Block) -> None:
    """Book episodes by their scales alone, through a line whose weights are all 1."""
    line_up(tape, longest, line.weights, line)
    book(layout, ledger, line)

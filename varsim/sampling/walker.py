"""A chain's tables for drawing episodes."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Floats, Ints, aligned
from varsim.common.checks import MAX_HORIZON
from varsim.dynamics import Chain
from varsim.kernels import tapes, walk
from varsim.kernels.random import SPARE, Generators, seeded
from varsim.kernels.vectors import WIDTH
from varsim.kernels.walk import Links, Tape, Words

MAX_STORED_STEPS = 2 * 10**8
PILOT = 2**62  # the stream of trial draws; a task's is its number
_PILOT_EPISODES = 32
_SHORT = 32  # steps an episode that a tape has room for in any case


class Walker:
    def __init__(self, chain: Chain) -> None:
        self.chain, S = chain, chain.shape[0]
        self.horizon = chain.horizon or MAX_HORIZON + 1  # an episode that gets so far is refused
        self.can_end, self.noisy = bool((chain.successor == S).any()), bool(chain.reward_std.any())
        self.room = min(self.horizon, _SHORT) if self.can_end else self.horizon

    @property
    def has_one_small_state(self) -> bool:
        """Whether the one-state kernels apply."""
        S, A = self.chain.shape
        return S == 1 and not self.can_end and max(A, len(self.chain.state)) <= WIDTH

    @cached_property
    def links(self) -> Links:
        """Entries for the K branches, for starting in each state, and one that leads to those."""
        chain, K, S = self.chain, len(self.chain.state), self.chain.shape[0]
        bounds = np.append(np.searchsorted(chain.state, np.arange(S + 1)), [K + S])
        leads_to = np.concatenate([chain.successor, np.arange(S), [S]])
        counts = np.diff(bounds)[leads_to]
        counts[:K] *= chain.successor < S
        return alias_links(
            np.append(chain.probability, chain.start), bounds, bounds[leads_to], counts
        )

    def mean_length(self, seed: int) -> float:
        """Roughly the steps in an episode, to size the work by."""
        if not self.can_end:
            return self.horizon
        starts = self.starts(np.random.default_rng(seed), _PILOT_EPISODES)
        return float(self.record(starts, seeded(seed, PILOT))[0].lengths.mean())

    def starts(self, rng: np.random.Generator, shape: int | tuple[int, ...]) -> Ints:
        return self._start_edges.searchsorted(rng.random(shape), "right")

    def record(self, starts: Ints, generators: Generators) -> tuple[Tape, int]:
        """One episode from each of ``starts``, with its noise, and the longest length."""

        def attempt(tape: Tape, generators: Generators) -> int:
            tape.entries[: len(starts)] = len(self.chain.state) + starts
            return tapes.record(self.links, generators, tape, self.horizon, self.noisy)

        return self.with_room(attempt, len(starts), generators)

    def with_room(
        self, attempt: Callable[[Tape, Generators], int], episodes: int, generators: Generators
    ) -> tuple[Tape, int]:
        """Repeat the same draws on ever longer tapes until the attempt returns a count, not -1."""
        room, first = self.room, generators.copy()
        if self.can_end:  # the episodes may well be shorter than that
            room = max(min(room, MAX_STORED_STEPS // episodes), 1)
        while (found := attempt(tape := _blank_tape(episodes, room, self.horizon), generators)) < 0:
            if tape.bounds[MAX_HORIZON + 1 :].any():
                raise ValueError(
                    f"horizon is None, and an episode passed the limit of {MAX_HORIZON:,} steps; "
                    "give a horizon"
                )
            generators[:], room = first, min(2 * room, self.horizon)
        self.room = room
        return tape, found

    @cached_property
    def _start_edges(self) -> Floats:
        edges = self.chain.start.cumsum()
        return edges / edges[-1]


def require_room(episodes: int, steps: int) -> None:
    if episodes * steps > MAX_STORED_STEPS:
        raise ValueError(
            f"{episodes:,} episodes of up to {steps:,} steps pass the limit of "
            f"{MAX_STORED_STEPS:,} steps stored at once"
        )


def _blank_tape(episodes: int, room: int, horizon: int) -> Tape:
    """A tape for episodes of ``room`` steps on average."""
    require_room(episodes, room)
    size = episodes * (room + 1) + SPARE
    return Tape(
        entries=aligned(size, np.uint32),
        episodes=np.empty(size, np.uint32),
        onward=aligned(size, np.uint32),
        noise=aligned(size, np.float32),
        lengths=np.zeros(episodes, np.intp),
        bounds=np.zeros(min(size, horizon) + 1, np.intp),
        firsts=aligned(episodes + SPARE, np.uint32),
        counts=aligned(episodes + SPARE, np.uint32),
        words=aligned(episodes + SPARE, np.uint32),
    )


def alias_links(probability: Floats, bounds: Ints, first: ArrayLike, count: ArrayLike) -> Links:
    """Entries ``bounds[i]`` to ``bounds[i + 1]`` are one distribution; one more entry is added."""
    links = np.zeros((2, len(probability) + 1), np.uint64)
    links[0] = np.left_shift(count, 32) | first
    walk.fill_aliases(links, probability, bounds)
    return links


def edges(probability: Floats) -> Words:
    """Where, among 32-bit words, each outcome after the first begins."""
    bounds = np.rint(probability[:-1].cumsum() * 2.0**32)
    return bounds[bounds < 2**32].astype(np.uint32)

"""The moments of a discounted sum of rewards, alone and against the scores of its episode."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from varsim.common.arrays import Floats
from varsim.dynamics.chain import Chain
from varsim.dynamics.sweeps import Coefficients, Sweeps
from varsim.policies import Scores

_KEPT_MOVES = 2**20  # steps x branches; every sweep needs them again


@dataclass(frozen=True, eq=False)
class Sum:
    """X_t = term_t + noise_t * N(0, 1) + decay_t * X_{t+1}, which is 0 past an episode's end.

    Expectations weigh each branch by ``measure``, which need not sum to 1: importance ratios go
    there. They are of Y_t = X_t - ``centre``, so that no large mean is ever squared.
    """

    sweeps: Sweeps
    measure: Floats  # [K]
    term: Coefficients
    noise: Floats  # [K]
    decay: Floats  # [K]
    centre: Floats  # a table; any gives the same answers, and X's mean gives accurate ones
    _moves: dict[int, Floats] = field(default_factory=dict, init=False)

    @property
    def chain(self) -> Chain:
        return self.sweeps.chain

    def centred_term(self, steps: slice) -> Floats:
        after, here = self.chain.after(self.centre, steps), self.chain.here(self.centre, steps)
        return self.term(steps) + (self.decay * after - here)

    def move(self, steps: slice) -> Floats:
        """The matrices that take (1, Y, Y²) one step back."""
        if (found := self._moves.get(steps.start)) is None:
            found = powers(self.centred_term(steps), self.decay, self.noise, self.measure)
            if self.chain.rows * len(self.measure) <= _KEPT_MOVES:
                self._moves[steps.start] = found
        return found

    @cached_property
    def moments(self) -> Floats:
        """The table of E[(1, Y, Y²)]."""
        return self.sweeps.backward(self.move, [1, 0, 0])

    def at_start(self, shift: Floats) -> Floats:
        """E[Z^n] for n = 0, 1, 2, where Z is Y_0 plus ``shift[S]`` at the first state."""
        return np.einsum("s,snj,sj->n", self.chain.start, powers(shift), self.moments[0, :-1])

    def against_scores(self, shift: Floats, scores: Scores, power: int) -> Floats:
        """``[3, *parameters]``: E[Z^n g^power], where g is the sum of the episode's scores."""
        chain, begin = self.chain, self.chain.start[:, None, None] * powers(shift)
        past = [self.sweeps.forward(self.move, begin[:, n]) for n in range(3)]

        def coefficients(steps: slice) -> tuple[Floats, Floats, Floats]:
            move, before = self.move(steps), np.stack([chain.here(x, steps) for x in past], 2)
            onward = np.einsum("tkij,tkj->tki", move, chain.after(self.moments, steps))
            return move, onward, before

        def pairs(steps: slice) -> tuple[Floats, Floats, Floats]:
            move, onward, before = coefficients(steps)
            return move, onward, before @ move

        own = (np.einsum("tkj,tknj->nk", *coefficients(steps)[1:]) for steps in chain.slabs())
        weights = chain.by_pair(sum(own, np.zeros(())))
        if power == 1:
            return scores.sum(weights)
        cross, _ = self.sweeps.pair_sums(scores, pairs)
        return scores.sum_squares(weights) + 2 * cross.reshape(3, *scores.shape)


def powers(
    a: Floats, b: Floats | float = 1.0, noise: Floats | float = 0.0, weight: Floats | float = 1.0
) -> Floats:
    """``[..., 3, 3]``: from (1, Y, Y²) to the same of a + b * Y + noise * N(0, 1), on average."""
    matrix, wa = np.zeros((*a.shape, 3, 3)), weight * a
    matrix[..., 0, 0] = weight
    matrix[..., 1, 0], matrix[..., 1, 1] = wa, weight * b
    matrix[..., 2, 0] = wa * a + weight * noise**2
    matrix[..., 2, 1], matrix[..., 2, 2] = wa * (2 * b), weight * b * b
    return matrix


def live(chain: Chain) -> Floats:
    """``[K]``: the branches' probabilities, but 0 where no endless sum is needed or may exist."""
    return chain.probability * (chain.visited[chain.state] if chain.horizon is None else 1)

"""The samplers of a ``Recursion``, each for the chains that it is quickest on."""

import numpy as np

from varsim.common.arrays import Bools, aligned
from varsim.estimators.forms import Recursion
from varsim.kernels import even, one_state, uneven
from varsim.kernels.ledger import Block, Ledger
from varsim.kernels.random import SPARE, Generators, seeded
from varsim.kernels.rule import VALUE, WHOLE
from varsim.kernels.vectors import WIDTH
from varsim.kernels.walk import Tape
from varsim.policies import Scores
from varsim.sampling.accounts import components, lay_out, open_ledger, read
from varsim.sampling.one_step import OneStep
from varsim.sampling.plan import Sampler
from varsim.sampling.rules import baselines, pack, powers
from varsim.sampling.walker import PILOT, Walker, edges
from varsim.statistics.summary import Groups

_BLOCK_STEPS = 1024  # with all that goes with them, they fit the first cache


def sampler_for(form: Recursion, scores: Scores, batch: int, seed: int) -> Sampler:
    chain, walker = form.chain, Walker(form.chain)
    kind: type[OneStep | _Ledgered] = _Uneven if walker.can_end else _Even
    if batch == 1 and (chain.horizon == 1 or (chain.successor == chain.shape[0]).all()):
        kind = OneStep
    elif walker.has_one_small_state:
        kind = _OneState
    shift = 0.0
    if form.estimand == "J":
        trial = kind(form, scores, walker, 1, seed, 0.0)
        shift = trial.sample(seed, PILOT, WIDTH, WIDTH, np.zeros(1, bool))[0].sums.sum() / WIDTH
    return kind(form, scores, walker, batch, seed, shift)


class _Ledgered(Sampler):
    """What the samplers that fill a ledger share."""

    step_cost = 1.0

    def __init__(
        self, form: Recursion, scores: Scores, walker: Walker, batch: int, seed: int, shift: float
    ) -> None:
        baseline, excess = baselines(form, shift)
        self.rule, self.walker, self.shift = pack(form, walker, baseline), walker, shift
        self.length, self.links = walker.mean_length(seed), walker.links  # built once, here
        estimated = None if self.rule.kind == VALUE else scores
        self.layout = lay_out(estimated, batch, batch * self.length, excess)
        self.width, self.lanes = components(self.layout), 1 if self.layout.sparse else WIDTH
        closing = self.length * self.layout.psi.shape[1] if self.layout.sparse else self.width
        self.cost = self.step_cost * batch * (self.length + 3) + closing / 16
        self.episodes = 2 * WIDTH * max(int(_BLOCK_STEPS / (2 * WIDTH * self.length)), 1)  # a block


class _Uneven(_Ledgered):
    step_cost = 1.5

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        ledgers: list[Ledger] = []

        def attempt(tape: Tape, generators: Generators) -> int:
            episodes, room = shape = tape.entries.shape
            scales = np.empty((2, episodes))
            weighed = booked = Block(
                tape.lengths, np.empty(shape, np.uint64), np.empty(shape), scales
            )
            if self.rule.kind == WHOLE:
                booked = weighed._replace(weights=np.ones(shape))
            elif self.rule.kind == VALUE:
                ones = np.ones((episodes, 1))
                booked = Block(
                    np.ones(episodes, np.intp), np.zeros_like(ones, np.uint64), ones, scales
                )
            ledgers[:] = [open_ledger(self.layout, draws, groups)]
            tables = self.links, self.rule, self.layout, ledgers[0]
            return uneven.sample(
                *tables, generators, tape, weighed, booked, powers(self.rule, room), stop
            )

        # The last few episodes of a block walk alone, so a larger block pays while it is small.
        episodes = self.episodes * (4 if self.length < 1000 else 1)
        _, steps = self.walker.with_room(attempt, min(episodes, 128), seeded(seed, key))
        return read(self.layout, ledgers[0]), steps


class _Even(_Ledgered):
    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        T, ledger = self.rule.horizon, open_ledger(self.layout, draws, groups)
        room = even.Room(
            entries=aligned((T + 1) * self.episodes, np.uint32).reshape(T + 1, -1),
            words=aligned(self.episodes + SPARE, np.uint32),
            noise=aligned(T * WIDTH + SPARE, np.float32),
            places=aligned(T * WIDTH, np.uint64).reshape(T, WIDTH),
            weights=aligned(T * WIDTH).reshape(T, WIDTH),
            powers=powers(self.rule, T),
        )
        scales = aligned(2 * WIDTH).reshape(2, WIDTH)
        tables = self.links, self.rule, room, np.full(WIDTH, T), scales, self.layout, ledger
        even.sample(*tables, seeded(seed, key), stop)
        return read(self.layout, ledger), draws * self.layout.batch * T


class _OneState(_Ledgered):
    step_cost = 1 / 4

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        chain, ledger = self.walker.chain, open_ledger(self.layout, draws, groups)
        room = one_state.Room(
            words=aligned(_BLOCK_STEPS + SPARE, np.uint32),
            taken=aligned(_BLOCK_STEPS, np.uint32),
            noise=aligned(_BLOCK_STEPS + SPARE, np.float32),
            weights=aligned(_BLOCK_STEPS),
            carries=aligned(_BLOCK_STEPS),
            G=aligned((chain.shape[1] + 1) // 2 * 2 * WIDTH),
        )
        branches = edges(chain.probability), np.resize(chain.pair, WIDTH).astype(np.uint32)
        one_state.sample(*branches, self.rule, room, self.layout, ledger, seeded(seed, key), stop)
        return read(self.layout, ledger), draws * self.layout.batch * self.rule.horizon

"""The samplers of a ``Recursion``, each for the chains that it is quickest on."""

import numpy as np

from varsim.common.arrays import Bools, aligned
from varsim.estimators.forms import Recursion
from varsim.kernels import even, one_state, uneven
from varsim.kernels.ledger import Block, Ledger
from varsim.kernels.random import SPARE, Generators, seeded
from varsim.kernels.rule import VALUE
from varsim.kernels.vectors import WIDTH
from varsim.kernels.walk import Tape
from varsim.policies import Scores
from varsim.sampling.accounts import components, groups_on_page, lay_out, open_ledger, read
from varsim.sampling.one_step import OneStep
from varsim.sampling.plan import Sampler
from varsim.sampling.rules import baselines, pack, powers
from varsim.sampling.walker import PILOT, Walker, edges
from varsim.statistics.summary import Groups

_BLOCK_STEPS = 1024  # with all that goes with them, they fit the first cache
_UNEVEN_STEPS, _UNEVEN_STRIPS, _OPEN_BINS = 2**15, 32, 2**16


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
        self.width, self.lanes = components(self.layout), groups_on_page(self.layout)
        self.places = self.layout.places.take(form.chain.pair, mode="clip")  # J has one place
        closing = self.length * self.layout.psi.shape[1] if self.layout.sparse else self.width
        self.cost = self.step_cost * batch * (self.length + 3) + closing / 16


class _Uneven(_Ledgered):
    step_cost = 1.5

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        # The last few episodes of a block walk alone, so a large block pays while it is cached.
        episodes = WIDTH * int(np.clip(_UNEVEN_STEPS / self.length / WIDTH, 2, _UNEVEN_STRIPS))
        strips = min(episodes // self.layout.batch, _OPEN_BINS // len(self.layout.pi)) // WIDTH
        ledgers: list[Ledger] = []

        def attempt(tape: Tape, generators: Generators) -> int:
            steps, rule = len(tape.entries), self.rule
            lanes, starts = np.empty((2, episodes), np.intp)
            room = uneven.Room._make([aligned(steps), *np.ones((6, episodes + WIDTH)), lanes])
            steps_in_line = np.empty(steps, np.uint32), np.empty(steps)
            line = Block(starts, tape.lengths, 1, *steps_in_line, self.places, room.B)
            ledgers[:] = [open_ledger(self.layout, draws, groups, max(strips, 1))]
            tables = self.links, rule, powers(rule, len(tape.bounds)), tape, room, line, self.layout
            return uneven.sample(*tables, ledgers[0], generators, stop)

        _, steps = self.walker.with_room(attempt, episodes, seeded(seed, key))
        return read(self.layout, ledgers[0]), steps


class _Even(_Ledgered):
    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        T, ledger = self.rule.horizon, open_ledger(self.layout, draws, groups)
        episodes = 2 * WIDTH * max(_BLOCK_STEPS // (2 * WIDTH * T), 1)
        room = even.Room(
            entries=aligned((T + 1) * episodes, np.uint32).reshape(T + 1, -1),
            words=aligned(episodes + SPARE, np.uint32),
            noise=aligned(T * WIDTH + SPARE, np.float32),
        )
        strip = Block(
            starts=np.arange(WIDTH),
            lengths=np.full(WIDTH, T),
            stride=WIDTH,
            entries=aligned(T * WIDTH, np.uint32),
            weights=aligned(T * WIDTH),
            places=self.places,
            scales=aligned(WIDTH),
        )
        tables = self.links, self.rule, powers(self.rule, T), room, strip, self.layout, ledger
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

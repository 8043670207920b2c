"""The samplers of a ``Recursion``: for any chain, for one state, and for one step."""

import numpy as np

from varsim.common.arrays import Bools, Floats, sum_by
from varsim.estimators.branches import Branches
from varsim.estimators.forms import Recursion
from varsim.kernels import one_state, one_step, recursion, walk
from varsim.kernels.random import SPARE, Generators, seeded
from varsim.kernels.recursion import CARRY, CAUSAL, GAIN, RATIO, VALUE, WHOLE, Rule
from varsim.kernels.vectors import WIDTH
from varsim.policies import Scores
from varsim.sampling.accounts import aligned, components, lay_out, open_ledger, read
from varsim.sampling.plan import Sampler
from varsim.sampling.walker import PILOT, Walker, blank_tape, edges
from varsim.statistics.summary import Groups

_BLOCK_STEPS = 2048  # a block's tape and noise fit the first cache
_SEGMENT = 64 * WIDTH
_FEW_BRANCHES = 24  # up to here, a pass for each branch beats scattering


def sampler_for(form: Recursion, scores: Scores, batch: int, seed: int) -> Sampler:
    walker = Walker(form.chain)
    kind = _OneState if walker.has_one_small_state else _AnyChain
    if batch == 1 and (form.chain.horizon == 1 or (form.chain.successor == len(scores.pi)).all()):
        kind = _OneStep  # type: ignore[assignment]
    shift = 0.0
    if form.estimand == "J":
        trial = kind(form, scores, walker, 1, seed, 0.0)
        shift = trial.sample(seed, PILOT, WIDTH, WIDTH, np.zeros(1, bool))[0].sums.sum() / WIDTH
    return kind(form, scores, walker, batch, seed, shift)


def _baselines(form: Recursion, shift: float) -> tuple[float, Floats]:
    """The number taken off B_0, and what each component takes off beyond it."""
    if form.whole is None or np.ndim(form.whole) == 0:
        return shift if form.whole is None else float(form.whole), np.zeros(0)
    each = np.ravel(form.whole)
    level = float(each[np.abs(each).argmax()])  # never the 0 of a component that is not visited
    return level, each - level


class _Ledgered(Sampler):
    """What the two samplers that fill a ledger share."""

    step_cost = 1.0

    def __init__(
        self, form: Recursion, scores: Scores, walker: Walker, batch: int, seed: int, shift: float
    ) -> None:
        chain, on, K = form.chain, Branches(form), len(form.chain.state)
        kind = VALUE if form.estimand == "J" else CAUSAL if form.whole is None else WHOLE
        baseline, excess = _baselines(form, shift)
        table = np.zeros((7, max(K, WIDTH)))
        table[:, :K] = chain.reward, chain.reward_std, on.gain, on.trace, on.td, on.carry, on.ratio
        if kind != CAUSAL:
            table[GAIN], table[CARRY] = 0, 1
        pair, pairs = np.zeros(max(K, WIDTH), np.uint32), scores.pi.size
        pair[:K] = chain.pair
        offset = form.offset if kind == CAUSAL else None
        offsets = np.zeros((1 if offset is None else len(offset), max(pairs, WIDTH)))
        if offset is not None:
            offsets[:, :pairs] = offset.reshape(-1, pairs)
        uniform = (table[GAIN:, :K] == table[GAIN:, :1]).all() and table[RATIO, 0] == 1
        self.rule = Rule(
            kind=kind,
            horizon=walker.horizon,
            gamma=float(chain.gamma),
            baseline=float(baseline),
            constant=float(kind == WHOLE),
            can_end=walker.can_end,
            noisy=walker.noisy,
            varying=offset is not None or not uniform,
            table=table,
            state=chain.state.astype(np.uint32),
            pair=pair,
            successor=chain.successor.astype(np.uint32),
            critic=on.critic,
            bootstrap=on.bootstrap,
            offset=offsets,
        )
        self.walker, self.length, self.shift = walker, walker.mean_length(seed), shift
        self.layout = lay_out(None if kind == VALUE else scores, batch, batch * self.length, excess)
        self.width, self.lanes = components(self.layout), 1 if self.layout.sparse else WIDTH
        closing = self.length * self.layout.psi.shape[1] if self.layout.sparse else self.width
        self.cost = self.step_cost * batch * (self.length + 3) + closing / 16


class _AnyChain(_Ledgered):
    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        ledger = open_ledger(self.layout, draws, groups)

        def attempt(tape: walk.Tape, generators: Generators) -> int:
            room = tape.entries.shape[1]
            powers = np.zeros(room)
            if not self.rule.varying:
                powers = self.rule.table[CARRY, 0] ** np.arange(room)
                powers[powers < 1e-300] = 0  # subnormal numbers are slow
            tables = self.walker.links, self.rule, self.layout, ledger
            steps = recursion.sample(*tables, generators, tape, powers, np.empty(room), stop)
            if steps < 0:
                for part in (ledger.cursor, ledger.bins, ledger.seen, ledger.sums):
                    part.fill(0)
            return steps

        episodes = 128 if self.walker.can_end and self.length < 64 else 32
        episodes = max(episodes, 32 * int(_BLOCK_STEPS / 32 / self.walker.horizon))
        _, steps = self.walker.with_room(attempt, episodes, seeded(seed, key))
        return read(self.layout, ledger), steps


class _OneState(_Ledgered):
    step_cost = 1 / 4

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        chain, ledger = self.walker.chain, open_ledger(self.layout, draws, groups)
        words, noise = (
            aligned(_SEGMENT // 2 + SPARE).view(kind) for kind in (np.uint32, np.float32)
        )
        tables = edges(chain.probability), self.rule, self.layout, ledger
        room = words[:_SEGMENT], noise, aligned(chain.shape[1] * WIDTH)
        one_state.sample(*tables, seeded(seed, key), *room, stop)
        return read(self.layout, ledger), draws * self.layout.batch * self.rule.horizon


class _OneStep(Sampler):
    """On branch k, a draw is (level[k] + slope[k] * z - excess * ratio[k]) * psi."""

    lanes = 1

    def __init__(
        self, form: Recursion, scores: Scores, walker: Walker, batch: int, seed: int, shift: float
    ) -> None:
        chain, on, first = form.chain, Branches(form), slice(0, 1)
        baseline, self.excess = _baselines(form, shift)
        self.scores = None if form.estimand == "J" else scores
        delta, V = on.td_errors(first)[0], on.critic[0, chain.state]
        factor = on.ratio * (on.trace + on.td)
        if self.scores is None:
            self.level = on.ratio * V + factor * delta - baseline
        elif form.whole is None:
            factor = on.ratio * on.gain
            self.level = factor * delta + on.ratio * np.ravel(on.offsets(first))
        else:
            self.level = on.ratio * (V - baseline) + factor * delta
        self.slope, self.ratio, self.pair = factor * chain.reward_std, on.ratio, chain.pair
        self.noisy, self.shift, K = walker.noisy, shift, len(chain.state)
        self.cost, self.width = 1 / 2, max(4 * K, scores.size)

        probability = chain.start[chain.state] * chain.probability
        self.few = K <= _FEW_BRANCHES
        self.table = edges(probability) if self.few else np.zeros((K + 1, 5), np.uint32)
        if not self.few:
            self.table[K, walk.COUNT] = K
            walk.fill_aliases(self.table, probability, np.array([0, K]))

    def sample(
        self, seed: int, key: int, draws: int, groups: int, stop: Bools
    ) -> tuple[Groups, int]:
        groups = min(groups, draws)
        sizes, sums = (draws + np.arange(groups)) // groups, np.zeros((groups, len(self.pair), 3))
        tally = one_step.tally_few if self.few else one_step.tally_many
        tally(self.table, seeded(seed, key), blank_tape(_SEGMENT, 0), self.noisy, sizes, sums)
        count, z, zz = np.moveaxis(sums, -1, 0)
        w = self.level * count + self.slope * z
        ww = self.level * (w + self.slope * z) + self.slope**2 * zz
        if self.scores is None:
            return Groups(sizes, w.sum(1, keepdims=True), ww.sum(1, keepdims=True)), draws
        g, gg = self._project(w, 1), self._project(ww, 2)
        if len(b := self.excess):
            g -= b * self._project(self.ratio * count, 1)
            gg += b * (
                b * self._project(self.ratio**2 * count, 2) - 2 * self._project(self.ratio * w, 2)
            )
        return Groups(sizes, g, gg), draws

    def _project(self, x: Floats, power: int) -> Floats:
        """``[G, D]``: the sum over the branches of ``x[G, K]`` times a power of the score."""
        assert self.scores is not None
        by_pair = sum_by(self.pair, x, self.scores.pi.size).reshape(-1, *self.scores.pi.shape)
        return (self.scores.sum if power == 1 else self.scores.sum_squares)(by_pair).reshape(
            len(x), -1
        )

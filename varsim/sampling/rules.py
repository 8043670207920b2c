"""Pack a ``Recursion`` for the kernels."""

import numpy as np

from varsim.common.arrays import Floats, aligned
from varsim.estimators.branches import Branches
from varsim.estimators.forms import Recursion
from varsim.kernels.rule import CARRY, CAUSAL, GAIN, LAST_VALUE, RATIO, REWARD, VALUE, WHOLE, Rule
from varsim.kernels.vectors import WIDTH
from varsim.sampling.walker import Walker


def baselines(form: Recursion, shift: float) -> tuple[float, Floats]:
    """The number taken off B_0, and what each component takes off beyond it."""
    if form.whole is None or np.ndim(form.whole) == 0:
        return shift if form.whole is None else float(form.whole), np.zeros(0)
    each = np.ravel(form.whole)
    level = float(each[np.abs(each).argmax()])  # never the 0 of a component that is not visited
    return level, each - level


def pack(form: Recursion, walker: Walker, baseline: float) -> Rule:
    chain, on = form.chain, Branches(form)
    (S, A), K = chain.shape, len(chain.state)
    kind = VALUE if form.estimand == "J" else CAUSAL if form.whole is None else WHOLE

    table = aligned(8 * max(K, WIDTH)).reshape(8, -1)
    factors = on.gain, on.trace, on.td, on.carry, on.ratio
    for i, entries in enumerate(
        [*factors, chain.reward, chain.reward_std, on.bootstrap[chain.successor]]
    ):
        table[i, :K] = entries
    if kind != CAUSAL:
        table[GAIN], table[CARRY] = 0, 1
    offset = form.offset if kind == CAUSAL else None
    offsets = np.zeros((1 if offset is None else len(offset), max(S * A, WIDTH)))
    if offset is not None:
        offsets[:, : S * A] = offset.reshape(-1, S * A)
    alike = (table[: RATIO + 1, :K] == table[: RATIO + 1, :1]).all()
    plain = bool(alike and offset is None and on.td[0] == 0 and on.ratio[0] == 1)

    critic = on.critic
    if plain and kind == CAUSAL and len(critic) == 1:  # TD errors as rewards spare a look-up a step
        later = critic[0, chain.successor]
        table[REWARD, :K] += chain.gamma * later - critic[0, chain.state]
        table[LAST_VALUE, :K] -= later
        critic = np.zeros_like(critic)
    varying = (table[:, :K] != table[:, :1]).any(1)
    return Rule(
        kind=kind,
        horizon=walker.horizon,
        gamma=float(chain.gamma),
        baseline=float(baseline),
        plain=plain,
        noisy=walker.noisy,
        reweighted=bool(varying[CARRY] or (table[RATIO, :K] != 1).any()),
        varying=int(np.packbits(varying, bitorder="little")[0]),
        has_critic=bool(critic.any()),
        has_offset=offset is not None,
        table=table,
        states=chain.state.astype(np.uint32),
        pairs=chain.pair.astype(np.uint32),
        critic=critic,
        offset=offsets,
    )


def powers(rule: Rule, steps: int) -> Floats:
    """carry^t, which weighs step t unless the rule is reweighted."""
    found = (1.0 if rule.reweighted else rule.table[CARRY, 0]) ** np.arange(steps)
    return np.where(np.abs(found) < 1e-300, 0, found)  # subnormal numbers are slow

"""One gradient estimate for each run of a stack, from any estimator."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from varsim.common.arrays import Floats, Ints
from varsim.estimators.evaluation import unroll, weighted_scores
from varsim.estimators.forms import Estimator, Form, PathRule, sampled_chain
from varsim.estimators.paths import Paths
from varsim.learning.stack import Stack, versions
from varsim.policies import Scores, Softmax
from varsim.problems import MDP


class Update:
    """An estimator lowered at the runs' present parameters."""

    def __init__(self, stack: Stack, estimator: Estimator, theta: Floats) -> None:
        self.stack, self.policy = stack, stack.policy(theta, estimator)
        self.form: Form = estimator.lower(stack.mdp, self.policy)
        self.advance = getattr(estimator, "advance", None)

    def draw(self, runs: Ints, batch: int, rng: np.random.Generator) -> Paths:
        """``batch`` draws for each of ``runs``; one long draw if the estimator has a memory."""
        from varsim.sampling.paths import draw_paths

        form = self.form
        size, sharing = form.size, form.sharing
        if self.advance:
            size, sharing, batch = batch * form.cost, 1, 1
        owners = np.repeat(runs, batch * size // sharing)
        starts = np.repeat(self.stack.first_states(owners, rng), sharing).reshape(-1, size)
        return draw_paths(sampled_chain(form), starts, int(rng.integers(2**63)))

    def estimate(self, paths: Paths, batch: int, memory: Any = None) -> tuple[Floats, Any]:
        """Each run's mean estimate, ``[run, *parameters]``, and what the estimator remembers."""
        form = self.form
        if self.advance:
            weights, memory = self.advance(paths, memory)
            return self._by_run(paths, weights) / paths.shape[1], memory
        if isinstance(form, PathRule):
            return self._by_run(paths, form.weights(paths)) / batch, None
        W, B, weights = unroll(form, paths)
        if form.whole is None:
            return self._by_run(paths, W * weights) / batch, None
        whole, runs = np.asarray(form.whole), self.stack.runs
        if whole.size in (1, runs):  # a number for each run
            owner = form.chain.state[paths.branches[..., :1]] // self.stack.start.shape[1]
            return self._by_run(paths, W * (B - np.resize(whole, runs)[owner])) / batch, None
        total = self._by_run(paths, W * B)
        return (total - whole.reshape(total.shape) * self._by_run(paths, W)) / batch, None

    def _by_run(self, paths: Paths, weights: Floats) -> Floats:
        """The runs have states of their own, so all their episodes can be added up as one draw."""

        def as_one(x: Any) -> Any:
            return x.reshape(1, -1, *x.shape[2:])

        weights = np.broadcast_to(weights, (*paths.shape[:2], *weights.shape[2:]))
        merged = Paths(paths.chain, as_one(paths.branches), as_one(paths.rewards))
        scores = Scores(self.policy.probabilities(self.stack.mdp.available), None)
        return self.stack.to_parameters(weighted_scores(scores, merged, as_one(weights)))


def faithful_version(problems: Sequence[MDP], policy: Softmax, estimator: Estimator) -> int | None:
    """Which of its ``versions`` gives runs side by side the estimates that they would get alone.

    None does if the estimator looks at the whole problem.
    """
    rng = np.random.default_rng(0)
    reach = 1 if policy.features is None else abs(policy.features).sum(2).max() or 1
    shape = len(problems), *policy.parameters.shape
    theta = policy.parameters + rng.normal(0, 0.1 / reach, shape)
    alone = [
        Update(Stack([problem], policy.features), estimator, own[None])
        for problem, own in zip(problems, theta, strict=True)
    ]
    for number, version in enumerate(versions(estimator, len(problems))):
        with suppress(Exception):  # whatever it is, the runs alone have not raised it
            if _agree(Update(Stack(problems, policy.features), version, theta), alone, rng):
                return number
    return None


def _agree(together: Update, alone: list[Update], rng: np.random.Generator) -> bool:
    """On the same paths."""
    chain, batch = together.form.chain, 4
    shared = np.concatenate([update.form.chain.probability for update in alone])
    if not np.allclose(shared, chain.probability, 1e-9, 0):
        return False
    paths = together.draw(np.arange(len(alone)), batch, rng)
    rewards = paths.rewards + paths.alive * rng.normal(size=paths.rewards.shape)  # none is 0
    found, _ = together.estimate(Paths(chain, paths.branches, rewards), batch)
    offset = 0
    for run, update in enumerate(alone):
        own = np.split(np.arange(len(rewards)), len(alone))[run]
        branches = np.where(paths.alive[own], paths.branches[own] - offset, -1)
        (wanted,), _ = update.estimate(Paths(update.form.chain, branches, rewards[own]), batch)
        if not abs(found[run] - wanted).max() <= 1e-8 * abs(wanted).max():
            return False
        offset += len(update.form.chain.state)
    return True

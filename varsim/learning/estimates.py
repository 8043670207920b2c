"""One gradient estimate for each run of a stack, from any estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from varsim.common.arrays import Floats, Ints, sum_by
from varsim.estimators import along_paths
from varsim.estimators.forms import Estimator, Form, PathRule, Paths, PerPair, Recursion
from varsim.learning.stack import Stack
from varsim.policies import Scores, Softmax
from varsim.problems import MDP


class Update:
    """An estimator lowered at the runs' present parameters."""

    def __init__(self, stack: Stack, estimator: Estimator, theta: Floats) -> None:
        self.stack, self.policy = stack, stack.policy(theta)
        self.form: Form = estimator.lower(stack.mdp, self.policy)
        self.advance = getattr(estimator, "advance", None)
        if self.form.estimand != "gradient":
            raise ValueError(f"estimator {estimator!r} estimates J, but training needs a gradient")

    def draw(self, runs: Ints, batch: int, rng: np.random.Generator) -> Paths:
        """``batch`` draws for each of ``runs``; one long draw if the estimator has a memory."""
        from varsim.sampling.paths import draw_paths

        form, size, sharing = self.form, 1, 1
        if self.advance:
            size, batch = batch * form.cost, 1
        elif isinstance(form, PathRule):
            size, sharing = form.size, form.size // form.groups if form.shared_start else 1
        owners = np.repeat(runs, batch * size // sharing)
        starts = np.repeat(self.stack.first_states(owners, rng), sharing).reshape(-1, size)
        return draw_paths(form.chain, starts, int(rng.integers(2**63)))

    def estimate(self, paths: Paths, batch: int, memory: Any = None) -> tuple[Floats, Any]:
        """Each run's mean estimate, ``[run, *parameters]``, and what the estimator remembers."""
        form = self.form
        if self.advance:
            weights, memory = self.advance(paths, memory)
            return self._scores(paths, weights) / paths.shape[1], memory
        if isinstance(form, PathRule):
            return self._scores(paths, form.weights(paths)) / batch, None
        W, B, weights = _unroll(form, paths)
        if form.whole is None:
            return self._scores(paths, W * weights) / batch, None
        whole, runs = np.asarray(form.whole), self.stack.runs
        if whole.size in (1, runs):  # a number for each run
            owner = form.chain.state[paths.branches[..., :1]] // self.stack.start.shape[1]
            return self._scores(paths, W * (B - np.resize(whole, runs)[owner])) / batch, None
        total = self._scores(paths, W * B)
        return (total - whole.reshape(total.shape) * self._scores(paths, W)) / batch, None

    def _scores(self, paths: Paths, weights: Floats) -> Floats:
        """The sum of weight * psi, for weights in any shape that a ``PathRule`` may give."""
        chain, alive = paths.chain, paths.alive
        (S, A), taken = chain.shape, paths.branches[alive]
        if np.ndim(weights) == 4:
            pairs: Ints = chain.state[taken, None] * A + np.arange(A)
            weights = np.broadcast_to(weights, (*alive.shape, A))
        else:
            pairs, weights = chain.pair[taken], np.broadcast_to(weights, alive.shape)
        by_pair = sum_by(pairs.ravel(), weights[alive].ravel(), S * A).reshape(S, A)
        pi = self.policy.probabilities(self.stack.mdp.available)
        return self.stack.to_parameters(Scores(pi, None).sum(by_pair))


def stacks_faithfully(problems: Sequence[MDP], policy: Softmax, estimator: Estimator) -> bool:
    """Whether runs side by side get the estimates that they would get alone, on the same paths.

    They do not if the estimator looks at the whole problem, or holds arrays of its shape.
    """
    rng, batch = np.random.default_rng(0), 4
    reach = 1 if policy.features is None else abs(policy.features).sum(2).max() or 1
    theta = policy.parameters + rng.normal(
        0, 0.1 / reach, (len(problems), *policy.parameters.shape)
    )
    alone = [
        Update(Stack([problem], policy.features), estimator, own[None])
        for problem, own in zip(problems, theta, strict=True)
    ]
    try:
        together = Update(Stack(problems, policy.features), estimator, theta)
        chain, paths = together.form.chain, together.draw(np.arange(len(problems)), batch, rng)
        rewards = paths.rewards + paths.alive * rng.normal(size=paths.rewards.shape)  # none is 0
        found, _ = together.estimate(Paths(chain, paths.branches, rewards), batch)
    except Exception:  # whatever it is, the runs alone have not raised it
        return False
    shared = np.concatenate([update.form.chain.probability for update in alone])
    if shared.shape != chain.probability.shape or not np.allclose(
        shared, chain.probability, 1e-9, 0
    ):
        return False
    offset = 0
    for run, update in enumerate(alone):
        own = np.split(np.arange(len(rewards)), len(alone))[run]
        branches = np.where(paths.alive[own], paths.branches[own] - offset, -1)
        (wanted,), _ = update.estimate(Paths(update.form.chain, branches, rewards[own]), batch)
        if not abs(found[run] - wanted).max() <= 1e-8 * abs(wanted).max():
            return False
        offset += len(update.form.chain.state)
    return True


def _unroll(form: Recursion, paths: Paths) -> tuple[Floats, Floats, Floats]:
    """A recursion's W and B_0, each ``[draw, member, 1]``, and each step's weight in G_0."""

    def along(coefficient: PerPair, padding: float = 0.0) -> Any:
        return paths.at_pairs(coefficient, padding) if np.ndim(coefficient) else coefficient  # type: ignore[arg-type]

    critic = np.zeros((1, form.chain.shape[0])) if form.critic is None else form.critic
    gamma, trace = form.chain.gamma, along(form.trace)
    delta = along_paths.td_errors(paths, critic, form.bootstrap)
    surplus = along_paths.to_go((trace + along(form.td)) * delta, gamma * trace)  # B_t - V_t
    delta[..., :-1] += gamma * surplus[..., 1:]  # now q_t - V_t
    weights = along(form.gain) * delta
    if form.offset is not None:
        weights += along_paths.at_pairs(paths, form.offset)
    weights[..., 1:] *= np.cumprod(np.broadcast_to(along(form.carry), delta.shape)[..., :-1], -1)
    W = np.where(paths.alive, along(form.ratio), 1.0).prod(-1, keepdims=True)
    return W, surplus[..., :1] + critic[0, form.chain.state[paths.branches[..., :1]]], weights

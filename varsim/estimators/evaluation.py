"""The estimates that either form gives on stored episodes, in NumPy."""

from typing import Any

import numpy as np

from varsim.common.arrays import Floats, sum_by
from varsim.estimators import along_paths
from varsim.estimators.forms import Form, PathRule, PerPair, Recursion
from varsim.estimators.paths import Paths
from varsim.policies import Scores


def estimates(form: Form, scores: Scores, paths: Paths) -> Floats:
    """``[draw, *parameters]``, or ``[draw]`` for J: the sum over each draw's members."""
    if isinstance(form, PathRule):
        weights = form.weights(paths)
        return weights if form.estimand == "J" else weighted_scores(scores, paths, weights)
    W, B, weights = unroll(form, paths)
    if form.estimand == "J":
        return (W * B).sum((1, 2))
    if form.whole is None:
        return weighted_scores(scores, paths, W * weights)
    level = np.ravel(form.whole)[np.abs(form.whole).argmax()]  # so that a large mean cancels first
    beyond = (form.whole - level) * weighted_scores(scores, paths, W) if np.ndim(form.whole) else 0
    return weighted_scores(scores, paths, W * (B - level)) - beyond


def weighted_scores(scores: Scores, paths: Paths, weights: Floats) -> Floats:
    """Each draw's sum of weight * psi, for weights in any shape that a ``PathRule`` may give."""
    (S, A), draws = scores.pi.shape, len(weights)
    alive, pairs = paths.alive, paths.chain.pair.take(paths.branches)
    if weights.ndim == 4:
        alive, pairs = alive[..., None], (pairs - pairs % A)[..., None] + np.arange(A)
    bins = pairs.reshape(draws, -1) + S * A * np.arange(draws)[:, None]
    totals = sum_by(bins.ravel(), np.where(alive, weights, 0).ravel(), draws * S * A)
    return scores.sum(totals.reshape(draws, S, A))


def unroll(form: Recursion, paths: Paths) -> tuple[Floats, Floats, Floats]:
    """A recursion's W and B_0, each ``[draw, member, 1]``, and each step's weight in G_0."""

    def along(coefficient: PerPair) -> Any:
        table = np.asarray(coefficient, float)
        return along_paths.at_pairs(paths, table.reshape(-1, *shape)) if table.ndim else table

    shape, gamma = form.chain.shape, form.chain.gamma
    critic, trace = (
        np.zeros((1, shape[0])) if form.critic is None else form.critic,
        along(form.trace),
    )
    delta = along_paths.td_errors(paths, critic, form.bootstrap)
    if form.reward_shift is not None:
        delta += along(form.reward_shift)
    surplus = along_paths.to_go((trace + along(form.td)) * delta, gamma * trace)  # B_t - V_t
    delta[..., :-1] += gamma * surplus[..., 1:]  # now q_t - V_t
    weights = along(form.gain) * delta
    if form.offset is not None:
        weights += along(form.offset)
    weights[..., 1:] *= np.cumprod(np.broadcast_to(along(form.carry), delta.shape)[..., :-1], -1)
    W = np.where(paths.alive, along(form.ratio), 1.0).prod(-1, keepdims=True)
    return W, surplus[..., :1] + critic[0, paths.states[..., :1]], weights

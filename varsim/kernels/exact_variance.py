"""One block of components through the variance's recursion, which solving/variance.py derives.

There, W is the product of ratios, Y the centred return, P the sum of the scores and G the estimate.
"""

from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Floats, Ints
from varsim.kernels.exact_pairs import BranchArrays, ScoreBlock, copy, row_after
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.vectors import WIDTH, Vector, add, load, splat, store

ACTIONS, TRANSITIONS, NOISE = 1, 2, 4  # a part of the variance is a sum of these events

# A state's rows of x: the means of G and of P, and then these covariances for each part. Without
# ratios only G's mean is held, and YG, and for a whole return YP.
YG, YP, WG, WP = range(4)


class Coefficients(NamedTuple):
    """One step's, for a range of steps. Those over branches include the branch's ratio."""

    whole: bool
    general: bool  # whether W is random, or P has a mean
    ratio: Floats  # [K]
    decay: Floats
    carry: Floats
    slope: Floats
    innovation: Floats  # [steps, K]
    weight: Floats
    return_noise: Floats  # [steps or 1, K]
    weight_noise: Floats
    means: Floats  # [W or Y, steps or 1, S + 1], a step later
    past: Floats  # [baseline, alpha or beta or spread, steps, S + 1]
    events: Ints  # [part]
    changes: Floats  # [part, Y or W, steps, K], in their means
    covariances: Floats  # [part, YY or WY or WW, steps, S + 1], a step later


@inlined
def _outcome(
    edges: BranchArrays, block: ScoreBlock, c: Coefficients, old: Floats, t: int, own: int, k: int
) -> tuple[Vector, Vector]:
    """The means of G and P, given branch k. ``own`` is negative where the scores are 0."""
    there = np.intp(row_after(edges, block, k)) * old.shape[1] * WIDTH
    G, P = c.carry[k] * load(old, there), splat(0, np.float64)
    if c.general and c.whole:
        later = load(old, there + WIDTH)
        G, P = G + c.innovation[t, k] * later, c.ratio[k] * later
    if own >= 0:
        psi, W, Y = _own(edges, block, c, t, own, k)
        G += (c.weight[t, k] * W + c.slope[k] * Y) * psi
        P += (c.ratio[k] * W * c.whole) * psi
    return G, P


@inlined
def _own(
    edges: BranchArrays, block: ScoreBlock, c: Coefficients, t: int, own: int, k: int
) -> tuple[Vector, float, float]:
    """A branch's score, and the means of W and Y after it."""
    row, s = min(t, c.means.shape[1] - 1), edges.successor[k]
    psi = load(block.psi, (own * block.psi.shape[1] + edges.action[k]) * WIDTH)
    return psi, c.means[0, row, s], c.means[1, row, s]


@inlined
def _given_action(
    edges: BranchArrays,
    block: ScoreBlock,
    c: Coefficients,
    old: Floats,
    t: int,
    own: int,
    k: int,
    end: int,
) -> tuple[Vector, Vector]:
    """The means of G and P, given the action whose first branch is k."""
    G, P = _outcome(edges, block, c, old, t, own, k)
    action, mass = edges.action[k], edges.probability[k]
    for other in range(k + 1, end):
        if edges.action[other] != action:
            break
        mass += edges.probability[other]
        share = edges.probability[other] / mass
        g, p = _outcome(edges, block, c, old, t, own, other)
        G, P = G + share * (g - G), P + share * (p - P)
    return G, P


@stage
def _plain_states(
    edges: BranchArrays,
    block: ScoreBlock,
    c: Coefficients,
    old: Floats,
    new: Floats,
    t: int,
    sums: Floats,
) -> None:
    """Most of the work: ``_state``, where there are no ratios and the state has no score.

    Changes are taken from the likeliest branch, which is near enough the mean, in one pass. The
    first part has the actions in it; there may be one more for transitions, and one for noise.
    """
    stride, zero = np.uintp(old.shape[1] * WIDTH), splat(0, np.float64)
    split, noisy = len(c.events) > 1 and c.events[1] == TRANSITIONS, c.events[-1] == NOISE
    gap = (1 + c.whole) * WIDTH  # from one part's rows to the next one's
    second, last = WIDTH + gap, WIDTH + gap * (len(c.events) - 1)
    alpha, innovation, total, within = c.past[0, 0, t], c.innovation[t], zero, zero
    dY, outcome_dY = c.changes[0, 0, t], c.changes[np.intp(split), 0, t]
    for i in range(len(block.states)):
        s = np.uintp(block.states[i])
        if alpha[s] == 0 or block.own <= i < block.own + len(block.psi):
            continue
        k = np.uintp(edges.likeliest[s])
        base = c.carry[k] * load(old, row_after(edges, block, k) * stride)
        mean = squares = yg = yp = action = between = outcome_yg = noise_yg = zero
        for k in range(np.uintp(edges.first[s]), np.uintp(edges.first[s + np.uintp(1)])):
            there, p = np.intp(row_after(edges, block, k) * stride), edges.probability[k]
            change = c.carry[k] * load(old, there) - base
            share, decay = p * change, p * c.decay[k]
            onward, squares = decay * c.carry[k], squares + share * change
            term = dY[k] * share + onward * load(old, there + WIDTH)
            if c.whole:
                later = decay * load(old, there + 2 * WIDTH)
                term, yp = term + innovation[k] * later, yp + later
            yg += term
            if noisy:
                noise_yg += onward * load(old, there + last)
            if not split:
                mean += share
                continue
            action += share
            outcome_yg += outcome_dY[k] * share + onward * load(old, there + second)
            if edges.closing[k]:
                between += (action * edges.closing[k]) * action
                mean, action = mean + action, zero
        here, weight = i * np.intp(stride), alpha[s] * alpha[s]
        store(new, here, base + mean)
        store(new, here + WIDTH, yg)
        if c.whole:
            store(new, here + 2 * WIDTH, yp)
        if noisy:
            store(new, here + last, noise_yg)
        if split:
            store(new, here + second, outcome_yg)
            within, squares = within + weight * (squares - between), between
        total += weight * (squares - mean * mean)
    for baseline in range(len(sums)):
        add(sums[baseline], 0, total)
        if split:
            add(sums[baseline], 2 * WIDTH, within)


@stage
def _state(
    edges: BranchArrays,
    block: ScoreBlock,
    c: Coefficients,
    old: Floats,
    new: Floats,
    t: int,
    i: int,
    own: int,
    past: Floats,
    sums: Floats,
) -> None:
    """Fill one state's rows of ``new``, and add what its step gives to the variance."""
    s, stride, zero = block.states[i], old.shape[1] * WIDTH, splat(0, np.float64)
    begin, end = edges.first[s], edges.first[s + 1]
    alpha, beta, spread = past[0, t, s], past[1, t, s], past[2, t, s]
    G = P = zero
    for k in range(begin, end):
        g, p = _outcome(edges, block, c, old, t, own, k)
        G, P = G + edges.probability[k] * g, P + edges.probability[k] * p
    store(new, i * stride, G)
    if c.general:
        store(new, i * stride + WIDTH, P)
    else:
        P = zero
    for part, events in enumerate(c.events):
        rows = (2 + 4 * part if c.general else 1 + (1 + c.whole) * part) * WIDTH
        squares = cross = yg = yp = wg = wp = action_G = action_P = zero
        for k in range(begin, end):
            p, ratio, innovation = edges.probability[k], c.ratio[k], c.innovation[t, k]
            there = np.intp(row_after(edges, block, k)) * stride

            # What this step's events change in the means.
            if events != NOISE:
                if events in (ACTIONS, TRANSITIONS) and (
                    k == begin or edges.action[k] != edges.action[k - 1]
                ):
                    action_G, action_P = _given_action(edges, block, c, old, t, own, k, end)
                dG, dP = action_G, action_P
                if events & TRANSITIONS:
                    dG, dP = _outcome(edges, block, c, old, t, own, k)
                dG -= G if events & ACTIONS else action_G
                change, dY = alpha * dG, p * c.changes[part, 0, t, k]
                yg += dY * dG
                if c.whole:
                    dP -= P if events & ACTIONS else action_P
                    change, yp = change + beta * dP, yp + dY * dP
                    squares += (p * spread) * dP * dP
                squares += p * change * change
                if c.general:
                    dW = p * c.changes[part, 1, t, k]
                    wg, wp = wg + dW * dG, wp + dW * dP

            # The covariances of the next step's Y and W with this step's G and P.
            y_g, y_p, w_g, w_p = c.carry[k] * load(old, there + rows + YG * WIDTH), zero, zero, zero
            if c.whole:
                later = load(old, there + rows + YP * WIDTH)
                y_g, y_p = y_g + innovation * later, ratio * later
            later = load(old, there + rows + WP * WIDTH) if c.general else zero
            if c.general:
                w_g = c.carry[k] * load(old, there + rows + WG * WIDTH) + innovation * later
                w_p = ratio * later
            psi, W, WW = zero, c.means[0, min(t, c.means.shape[1] - 1), edges.successor[k]], 0.0
            if own >= 0:
                psi, weight, slope = _own(edges, block, c, t, own, k)[0], c.weight[t, k], c.slope[k]
                YY, WY = c.covariances[part, 0, t, edges.successor[k]], 0.0
                if c.general:
                    WY = c.covariances[part, 1, t, edges.successor[k]]
                    WW = c.covariances[part, 2, t, edges.successor[k]]
                lone = ratio * c.whole  # the score's factor in P
                of_W, of_Y = alpha * weight + beta * lone, alpha * slope
                own_variance = of_W * of_W * WW + of_Y * of_Y * YY + spread * lone * lone * WW
                squares += (p * own_variance) * psi * psi
                shared = of_W * (alpha * w_g + beta * w_p) + of_Y * (alpha * y_g + beta * y_p)
                cross += (2 * p) * psi * (shared + spread * lone * w_p + of_W * of_Y * WY * psi)
                y_g, y_p = y_g + (weight * WY + slope * YY) * psi, y_p + (lone * WY) * psi
                w_g, w_p = w_g + (weight * WW + slope * WY) * psi, w_p + (lone * WW) * psi
            yg += (p * c.decay[k]) * y_g
            if c.whole:
                yp += (p * c.decay[k]) * y_p
            if c.general:
                yg, yp = yg + (p * innovation) * w_g, yp + (p * innovation) * w_p
                wg, wp = wg + (p * ratio) * w_g, wp + (p * ratio) * w_p

            # The reward's noise multiplies the next W in Y, and psi W + P in G.
            noise = c.weight_noise[min(t, len(c.weight_noise) - 1), k]
            if noise != 0 and (own >= 0 or c.general):
                mean = zero
                if events & NOISE:
                    mean = W * psi + (load(old, there + WIDTH) if c.general else zero)
                both = p * noise * c.return_noise[min(t, len(c.return_noise) - 1), k]
                yg += both * (W * mean + WW * psi + later)
                squares += (p * (alpha * noise) ** 2) * (mean * mean + WW * psi * psi)
                cross += (2 * p * (alpha * noise) ** 2) * psi * later

        store(new, i * stride + rows + YG * WIDTH, yg)
        if c.whole or c.general:
            store(new, i * stride + rows + YP * WIDTH, yp)
        if c.general:
            store(new, i * stride + rows + WG * WIDTH, wg)
            store(new, i * stride + rows + WP * WIDTH, wp)
        add(sums, 2 * part * WIDTH, squares)
        add(sums, (2 * part + 1) * WIDTH, cross)


@kernel
def step_back(
    edges: BranchArrays,
    block: ScoreBlock,
    c: Coefficients,
    x: Floats,  # [states + 1, rows, WIDTH], carried from one call to the next
    spare: Floats,  # zeros of the same shape
    sums: Floats,  # [baseline, part, squares or cross terms, WIDTH], added to
) -> None:
    """Take x back through the steps of ``c``."""
    steps, plain = len(c.weight), not c.general
    old, new = x, spare
    for t in range(steps - 1, -1, -1):
        if plain:
            _plain_states(edges, block, c, old, new, t, sums)
        first, last = block.own, block.own + len(block.psi)
        for i in range(first if plain else 0, last if plain else len(block.states)):
            own, s = i - first if i < last else -1, block.states[i]
            for baseline in range(len(sums)):
                past = c.past[baseline]
                if past[0, t, s] != 0 or past[2, t, s] != 0:  # or no episode is here at this step
                    _state(edges, block, c, old, new, t, i, own, past, sums[baseline])
        old, new = new, old
    if steps % 2:
        copy(old, x)

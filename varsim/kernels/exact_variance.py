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
YG, YP, WG, WP = range(0, 4 * WIDTH, WIDTH)

Past = tuple[float, float, float]  # alpha, beta and spread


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
def _first_row(c: Coefficients, part: int) -> int:
    """Where a part's covariances begin among a state's cells."""
    return (2 + 4 * part if c.general else 1 + (1 + c.whole) * part) * WIDTH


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
    first part has the actions in it. Each loop has few sums, to keep them in registers.
    """
    stride, zero = np.uintp(old.shape[1] * WIDTH), splat(0, np.float64)
    alpha, innovation, dY = c.past[0, 0, t], c.innovation[t], c.changes[0, 0, t]
    split, noisy = len(c.events) > 1 and c.events[1] == TRANSITIONS, c.events[-1] == NOISE
    second, last, outcome_dY = (
        _first_row(c, 1),
        _first_row(c, len(c.events) - 1),
        c.changes[np.intp(split), 0, t],
    )
    for i in range(len(block.states)):
        s, here = np.uintp(block.states[i]), i * np.intp(stride)
        if alpha[s] == 0 or block.own <= i < block.own + len(block.psi):
            continue
        branches = range(np.uintp(edges.first[s]), np.uintp(edges.first[s + np.uintp(1)]))
        likeliest, weight = edges.likeliest[s], alpha[s] * alpha[s]
        base = c.carry[likeliest] * load(old, row_after(edges, block, likeliest) * stride)
        mean = squares = yg = zero
        for k in branches:
            there, p = np.intp(row_after(edges, block, k) * stride), edges.probability[k]
            change = c.carry[k] * load(old, there) - base
            share, onward = p * change, p * c.decay[k] * c.carry[k]
            mean, squares = mean + share, squares + share * change
            yg += dY[k] * share + onward * load(old, there + WIDTH)
        store(new, here, base + mean)
        add(sums, 0, weight * (squares - mean * mean))
        if c.whole:
            yp = zero
            for k in branches:
                there = np.intp(row_after(edges, block, k) * stride)
                later = (edges.probability[k] * c.decay[k]) * load(old, there + 2 * WIDTH)
                yg, yp = yg + innovation[k] * later, yp + later
            store(new, here + 2 * WIDTH, yp)
        store(new, here + WIDTH, yg)
        if len(c.events) == 1:
            continue

        action = yg = noise_yg = zero
        for k in branches:
            there, p = np.intp(row_after(edges, block, k) * stride), edges.probability[k]
            onward = p * c.decay[k] * c.carry[k]
            if noisy:
                noise_yg += onward * load(old, there + last)
            if split:
                share = p * (c.carry[k] * load(old, there) - base)
                action, yg = (
                    action + share,
                    yg + outcome_dY[k] * share + onward * load(old, there + second),
                )
                if edges.closing[k]:
                    squares, action = squares - (action * edges.closing[k]) * action, zero
        if noisy:
            store(new, here + last, noise_yg)
        if split:
            store(new, here + second, yg)
            add(sums, 0, -weight * squares)
            add(sums, 2 * WIDTH, weight * squares)


class _Branch(NamedTuple):
    """What all the parts need of one branch at one step."""

    k: int
    probability: float
    successor: int
    here: int  # the first cells of its state and of its successor in x
    there: int
    scored: bool  # whether psi is not 0
    psi: Vector


@inlined
def _add_changes(
    c: Coefficients, t: int, b: _Branch, part: int, row: int, dG: Vector, dP: Vector, new: Floats
) -> None:
    """The covariances of this step's own changes."""
    dY = b.probability * c.changes[part, 0, t, b.k]
    add(new, b.here + row + YG, dY * dG)
    if c.whole:
        add(new, b.here + row + YP, dY * dP)
    if c.general:
        dW = b.probability * c.changes[part, 1, t, b.k]
        add(new, b.here + row + WG, dW * dG)
        add(new, b.here + row + WP, dW * dP)


@inlined
def _add_later(
    c: Coefficients, t: int, b: _Branch, part: int, row: int, past: Past, old: Floats, new: Floats
) -> tuple[Vector, Vector]:
    """The covariances of later changes. Returns the score's squares and cross terms with them."""
    k, p, (alpha, beta, spread), zero = b.k, b.probability, past, splat(0, np.float64)
    ratio, carry, innovation = c.ratio[k], c.carry[k], c.innovation[t, k]

    # Of Y' and W' with this step's G and P: first without its score, and then with it.
    yg, yp, wg, wp = carry * load(old, b.there + row + YG), zero, zero, zero
    if c.whole:
        later = load(old, b.there + row + YP)
        yg, yp = yg + innovation * later, ratio * later
    if c.general:
        later = load(old, b.there + row + WP)
        wg, wp = carry * load(old, b.there + row + WG) + innovation * later, ratio * later
    squares = cross = zero
    if b.scored:
        slope, YY = c.slope[k], c.covariances[part, 0, t, b.successor]
        of_Y = alpha * slope  # the score's factors in alpha G + beta P: of Y', and below of W'
        squares, cross = of_Y * of_Y * YY * b.psi, (2 * of_Y) * (alpha * yg + beta * yp)
        yg += (slope * YY) * b.psi
        if c.general:
            WY, WW = c.covariances[part, 1, t, b.successor], c.covariances[part, 2, t, b.successor]
            weight, in_P = c.weight[t, k], ratio * c.whole
            of_W = alpha * weight + beta * in_P
            squares += ((of_W * of_W + spread * in_P * in_P) * WW) * b.psi
            cross += 2 * (
                of_W * (alpha * wg + beta * wp + (of_Y * WY) * b.psi) + spread * in_P * wp
            )
            yg, yp = yg + (weight * WY) * b.psi, yp + (in_P * WY) * b.psi
            wg, wp = wg + (weight * WW + slope * WY) * b.psi, wp + (in_P * WW) * b.psi

    add(new, b.here + row + YG, (p * c.decay[k]) * yg + (p * innovation) * wg)
    if c.whole:
        add(new, b.here + row + YP, (p * c.decay[k]) * yp + (p * innovation) * wp)
    if c.general:
        add(new, b.here + row + WG, (p * ratio) * wg)
        add(new, b.here + row + WP, (p * ratio) * wp)
    return squares * b.psi, cross * b.psi


@inlined
def _add_noise(
    c: Coefficients, t: int, b: _Branch, part: int, row: int, alpha: float, old: Floats, new: Floats
) -> tuple[Vector, Vector]:
    """The reward's noise multiplies W' in Y, and psi W' + P' in G. Returns as ``_add_later``."""
    when, WW, mean = min(t, len(c.weight_noise) - 1), 0.0, splat(0, np.float64)
    W, wp = c.means[0, min(t, c.means.shape[1] - 1), b.successor], mean
    if c.events[part] & NOISE:
        mean = W * b.psi + (load(old, b.there + WIDTH) if c.general else mean)
    if c.general:
        WW, wp = c.covariances[part, 2, t, b.successor], load(old, b.there + row + WP)
    in_G, in_Y = c.weight_noise[when, b.k], c.return_noise[min(t, len(c.return_noise) - 1), b.k]
    add(new, b.here + row + YG, (b.probability * in_G * in_Y) * (W * mean + WW * b.psi + wp))
    square = (alpha * in_G) ** 2
    return square * (mean * mean + WW * b.psi * b.psi), (2 * square) * b.psi * wp


@stage
def _state(
    edges: BranchArrays,
    block: ScoreBlock,
    c: Coefficients,
    old: Floats,
    new: Floats,
    t: int,
    i: int,
    past: Past,
    sums: Floats,
) -> None:
    """Fill one state's rows of ``new``, and add what its step gives to the variance."""
    s, stride, zero = block.states[i], old.shape[1] * WIDTH, splat(0, np.float64)
    own = i - block.own if i < block.own + len(block.psi) else -1
    (alpha, beta, spread), begin, end = past, edges.first[s], edges.first[s + 1]
    G = P = action_G = action_P = zero
    for k in range(begin, end):
        branch_G, branch_P = _outcome(edges, block, c, old, t, own, k)
        G, P = G + edges.probability[k] * branch_G, P + edges.probability[k] * branch_P
    for cell in range(i * stride, (i + 1) * stride, WIDTH):
        store(new, cell, zero)
    P = P if c.general else zero
    store(new, i * stride, G)
    store(new, i * stride + WIDTH, P)

    for k in range(begin, end):
        p, there = edges.probability[k], np.intp(row_after(edges, block, k)) * stride
        psi = _own(edges, block, c, t, own, k)[0] if own >= 0 else zero
        b = _Branch(k, p, edges.successor[k], i * stride, there, own >= 0, psi)
        branch_G, branch_P = _outcome(edges, block, c, old, t, own, k)
        if len(c.events) > 1 and (k == begin or edges.closing[k - 1]):
            action_G, action_P = _given_action(edges, block, c, old, t, own, k, end)
        noisy = c.weight_noise[min(t, len(c.weight_noise) - 1), k] != 0
        for part in range(len(c.events)):
            events, row = c.events[part], _first_row(c, part)
            squares, cross = _add_later(c, t, b, part, row, past, old, new)
            if events != NOISE:
                dG, dP = (branch_G, branch_P) if events & TRANSITIONS else (action_G, action_P)
                dG, dP = (dG - G, dP - P) if events & ACTIONS else (dG - action_G, dP - action_P)
                _add_changes(c, t, b, part, row, dG, dP, new)
                change = alpha * dG + beta * dP
                squares += change * change + spread * dP * dP
            if noisy and (c.general or events & NOISE):
                more, shared = _add_noise(c, t, b, part, row, alpha, old, new)
                squares, cross = squares + more, cross + shared
            add(sums, 2 * part * WIDTH, p * squares)
            add(sums, (2 * part + 1) * WIDTH, p * cross)


@kernel
def step_back(
    edges: BranchArrays,
    block: ScoreBlock,
    c: Coefficients,
    x: Floats,  # [states + 1, rows, WIDTH], carried from one call to the next
    spare: Floats,  # zeros of the same shape
    sums: Floats,  # [each baseline and last all of them, part, squares or cross terms, WIDTH]
) -> None:
    """Take x back through the steps of ``c``."""
    steps, plain = len(c.weight), not c.general
    old, new = x, spare
    for t in range(steps - 1, -1, -1):
        if plain:
            _plain_states(edges, block, c, old, new, t, sums[-1])
        first, last = block.own, block.own + len(block.psi)
        for i in range(first if plain else 0, last if plain else len(block.states)):
            for baseline in range(len(c.past)):
                tables, s = c.past[baseline], block.states[i]
                past = tables[0, t, s], tables[1, t, s], tables[2, t, s]
                if past[0] != 0 or past[2] != 0:  # or no episode is here at this step
                    _state(edges, block, c, old, new, t, i, past, sums[baseline])
        old, new = new, old
    if steps % 2:
        copy(old, x)

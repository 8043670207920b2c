"""REINFORCE on CartPole-v1, in float32, with a cart and its networks in every lane.

A network maps the four observations to one number: the logit of pushing right, or a value. Its
weights are an array ``[parameter, lane]``. A linear one has 4 weights and a bias. One with a hidden
layer has, for each ReLU unit, 4 weights, a bias and an outgoing weight, and then the output's bias.
"""

import math

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from varsim.common.arrays import Ints
from varsim.kernels.jit import inlined, kernel
from varsim.kernels.random import Generators, State, draw, resume, suspend
from varsim.kernels.vectors import (
    WIDTH,
    Vector,
    add,
    convert,
    count,
    lane_numbers,
    load,
    splat,
    sqrt,
    store,
    view,
    where,
)

Lanes = NDArray[np.float32]  # the last axis is the lane
Cart = tuple[Vector, Vector, Vector, Vector]  # position, velocity, angle, spin

TIME_LIMIT = 500
MAX_POSITION, MAX_ANGLE = 2.4, math.radians(12)
GRAVITY, FORCE, TICK = 9.8, 10.0, 0.02
MASS, POLE_MASS, HALF_LENGTH = 1.1, 0.1, 0.5

LINEAR, UNIT = 5, 6  # parameters of a linear network, and of a hidden unit
SLOW, FAST, EPSILON = 0.999, 0.9, 1e-8  # Adam, with PyTorch's defaults

# The rows of a rollout, [row, step, lane], after the four of the observation.
SURPRISE = 4  # action - P(right): the score with respect to the logit
CREDIT = 5  # the surprise, times gamma^t or over the episode's length
RETURN = 6  # G_t
ERROR = 7  # G_t - b(s_t)
SIGNAL = 8  # what is propagated back
ACTION = 9
ROLLOUT_SHAPE = (10, TIME_LIMIT, WIDTH)

# `linear_gradients` steps several vectors of carts in turn, to hide their latency. Each has these
# rows after the observation's: the bias's input, 5 of summed scores, 5 of the gradient, and so on.
STREAMS = 4
_ONE, _TRACE, _SUM, _LENGTH, _WEIGHT, _NUMBER = 4, 5, 10, 15, 16, 17
WORK_SHAPE = (STREAMS, 18, WIDTH)


# The environment


@inlined
def _uniform(words: Vector) -> Vector:
    """From -1/2 to 1/2."""
    return convert(view(words, np.int32), np.float32) * 2.0**-32


@inlined
def _reset(state: State) -> tuple[State, Cart]:
    state, a, b = draw(state)
    state, c, d = draw(state)
    return state, (0.1 * _uniform(a), 0.1 * _uniform(b), 0.1 * _uniform(c), 0.1 * _uniform(d))


@inlined
def _push(cart: Cart, right: Vector) -> tuple[Cart, Vector]:
    """One Euler step, and whether the pole is still up and the cart on the track."""
    position, velocity, angle, spin = cart
    y = angle * angle  # within 12 degrees, these series are as good as float32
    sine = angle * (1 + y * (y * (1 / 120) - 1 / 6))
    cosine = 1 + y * (y * (1 / 24 - y * (1 / 720)) - 1 / 2)
    drive = (right * (2 * FORCE) - FORCE + spin * spin * sine * (POLE_MASS * HALF_LENGTH)) * (
        1 / MASS
    )
    inertia = HALF_LENGTH * 4 / 3 - cosine * cosine * (HALF_LENGTH * POLE_MASS / MASS)
    turn = (GRAVITY * sine - cosine * drive) / inertia
    acceleration = drive - turn * cosine * (POLE_MASS * HALF_LENGTH / MASS)
    position, angle = position + TICK * velocity, angle + TICK * spin
    up = (position * position <= MAX_POSITION**2) & (angle * angle <= MAX_ANGLE**2)
    return (position, velocity + TICK * acceleration, angle, spin + TICK * turn), up


@inlined
def _choose(logit: Vector, words: Vector) -> tuple[Vector, Vector]:
    """The action, 1 for right and 0 for left, and its surprise."""
    # exp(-logit) = 2^whole * exp(x), for |x| <= log(2) / 2
    power = where(logit > 30, -30, where(logit < -30, 30, 0 - logit))
    whole = convert(power * (1 / math.log(2)) + 127.5, np.int32)
    x = power - (convert(whole, np.float32) - 127) * math.log(2)
    series = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    p = 1 / (1 + series * view(whole << 23, np.float32))
    right = convert(_uniform(words) <= p - 0.5, np.float32)
    return right, right - p


# Networks


@inlined
def _four(array: Lanes, first: int, stride: int) -> Cart:
    """Four vectors, counted in vectors from the array's start."""
    at, step = first * WIDTH, stride * WIDTH
    return (
        load(array, at),
        load(array, at + step),
        load(array, at + 2 * step),
        load(array, at + 3 * step),
    )


@inlined
def _put_four(array: Lanes, first: int, stride: int, four: Cart) -> None:
    for k in range(4):
        store(array, (first + k * stride) * WIDTH, four[k])


@inlined
def _dot(w: Cart, x: Cart, plus: Vector) -> Vector:
    return plus + w[0] * x[0] + w[1] * x[1] + w[2] * x[2] + w[3] * x[3]


@inlined
def _add_scaled(total: Cart, c: Vector, x: Cart) -> Cart:
    return total[0] + c * x[0], total[1] + c * x[1], total[2] + c * x[2], total[3] + c * x[3]


@inlined
def _output(network: Lanes, cart: Cart) -> Vector:
    last = len(network) - 1
    total = load(network, last * WIDTH)
    if len(network) == LINEAR:
        return _dot(_four(network, 0, 1), cart, total)
    for unit in range(0, last, UNIT):
        inner = _dot(_four(network, unit, 1), cart, load(network, (unit + 4) * WIDTH))
        total += where(inner > 0, inner, 0) * load(network, (unit + 5) * WIDTH)
    return total


@inlined
def _cell(row: int, t: int) -> int:
    return (row * TIME_LIMIT + t) * WIDTH


@inlined
def _backpropagate(network: Lanes, rollout: Lanes, steps: int, gradient: Lanes) -> None:
    """The gradient of the sum over steps of SIGNAL * output."""
    zero, linear = splat(0, np.float32), len(network) == LINEAR
    total = zero
    for t in range(steps):
        total += load(rollout, _cell(SIGNAL, t))
    store(gradient, (len(network) - 1) * WIDTH, total)
    for unit in range(0, len(network) - 1, UNIT):
        weights, bias = _four(network, unit, 1), load(network, (unit + 4) * WIDTH)
        inputs, active = (zero, zero, zero, zero), zero
        for t in range(steps):
            cart, signal = _four(rollout, t, TIME_LIMIT), load(rollout, _cell(SIGNAL, t))
            passed = where((_dot(weights, cart, bias) > 0) | linear, signal, 0)
            inputs, active = _add_scaled(inputs, passed, cart), active + passed
        if not linear:
            outgoing = load(network, (unit + 5) * WIDTH)
            store(gradient, (unit + 5) * WIDTH, _dot(weights, inputs, bias * active))
            store(gradient, (unit + 4) * WIDTH, outgoing * active)
            inputs = _add_scaled((zero, zero, zero, zero), outgoing, inputs)
        _put_four(gradient, unit, 1, inputs)


@inlined
def _ascend(learner: Lanes, step_size: float, update: int, broken: Lanes) -> None:
    """Adam's step number ``update``, on ``[weights | gradient | its mean | its square, ...]``.

    A lane whose gradient leaves float32's range stops learning; ``broken`` gets the update.
    """
    row = learner.shape[1] * WIDTH
    square = splat(0, np.float32)
    for at in range(row, 2 * row, WIDTH):
        square += load(learner, at) * load(learner, at)
    since = load(broken, 0)
    since = where((square < 1e38) | (since > 0), since, update)
    store(broken, 0, since)
    rate, unbias = step_size / (1 - FAST**update), 1 / (1 - SLOW**update)
    for at in range(0, row, WIDTH):
        gradient = load(learner, row + at)
        mean = FAST * load(learner, 2 * row + at) + (1 - FAST) * gradient
        square = SLOW * load(learner, 3 * row + at) + (1 - SLOW) * gradient * gradient
        change = rate * (mean / (sqrt(square * unbias) + EPSILON))
        store(learner, at, load(learner, at) + where(since == 0, change, 0))
        store(learner, 2 * row + at, where(mean * mean > 0, mean, 0))  # subnormals are slow
        store(learner, 3 * row + at, square)


# Episodes


@kernel
def play(
    policy: Lanes,
    generators: Generators,
    gamma: float,
    unbiased: bool,
    lanes: int,
    rollout: Lanes,
    outcome: Lanes,
) -> int:
    """Record an episode in each of the first ``lanes`` lanes, and return the longest's length.

    ``outcome[0]`` gets the lengths, and ``outcome[1]`` 1 where the episode terminated, 0 where the
    time limit cut it. Past an episode's end the cart stands still, and credit and return are 0.
    """
    state, cart = _reset(_fork(generators))
    length, steps = splat(0, np.float32), 0
    alive = length == 0
    while steps < TIME_LIMIT and count(alive & (lane_numbers() < lanes)):
        state, words, _ = draw(state)
        right, surprise = _choose(_output(policy, cart), words)
        _put_four(rollout, steps, TIME_LIMIT, cart)
        store(rollout, _cell(ACTION, steps), right)
        store(rollout, _cell(SURPRISE, steps), where(alive, surprise, 0))
        length += convert(alive, np.float32)
        moved, up = _push(cart, right)
        alive &= up
        cart = _either(alive, moved, cart)
        steps += 1
    store(outcome, 0, length)
    store(outcome, WIDTH, 1 - convert(alive, np.float32))

    to_go, share, discount = splat(0, np.float32), 1 / length, 1.0
    for t in range(steps):
        surprise = load(rollout, _cell(SURPRISE, t))
        store(rollout, _cell(CREDIT, t), surprise * discount if unbiased else surprise * share)
        discount = discount * gamma if discount > 1e-20 else 0.0
        to_go = where(length > steps - 1 - t, 1 + gamma * to_go, 0)
        store(rollout, _cell(RETURN, steps - 1 - t), to_go)
    return steps


@inlined
def _fork(generators: Generators) -> State:
    """A stream for one episode, so that a lane's next does not depend on how long others last."""
    own = a, b, c, counter = resume(generators)
    later = a, b, c, counter + np.uint64(2**32)
    for _ in range(12):  # as many rounds as SFC64 takes to mix a seed
        later = draw(later)[0]
    suspend(generators, later)
    return own


@inlined
def _either(mask: Vector, x: Cart, y: Cart) -> Cart:
    return (
        where(mask, x[0], y[0]),
        where(mask, x[1], y[1]),
        where(mask, x[2], y[2]),
        where(mask, x[3], y[3]),
    )


@kernel
def policy_gradient(
    policy: Lanes, critic: Lanes, rollout: Lanes, steps: int, gradient: Lanes
) -> None:
    """The estimate from a recorded episode. A critic without parameters is no baseline."""
    for t in range(steps):
        error = load(rollout, _cell(RETURN, t))
        if len(critic):
            error -= _output(critic, _four(rollout, t, TIME_LIMIT))
        store(rollout, _cell(ERROR, t), error)
        store(rollout, _cell(SIGNAL, t), error * load(rollout, _cell(CREDIT, t)))
    _backpropagate(policy, rollout, steps, gradient)


@kernel
def gradients(
    policy: Lanes,
    critics: Lanes,  # one after another
    ends: Ints,  # of each of them, after a 0
    generators: Generators,
    gamma: float,
    unbiased: bool,
    episodes: tuple[int, int],  # the first, which is a multiple of WIDTH, and the end
    rollout: Lanes,
    outcome: Lanes,
    gradient: Lanes,
    out: Lanes,  # [critic, parameter, episode], to a whole number of vectors
    lengths: Lanes,
) -> None:
    """Play some episodes at one policy, and keep each one's estimate under each critic."""
    for first in range(episodes[0], episodes[1], WIDTH):
        steps = play(policy, generators, gamma, unbiased, episodes[1] - first, rollout, outcome)
        store(lengths, first, load(outcome, 0))
        for i in range(len(out)):
            policy_gradient(policy, critics[ends[i] : ends[i + 1]], rollout, steps, gradient)
            for parameter in range(len(policy)):
                store(out[i, parameter], first, load(gradient, parameter * WIDTH))


@kernel
def learn(
    actor: Lanes,
    critic: Lanes,
    generators: Generators,
    gamma: float,
    unbiased: bool,
    step_size: float,
    value_step_size: float,
    lanes: int,
    first: int,
    rollout: Lanes,
    outcomes: Lanes,
    broken: Lanes,
) -> None:
    """Play an episode and update, once for each of ``outcomes``; ``first`` were played before.

    ``actor`` and ``critic`` are as ``_ascend`` takes them. The critic is read before its update,
    since a baseline fitted to the same episode would bias the estimate.
    """
    for episode in range(len(outcomes)):
        outcome, update = outcomes[episode], first + episode + 1
        steps = play(actor[0], generators, gamma, unbiased, lanes, rollout, outcome)
        policy_gradient(actor[0], critic[0], rollout, steps, actor[1])
        _ascend(actor, step_size, update, broken)
        if critic.size:
            length = load(outcome, 0)
            for t in range(steps):  # down the mean squared error
                signal = load(rollout, _cell(ERROR, t)) * (2 / length)
                store(rollout, _cell(SIGNAL, t), where(length > t, signal, 0))
            _backpropagate(critic[0], rollout, steps, critic[1])
            _ascend(critic, value_step_size, update, broken)


@kernel
def linear_gradients(
    policy: Lanes, generators: Generators, gamma: float, unbiased: bool, work: Lanes, out: Lanes
) -> None:
    """Fill ``out[episode]`` with a linear policy's gradient, without a baseline, and the length.

    The gradient builds up going forward, so a lane can start its next episode at once. Episodes
    are numbered as they start; keeping the first ones to end would favour the short.
    """
    decay, discount = (1.0, gamma) if unbiased else (gamma, 1.0)
    state, weights, bias = resume(generators), _four(policy, 0, 1), load(policy, 4 * WIDTH)
    for stream in range(STREAMS):  # every lane is about to end an episode that nobody wants
        for row in range(WORK_SHAPE[1]):
            value = len(out) if row == _NUMBER else TIME_LIMIT if row == _LENGTH else row == _ONE
            store(work[stream], row * WIDTH, splat(value, np.float32))
    started = finished = 0
    while finished < len(out):
        for stream in range(STREAMS):
            carts = work[stream]
            cart, weight = _four(carts, 0, 1), load(carts, _WEIGHT * WIDTH)
            state, words, _ = draw(state)
            right, surprise = _choose(_dot(weights, cart, bias), words)
            cart, up = _push(cart, right)
            length = load(carts, _LENGTH * WIDTH) + 1
            going = up & (length < TIME_LIMIT)
            for k in range(LINEAR):
                score = surprise * load(carts, k * WIDTH)
                trace = decay * load(carts, (_TRACE + k) * WIDTH) + score
                add(carts, (_SUM + k) * WIDTH, weight * trace)
                store(carts, (_TRACE + k) * WIDTH, where(going, trace, 0))
            weight = where(weight > 1e-20, weight * discount, 0)
            store(carts, _WEIGHT * WIDTH, where(going, weight, 1))
            store(carts, _LENGTH * WIDTH, length)
            if count(going) < WIDTH:
                state, fresh = _reset(state)
                cart, numbers = _either(going, cart, fresh), load(carts, _NUMBER * WIDTH)
                ended = _bits(going) ^ (2**WIDTH - 1)
                while ended:
                    lane, ended = trailing_zeros(ended), ended & (ended - 1)
                    episode = np.intp(carts[_NUMBER, lane])
                    if episode < len(out):
                        share = 1.0 if unbiased else 1 / carts[_LENGTH, lane]
                        for k in range(LINEAR):
                            out[episode, k] = share * carts[_SUM + k, lane]
                        out[episode, LINEAR] = carts[_LENGTH, lane]
                        finished += 1
                    numbers = where(lane_numbers() == lane, started, numbers)
                    started += 1
                store(carts, _NUMBER * WIDTH, numbers)
                for row in range(_SUM, _LENGTH + 1):
                    store(carts, row * WIDTH, where(going, load(carts, row * WIDTH), 0))
            _put_four(carts, 0, 1, cart)


@intrinsic
def _bits(_, mask):  # type: ignore[no-untyped-def]
    """A mask as an integer, with a bit for each lane."""

    def emit(context, builder, signature, values):  # type: ignore[no-untyped-def]
        return builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), emit

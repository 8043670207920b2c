"""Random bits and normal deviates, a vector at a time.

Each lane runs its own SFC64 generator, the one in ``numpy.random.SFC64``.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from varsim.kernels.jit import inlined, stage
from varsim.kernels.vectors import WIDTH, Vector, convert, load, split, sqrt, store, view

Words = NDArray[np.uint32]
Generators = NDArray[np.uint64]  # [4, WIDTH]: every lane's state, between kernels
State = tuple[Vector, Vector, Vector, np.uint64]  # the same in registers, with one counter

BLOCK = 1024  # numbers to draw at a time, so that they stay in the first cache
SPARE = 2 * WIDTH  # filling an array may write this far past the count asked for

# Chebyshev interpolants, good to 5e-7: -2 log(1 + x) / x; and, in powers of x² for |x| <= 1,
# sin(pi x / 2) / x and cos(pi x / 2).
LOG0, LOG1, LOG2, LOG3 = -1.99999994, 1.0000075, -0.66669212, 0.499378139
LOG4, LOG5, LOG6, LOG7 = -0.398266958, 0.345564121, -0.322524958, 0.197907015
SIN0, SIN1, SIN2, SIN3, SIN4 = 1.57079632, -0.64596376, 0.0796899183, -0.00467414384, 0.000151671704
COS0, COS1, COS2, COS3, COS4 = 0.999999953, -1.2336982, 0.253650674, -0.0208105152, 0.000858134467


def seeded(seed: int, *key: int) -> Generators:
    """The generators of the stream ``key`` of ``seed``, such as a chunk's number."""
    generators = np.ones((4, WIDTH), np.uint64)
    words = np.random.SeedSequence(seed, spawn_key=key).generate_state(3 * WIDTH, "u8")
    generators[:3] = words.reshape(3, WIDTH)
    return generators


@inlined
def resume(generators: Generators) -> State:
    g = generators
    return load(g, 0), load(g, WIDTH), load(g, 2 * WIDTH), g[3, 0]


@inlined
def suspend(generators: Generators, state: State) -> None:
    store(generators, 0, state[0])
    store(generators, WIDTH, state[1])
    store(generators, 2 * WIDTH, state[2])
    generators[3, 0] = state[3]


@inlined
def draw(state: State) -> tuple[State, Vector, Vector]:
    """The next state, and two vectors of uniform uint32 words."""
    a, b, c, counter = state
    bits = a + b + counter
    first, second = split(bits)
    following = b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + bits, counter + np.uint64(1)
    return following, first, second


@inlined
def normals(first: Vector, second: Vector) -> tuple[Vector, Vector]:
    """Two float32 vectors of standard normals from two of words, by Box and Muller's method.

    The radius has 31 bits, so the tail ends at 6.66, beyond which lies a mass of 2.7e-11.
    """
    # -2 log u, with u = 2^exponent * (1 + x) and 1 + x from sqrt(1/2) to sqrt(2)
    bits = view(convert(view(first >> 1, np.int32), np.float32) + 0.5, np.int32) - 0x3F3504F3
    exponent = convert((bits >> 23) - 31, np.float32)
    x = view((bits & 0x7FFFFF) + 0x3F3504F3, np.float32) - 1
    xx = x * x  # the even and the odd powers apart, so that neither waits long
    even, odd = (
        LOG1 + xx * (LOG3 + xx * (LOG5 + xx * LOG7)),
        LOG0 + xx * (LOG2 + xx * (LOG4 + xx * LOG6)),
    )
    radius = sqrt(exponent * (-2 * math.log(2)) + x * odd + xx * even)

    # A point on the right half of the circle; the lowest bit mirrors it.
    angle = convert(view(second, np.int32), np.float32) * 2.0**-31
    y = angle * angle
    sine = angle * (SIN0 + y * (SIN1 + y * (SIN2 + y * (SIN3 + y * SIN4))))
    cosine = COS0 + y * (COS1 + y * (COS2 + y * (COS3 + y * COS4)))
    return radius * sine, view(view(radius * cosine, np.uint32) ^ (second << 31), np.float32)


@inlined
def _fill_bits(generators: Generators, array: NDArray[Any], count: int) -> None:
    state = resume(generators)
    for i in range(0, count, 2 * WIDTH):
        state, first, second = draw(state)
        store(array, i, view(first, array.dtype))
        store(array, i + WIDTH, view(second, array.dtype))
    suspend(generators, state)


@stage
def fill_words(generators: Generators, words: Words, count: int) -> None:
    _fill_bits(generators, words, count)


@stage
def fill_normals(generators: Generators, noise: NDArray[np.float32], count: int) -> None:
    _fill_bits(generators, noise, count)  # apart, as the generators take all of AVX2's registers
    for i in range(0, count, 2 * WIDTH):
        x, y = normals(view(load(noise, i), np.uint32), view(load(noise, i + WIDTH), np.uint32))
        store(noise, i, x)
        store(noise, i + WIDTH, y)

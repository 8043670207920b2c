"""Peers of the LQG sampler: NumPy, JAX and plain numba, each on all cores.

Each gives the mean and the variance of reward-to-go less a baseline for each step, or of the
pathwise estimator, with no standard errors. All fold the policy into the dynamics and the cost
beforehand, and work in float32 where that is quicker. The JAX and numba ones are compiled for each
workload, with its matrices as constants.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from types import SimpleNamespace

import numpy as np

THREADS = os.cpu_count() or 1
NUMPY_BATCH, JAX_BATCH, NUMBA_LANES = 4096, 1024, 128
f32 = np.float32


@dataclass(frozen=True, eq=False)
class Workload:
    """A random stable problem in which every matrix is dense."""

    n: int
    m: int
    T: int
    pathwise: bool
    gamma: float = 0.99

    @cached_property
    def arrays(self):
        n, m, normal = self.n, self.m, np.random.default_rng(0).standard_normal

        def positive(size):
            x = normal((size, size))
            return (x @ x.T / size + np.eye(size)) / 2

        return SimpleNamespace(
            A=0.8 * np.linalg.qr(normal((n, n)))[0],
            B=normal((n, m)) / 2,
            Q=positive(n),
            R=positive(m),
            noise=positive(n) / 4,
            start=normal(n),
            start_cov=positive(n),
            gain=normal((m, n)) / (20 * n),
            offset=normal(m) / 4,
            log_std=normal(m) / 4,
            baseline=-np.arange(self.T, 0, -1.0) * n,
        )

    @cached_property
    def folded(self):
        """Over z = (1, s, eps, w): s' = step @ z, and r = x' reward x for x = (1, s, eps)."""
        a, n, std = self.arrays, self.n, np.exp(self.arrays.log_std)
        action = np.column_stack([a.offset, a.gain, np.diag(std)])
        state = np.eye(n, action.shape[1], 1)
        step = np.hstack([a.A @ state + a.B @ action, np.linalg.cholesky(a.noise)])
        reward = -state.T @ a.Q @ state - action.T @ a.R @ action
        start = np.column_stack([a.start, np.linalg.cholesky(a.start_cov)])
        discounts = self.gamma ** np.arange(self.T)
        # Taking these off the discounted rewards takes the baseline off each reward-to-go.
        levels = -np.diff(discounts * a.baseline, append=0)
        return [x.astype(f32) for x in (start, step, reward, discounts, levels)]

    @property
    def factors(self):
        """The peers multiply by (s, 1, eps); these make that the gradient."""
        inverse = np.exp(-self.arrays.log_std)
        return np.concatenate([np.repeat(inverse, self.n), inverse, np.ones(self.m)])


def _threaded(w, work, n, seed):
    """``work(count, stream)`` returns the sums and the sums of squares."""
    counts = [len(range(i, n, THREADS)) for i in range(THREADS)]
    with ThreadPoolExecutor(THREADS) as pool:
        first, second = sum(pool.map(work, counts, np.random.SeedSequence(seed).spawn(THREADS))) / n
    variance = (second - first**2) * w.factors**2
    return SimpleNamespace(n=n, mean=first * w.factors, variance=variance)


def _numpy_batch(w, count, rng):
    (start, step, reward, discounts, levels), n, m = w.folded, w.n, w.m
    x = 1 + n + m
    z = np.ones((w.T + 1, x + n, count), f32)
    z[0, 1 : 1 + n] = start[:, :1] + start[:, 1:] @ rng.standard_normal((n, count), f32)
    along = np.empty((w.T, m, count), f32)  # what multiplies (s, 1, eps)
    errors = np.empty((w.T, count), f32)
    for t in range(w.T):
        rng.standard_normal(dtype=f32, out=z[t, 1 + n :])
        np.matmul(step, z[t], out=z[t + 1, 1 : 1 + n])
        if not w.pathwise:
            np.einsum("ik,ik->k", z[t, :x], (discounts[t] * reward) @ z[t, :x], out=errors[t])
    later, to_go = np.zeros((n, count), f32), np.zeros(count, f32)
    shift, g = np.zeros(count, f32), np.zeros((m, 1 + n, count), f32)
    for t in reversed(range(w.T)):
        if w.pathwise:
            y = (2 * discounts[t] * reward[1:]) @ z[t, :x] + step[:, 1:x].T @ later
            later, along[t] = y[:n], y[n:]
        else:
            to_go += errors[t] - levels[t]
            shift += to_go
            np.multiply(z[t, 1 + n : x], to_go, out=along[t])
        g += along[t][:, None] * z[t, : 1 + n]
    by_std = np.einsum("tik,tik->ik", along, z[:-1, 1 + n : x]) - shift
    return np.vstack([g[:, 1:].reshape(m * n, count), g[:, 0], by_std])


def run_numpy(w, n, seed):
    def work(count, stream):
        rng, sums = np.random.Generator(np.random.SFC64(stream)), np.zeros((2, len(w.factors)))
        for done in range(0, count, NUMPY_BATCH):
            g = _numpy_batch(w, min(NUMPY_BATCH, count - done), rng)
            sums += g.sum(1), np.vecdot(g, g)
        return sums

    return _threaded(w, work, n, seed)


@cache
def _jax_kernel(w):
    import jax
    import jax.numpy as jnp
    from jax import lax, random

    (start, step, reward, discounts, levels), n, m = w.folded, w.n, w.m

    def times(M, rows):  # written out, which XLA fuses, where a small matmul would not be
        return [sum(c * x for c, x in zip(row, rows, strict=False) if c) for row in M]

    def features(left, s, eps, shift):
        gain = [u * x for u in left for x in s]
        return jnp.stack([*gain, *left, *(u * e - shift for u, e in zip(left, eps, strict=True))])

    def forward(carry, inputs):
        (s, trace, g), (noise, discount, level) = carry, inputs
        z = [1.0, *s, *noise]
        if not w.pathwise:
            r = sum(
                x * y
                for x, y in zip(z, times(np.triu(reward) + np.triu(reward, 1), z), strict=False)
            )
            trace = trace + features(noise[:m], s, noise[:m], 1)
            g = g + trace * (discount * r - level)
        return (jnp.stack(times(step, z)), trace, g), s if w.pathwise else None

    def backward(carry, inputs):
        (later, g), (s, eps, discount) = carry, inputs
        own, passed = times(2 * reward[1:], [1.0, *s, *eps]), times(step[:, 1 : 1 + n + m].T, later)
        y = [discount * a + b for a, b in zip(own, passed, strict=True)]
        return (jnp.stack(y[:n]), g + features(y[n:], s, eps, 0)), None

    def kernel(key, i, count):
        first, rest = random.split(random.fold_in(key, i))
        s = jnp.stack(times(start, [1.0, *random.normal(first, (n, JAX_BATCH))]))
        noise = random.normal(rest, (w.T, m + n, JAX_BATCH))
        zeros = jnp.zeros((len(w.factors), JAX_BATCH))
        (_, _, g), states = lax.scan(forward, (s, zeros, zeros), (noise, discounts, levels))
        if w.pathwise:
            inputs = states, noise[:, :m], discounts
            (_, g), _ = lax.scan(backward, (0 * s, zeros), inputs, reverse=True)
        g = g * (jnp.arange(JAX_BATCH) < count)
        return jnp.stack([g.sum(1), (g * g).sum(1)])

    return jax.jit(kernel)


def run_jax(w, n, seed):
    import jax

    kernel = _jax_kernel(w)

    def work(count, stream):
        key = jax.random.key(int(stream.generate_state(1)[0]) >> 1, impl="philox2x32")
        firsts = enumerate(range(0, count, JAX_BATCH))
        return sum(np.asarray(kernel(key, i, count - done), float) for i, done in firsts)

    return _threaded(w, work, n, seed)


@cache
def _numba_kernel(w, lanes):
    """The innermost loops run over ``lanes`` episodes, for LLVM to vectorise; 1 is plain code."""
    import numba

    (start, step, reward, discounts, levels), n, m, T = w.folded, w.n, w.m, w.T
    x, p, pathwise = 1 + n + m, len(w.factors), w.pathwise
    triangle = np.triu(reward) + np.triu(reward, 1)

    @numba.njit(nogil=True, fastmath=True, error_model="numpy")
    def kernel(rng, count):
        sums, z = np.zeros((2, p)), np.ones((T + 1, x + n, lanes), f32)
        errors, to_go = np.empty((T, lanes), f32), np.empty(lanes, f32)
        g, y, later = (
            np.empty((p, lanes), f32),
            np.empty((x, lanes), f32),
            np.empty((n, lanes), f32),
        )
        for done in range(0, count, lanes):
            for k in range(lanes):
                for i in range(n):
                    y[i, k] = rng.standard_normal()
                for i in range(n):
                    total = start[i, 0]
                    for j in range(i + 1):
                        total += start[i, 1 + j] * y[j, k]
                    z[0, 1 + i, k] = total
            for t in range(T):
                now, following = z[t], z[t + 1]
                for i in range(1 + n, x + n):
                    for k in range(lanes):
                        now[i, k] = rng.standard_normal()
                for i in range(n):
                    for k in range(lanes):
                        total = step[i, 0]
                        for j in range(1, x + n):
                            total += step[i, j] * now[j, k]
                        following[1 + i, k] = total
                if not pathwise:
                    for k in range(lanes):
                        r = f32(0)
                        for i in range(x):
                            total = f32(0)
                            for j in range(x):
                                if j >= i:
                                    total += triangle[i, j] * now[j, k]
                            r += total * now[i, k]
                        errors[t, k] = discounts[t] * r - levels[t]
            g[:], later[:], to_go[:] = 0, 0, 0
            for t in range(T - 1, -1, -1):
                now = z[t]
                if pathwise:
                    for i in range(1, x):
                        for k in range(lanes):
                            total = f32(0)
                            for j in range(x):
                                total += reward[i, j] * now[j, k]
                            total *= f32(2) * discounts[t]
                            for j in range(n):
                                total += step[j, i] * later[j, k]
                            y[i, k] = total
                    for i in range(n):
                        for k in range(lanes):
                            later[i, k] = y[1 + i, k]
                else:
                    for k in range(lanes):
                        to_go[k] += errors[t, k]
                    for i in range(1 + n, x):
                        for k in range(lanes):
                            y[i, k] = now[i, k] * to_go[k]
                for i in range(m):
                    for j in range(n):
                        for k in range(lanes):
                            g[i * n + j, k] += y[1 + n + i, k] * now[1 + j, k]
                    for k in range(lanes):
                        g[m * n + i, k] += y[1 + n + i, k]
                        g[m * n + m + i, k] += y[1 + n + i, k] * now[1 + n + i, k] - to_go[k]
            for j in range(p):
                for k in range(min(lanes, count - done)):
                    sums[0, j] += g[j, k]
                    sums[1, j] += g[j, k] * g[j, k]
        return sums

    return kernel


def run_numba(w, n, seed, lanes=1):
    """With SFC64 generators, whose normal is a ziggurat and much quicker than numba's own."""
    kernel = _numba_kernel(w, lanes)

    def work(count, stream):
        return kernel(np.random.Generator(np.random.SFC64(stream)), count)

    return _threaded(w, work, n, seed)


PEERS = {
    "numpy": run_numpy,
    "jax": run_jax,
    "numba": run_numba,
    "numba-lanes": lambda w, n, seed: run_numba(w, n, seed, NUMBA_LANES),
}

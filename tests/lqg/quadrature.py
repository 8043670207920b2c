"""The textbook formulas, evaluated on a grid over all the noises of a tiny LQG problem.

An estimate has degree 4 in the noises, so five Gauss-Hermite nodes for each give its mean and its
variance exactly. Nothing here comes from varsim's engines.
"""

import itertools
from decimal import Decimal

import numpy as np
from hypothesis import strategies as st

import varsim as vs


class Grid:
    """Every episode of the grid. The covariances are given as factors, ``[n, rank]``.

    With ``number=Decimal`` the arithmetic has the precision of the current decimal context.
    """

    def __init__(
        self, A, B, Q, R, noise, start, spread, T, gamma, gain, offset, log_std, number=float
    ):
        covariances = {"noise": noise @ noise.T, "start_cov": spread @ spread.T}
        self.problem = vs.LQG(A, B, Q, R, start=start, horizon=T, gamma=gamma, **covariances)
        self.policy = vs.Gaussian(gain, offset, log_std)
        self.convert = np.float64 if number is float else np.frompyfunc(Decimal, 1, 1)
        given = A, B, Q, R, noise, start, spread, gamma, gain, offset, log_std
        self.arrays = [self.convert(np.asarray(x, float)) for x in given]
        self.T, self.gamma = T, self.arrays[7]

        inner, outer = (np.sqrt(5 + sign * np.sqrt(number(10))) for sign in (-1, 1))
        nodes = np.array([-outer, -inner, number(0), inner, outer])
        weights = 120 / (5 * (nodes**4 - 6 * nodes**2 + 3)) ** 2
        sizes = [spread.shape[1], T * B.shape[1], (T - 1) * noise.shape[1]]
        places = np.array(list(itertools.product(range(5), repeat=sum(sizes))))
        self.chance = weights[places].prod(1)
        self.first, eps, w = np.split(nodes[places], np.cumsum(sizes)[:2], 1)
        self.eps, self.w = np.split(eps, T, 1), [*np.split(w, T - 1, 1)] if T > 1 else []
        self.states, self.actions, self.rewards = self.roll_out(*self.arrays[8:])

    def roll_out(self, gain, offset, log_std):
        A, B, Q, R, noise, start, spread = self.arrays[:7]
        states, actions, rewards = [start + self.first @ spread.T], [], []
        for t in range(self.T):
            s = states[t]
            actions.append(a := s @ gain.T + offset + np.exp(log_std) * self.eps[t])
            rewards.append(-((s @ Q) * s).sum(1) - ((a @ R) * a).sum(1))
            if t + 1 < self.T:
                states.append(s @ A.T + a @ B.T + self.w[t] @ noise.T)
        return states, actions, rewards

    def moments(self, estimates):
        mean = self.chance @ estimates
        return mean.astype(float), (self.chance @ (estimates - mean) ** 2).astype(float)

    def score(self, t):
        gain, offset, log_std = self.arrays[8:]
        s, std = self.states[t], np.exp(log_std)
        gap = (self.actions[t] - s @ gain.T - offset) / std
        by_gain = (gap / std)[:, :, None] * s[:, None, :]
        return np.hstack([by_gain.reshape(len(s), -1), gap / std, gap**2 - 1])

    def discounted(self, terms, gamma=None):
        total = 0
        for term in reversed(terms):
            total = term + (self.gamma if gamma is None else gamma) * total
        return total

    def reinforce(self, baseline):
        g, R = sum(map(self.score, range(self.T))), self.discounted(self.rewards)[:, None]
        top, bottom = self.chance @ (g * g * R), self.chance @ (g * g)
        named = {
            "mean": self.chance @ R,
            "optimal": top / np.where(bottom == 0, 1, bottom),
            "optimal-scalar": top.sum() / bottom.sum(),
        }
        return g * (R - named.get(baseline, baseline))

    def value(self, t, gamma):
        """V_t at each episode's state, from the mean and the covariance of the states to come."""
        A, B, Q, R, noise, _, _, _, gain, offset, log_std = self.arrays
        mean, cov, rewards = self.states[t], 0 * A, []
        loop, own = A + B @ gain, np.diag(np.exp(2 * log_std))
        for _ in range(t, self.T):
            a = mean @ gain.T + offset
            spread = np.trace(Q @ cov) + np.trace(R @ (gain @ cov @ gain.T + own))
            rewards.append(-((mean @ Q) * mean).sum(1) - ((a @ R) * a).sum(1) - spread)
            mean, cov = mean @ A.T + a @ B.T, loop @ cov @ loop.T + B @ own @ B.T + noise @ noise.T
        return self.discounted(rewards, gamma)

    def gae(self, critic, lam, outer_discount=True, discount=None, cut=None, bootstrap=True):
        """``critic`` is "value", or a function of the step and the states."""
        gamma, steps = self.gamma if discount is None else discount, min(cut or self.T, self.T)
        V = [
            self.value(t, gamma) if critic == "value" else critic(t, self.states[t])
            for t in range(self.T)
        ] + [0]
        V[steps] = V[steps] * bootstrap
        errors = [self.rewards[t] + gamma * V[t + 1] - V[t] for t in range(steps)]
        terms = [
            self.score(t) * self.discounted(errors[t:], gamma * lam)[:, None] for t in range(steps)
        ]
        return self.discounted(terms, gamma if outer_discount else 1)

    def pathwise(self):
        """By a complex step, which is exact to rounding."""
        theta, (n, m) = self.policy.parameters, self.problem.shape
        returns = []
        for step in np.eye(len(theta)) * 1e-30j:
            gain, offset, log_std = np.split(theta + step, [m * n, m * n + m])
            returns.append(self.discounted(self.roll_out(gain.reshape(m, n), offset, log_std)[2]))
        return np.transpose(returns).imag * 1e30


@st.composite
def grids(draw):
    """Up to 3 states, 2 actions and 4 steps, with at most six noises in all."""
    n, m = draw(st.integers(1, 3)), draw(st.integers(1, 2))
    T = draw(st.integers(1, 4 // m))
    first = draw(st.integers(0, min(n, 2)))
    rank = draw(st.integers(0, min(n, (6 - first - T * m) // max(T - 1, 1))))
    normal = np.random.default_rng(draw(st.integers(0, 2**32))).standard_normal
    shapes = (n, n), (n, m), (n, n), (m, m), (n, rank), n, (n, first)
    gamma = draw(st.sampled_from([1.0, 0.9, 0.4, 0.0]))
    return Grid(*map(normal, shapes), T, gamma, normal((m, n)) / 2, normal(m), normal(m) / 2)

"""Every estimator's textbook formula, evaluated on every trajectory of a tiny problem.

It reads the raw arguments of a problem, a policy and an estimator, and calls no code of varsim's.
Gaussian noise is replaced by ±std, which has the same two moments: exact for linear estimators.
"""

import itertools
import math
import statistics
from functools import cache
from typing import NamedTuple

import numpy as np


class Step(NamedTuple):
    t: int
    s: int
    a: int
    r: float
    following: int | None  # None once terminated


class World:
    """A problem under one policy."""

    def __init__(self, mdp, policy, gamma=None):
        self.mdp, self.T = mdp, mdp.horizon
        self.gamma = mdp.gamma if gamma is None else gamma
        (S, A), self.theta = mdp.shape, policy.parameters
        self.phi = np.eye(S * A).reshape(S, A, S, A) if policy.features is None else policy.features
        self.outcomes = {s: {} for s in range(S)}
        for s, a, p, following, r, std, done in zip(
            *(x.tolist() for x in mdp.outcomes), strict=True
        ):
            rewards = [r - std, r + std] if std else [r]
            self.outcomes[s].setdefault(a, []).extend(
                (p / len(rewards), reward, None if done else following) for reward in rewards
            )
        self.logits = policy.parameters if policy.features is None else self.phi @ self.theta
        self.pi, self.psi, self.V = cache(self.pi), cache(self.psi), cache(self.V)

    def pi(self, s):
        weights = {a: np.exp(self.logits[s, a]) for a in self.outcomes[s]} or {0: 1.0}
        return {a: weight / sum(weights.values()) for a, weight in weights.items()}

    def psi(self, s, a):
        return self.phi[s, a] - sum(p * self.phi[s, b] for b, p in self.pi(s).items())

    def after(self, s, a):
        """A terminal state takes one idle step."""
        return self.outcomes[s].get(a, [(1.0, 0.0, None)])

    def Q(self, t, s, a):
        return sum(p * (r + self.gamma * self.V(t + 1, s2)) for p, r, s2 in self.after(s, a))

    def V(self, t, s):
        if s is None or t == self.T:
            return 0.0
        return sum(p * self.Q(t, s, a) for a, p in self.pi(s).items())

    def J(self):
        return sum(p * self.V(0, s) for s, p in enumerate(self.mdp.start))

    def continuations(self, t, s):
        if s is None or t == self.T:
            return [(1.0, ())]
        return [
            (chance * p * q, (Step(t, s, a, r, following), *rest))
            for a, chance in self.pi(s).items()
            if chance > 0
            for p, r, following in self.after(s, a)
            for q, rest in self.continuations(t + 1, following)
        ]

    def episodes(self):
        return self.groups(1, lambda group: group[0])

    def groups(self, size, wrap=tuple):
        """``size`` episodes from one start."""
        return [
            (p * q, wrap(group))
            for s, p in enumerate(self.mdp.start)
            if p > 0
            for q, group in independent(self.continuations(0, s), size)
        ]

    def R(self, episode):
        return sum(self.gamma**k * x.r for k, x in enumerate(episode))

    def score(self, episode):
        return sum(self.psi(x.s, x.a) for x in episode)

    def weighted(self, episode, weight, outer_discount=True):
        """Equation 3.13, with ``weight(step)`` for the advantage."""
        outer = self.gamma if outer_discount else 1
        return sum(outer**x.t * self.psi(x.s, x.a) * weight(x) for x in episode)

    def state_table(self, table):
        def at(t, s):
            if s is None or t == self.T or not self.outcomes[s]:
                return 0.0
            return (
                self.V(t, s)
                if isinstance(table, str)
                else np.asarray(table)[(t, s)[2 - np.ndim(table) :]]
            )

        return at

    def pair_table(self, table):
        if not isinstance(table, str):
            return lambda t, s, a: np.asarray(table)[(t, s, a)[3 - np.ndim(table) :]]
        return lambda t, s, a: self.Q(t, s, a) - (table == "advantage") * self.V(t, s)


def independent(choices, size):
    return [
        (math.prod(p for p, _ in picks), [x for _, x in picks])
        for picks in itertools.product(choices, repeat=size)
    ]


def gradient(mdp, policy):
    """The derivative of J by a complex step, which uses no score function."""
    result = np.zeros(policy.parameters.shape)
    for index in np.ndindex(result.shape):
        world = World(mdp, policy)
        world.logits = world.logits + 1e-30j * world.phi[(..., *index)]
        result[index] = np.imag(world.J()) / 1e-30
    return result


def moments(mdp, policy, estimator):
    world = World(mdp, policy, getattr(estimator, "discount", None))
    draws, formula = FORMULAS[type(estimator).__name__](world, estimator)
    p, x = np.array([p for p, _ in draws]), np.array([formula(draw) for _, draw in draws])
    mean = np.tensordot(p, x, 1)
    return mean, np.tensordot(p, (x - mean) ** 2, 1)


def over(top, bottom):
    return np.where(bottom == 0, 0, top / np.where(bottom == 0, 1, bottom))


def least_squares(rows):
    """The shortest w that minimises the sum of p |y - X w|² over rows (p, X, y)."""
    X = np.concatenate([np.sqrt(p) * np.atleast_2d(x) for p, x, _ in rows])
    y = np.concatenate([np.sqrt(p) * np.ravel(y) for p, _, y in rows])
    return np.linalg.pinv(X, 1e-12) @ y if abs(X).max() > 1e-12 else np.zeros(X.shape[1])


def reinforce(w, e):
    episodes, b = w.episodes(), e.baseline
    squares = sum(p * w.score(x) ** 2 for p, x in episodes)
    with_return = sum(p * w.score(x) ** 2 * w.R(x) for p, x in episodes)
    b = {
        "mean": sum(p * w.R(x) for p, x in episodes),
        "optimal": over(with_return, squares),  # 3.18
        "optimal-scalar": over(with_return.sum(), squares.sum()),
    }.get(b, b)
    return episodes, lambda x: w.score(x) * (w.R(x) - b)


def reward_to_go(w, e):
    episodes, table = w.episodes(), e.baseline
    cells = list(np.ndindex(w.T, w.mdp.shape[0]))

    def estimate(episode, b):
        return w.weighted(episode, lambda x: w.R(episode[x.t :]) - b(x.t, x.s), e.outer_discount)

    def effect(episode, cell):
        return w.weighted(episode, lambda x: (x.t, x.s) == cell, e.outer_discount).ravel()

    def per_step(t, s):
        weight = {a: p * np.sum(w.psi(s, a) ** 2) for a, p in w.pi(s).items()}
        return over(sum(x * w.Q(t, s, a) for a, x in weight.items()), sum(weight.values()))

    if isinstance(table, str) and table == "optimal":
        rows = [
            (p, np.transpose([effect(x, cell) for cell in cells]), estimate(x, lambda t, s: 0))
            for p, x in episodes
        ]
        table = least_squares(rows).reshape(w.T, -1)
    b = per_step if isinstance(table, str) and table == "per-step" else w.state_table(table)
    return episodes, lambda episode: estimate(episode, b)


def delta(w, V, x):
    return x.r + w.gamma * V(x.t + 1, x.following) - V(x.t, x.s)


def gae(w, V, lam, rest):
    return sum((w.gamma * lam) ** k * delta(w, V, x) for k, x in enumerate(rest))


def bootstrapped(w, e):
    table = w.state_table(e.critic)

    def V(t, s):
        return 0.0 if t == e.cut and not e.bootstrap else table(t, s)

    def advantage(rest):
        if not hasattr(e, "n"):
            return gae(w, V, getattr(e, "lam", 0), rest)
        first, seen = rest[0], rest[: e.n]
        later = V(seen[-1].t + 1, seen[-1].following)
        return w.R(seen) + w.gamma ** len(seen) * later - V(first.t, first.s)

    return w.episodes(), lambda episode: w.weighted(
        episode[: e.cut], lambda x: advantage(episode[x.t : e.cut]), e.outer_discount
    )


def q_weighted(w, e):
    Q = w.pair_table(e.critic)
    return w.episodes(), lambda episode: w.weighted(episode, lambda x: Q(x.t, x.s, x.a))


def compatible_critic(w, e):
    def features(x):
        return (w.psi(x.s, x.a) if e.features is None else e.features[x.s, x.a]).ravel()

    A, episodes = w.pair_table("advantage"), w.episodes()
    weights = least_squares(
        [
            (p * w.gamma**x.t, features(x), A(x.t, x.s, x.a))
            for p, episode in episodes
            for x in episode
        ]
    )
    return episodes, lambda episode: w.weighted(episode, lambda x: features(x) @ weights)


def action_baseline(w, e):
    b = w.pair_table(e.baseline)

    def estimate(episode):
        correction = sum(
            w.gamma**x.t * p * w.psi(x.s, a) * b(x.t, x.s, a)
            for x in episode
            for a, p in w.pi(x.s).items()
        )
        plain = w.weighted(episode, lambda x: w.R(episode[x.t :]) - b(x.t, x.s, x.a))
        return plain + e.corrected * correction

    return w.episodes(), estimate


def batch_mean(w, e):
    def estimate(batch):
        def b(i):
            return statistics.fmean(
                w.R(x) for j, x in enumerate(batch) if j != i or not e.leave_one_out
            )

        return sum(w.score(x) * (w.R(x) - b(i)) for i, x in enumerate(batch)) / e.size

    return independent(w.episodes(), e.size), estimate


def moving_average(w, e):
    def estimate(episodes):
        now, *earlier = (episodes[i : i + e.size] for i in range(0, len(episodes), e.size))
        means = [statistics.fmean(map(w.R, batch)) for batch in earlier]
        b = statistics.fmean(means, [e.decay**age for age in range(e.window)])
        return sum(w.score(x) * (w.R(x) - b) for x in now) / e.size

    return independent(w.episodes(), e.size * (e.window + 1)), estimate


def fitted_baseline(w, e):
    def own(batch, i):
        fit = [x for j, x in enumerate(batch) if e.folds == 1 or (j - i) % e.folds]

        def b(s):
            return statistics.fmean([w.R(x[y.t :]) for x in fit for y in x if y.s == s] or [0])

        return w.weighted(batch[i], lambda x: w.R(batch[i][x.t :]) - b(x.s))

    return independent(
        w.episodes(), e.size
    ), lambda batch: sum(own(batch, i) for i in range(e.size)) / e.size


def normalised(w, e):
    b = w.state_table(e.baseline)

    def own(episode, batch):
        weights = [w.R(y[x.t :]) - b(x.t, x.s) for y in batch for x in y]
        centre = statistics.mean(map(float, weights)) if e.by == "whiten" else 0
        divisor = {
            "length": len(episode),
            "return": abs(w.R(episode)) + e.eps,
            "std": std([w.R(x) for x in batch], 1) + e.eps,
            "whiten": std(weights, 1) + e.eps,
        }.get(e.by, e.by)
        total = w.weighted(
            episode, lambda x: w.R(episode[x.t :]) - b(x.t, x.s) - centre, e.outer_discount
        )
        return over(total, divisor)

    return independent(
        w.episodes(), e.size
    ), lambda batch: sum(own(x, batch) for x in batch) / e.size


def std(values, ddof):
    squares = sum((x - y) ** 2 for x, y in itertools.combinations(values, 2)) / len(values)
    return math.sqrt(squares / max(len(values) - ddof, 1))


def off_policy(w, behavior):
    old = World(w.mdp, behavior, w.gamma)

    def rho(x, cap=None):
        return min(w.pi(x.s)[x.a] / old.pi(x.s)[x.a], math.inf if cap is None else cap)

    return old, rho


def importance_weighted(w, e):
    old, rho = off_policy(w, e.behavior)

    def score(steps):
        return 1 if e.estimand == "J" else w.score(steps)

    def W(episode):  # 3.22
        product = 1 if e.weights == "none" else math.prod(map(rho, episode))
        return product if e.cap is None else min(product, e.cap)

    def estimate(batch):
        first = batch[0]
        if e.weights == "per-decision":
            pasts = [first[: x.t + 1] for x in first]
            weights = [math.prod(rho(x, e.cap) for x in past) for past in pasts]
            return sum(w.gamma**x.t * x.r * weights[x.t] * score(pasts[x.t]) for x in first)
        if e.weights == "one-step" and e.estimand == "J":
            return sum(w.gamma**x.t * rho(x, e.cap) * x.r for x in first)
        if e.weights == "one-step":
            return w.weighted(first, lambda x: rho(x, e.cap) * w.R(first[x.t :]))
        total = sum(W(x) * score(x) * w.R(x) for x in batch)
        return over(total, sum(map(W, batch))) if e.weights == "self-normalised" else total

    return independent(old.episodes(), e.size), estimate


def v_trace(w, e):
    (old, rho), V = off_policy(w, e.behavior), w.state_table(e.critic)

    def v(rest):
        if not rest:
            return 0.0
        return V(rest[0].t, rest[0].s) + sum(
            w.gamma**k
            * math.prod(rho(y, e.trace_cap) for y in rest[:k])
            * rho(x, e.rho_cap)
            * delta(w, V, x)
            for k, x in enumerate(rest)
        )

    def estimate(episode):
        return w.weighted(
            episode,
            lambda x: rho(x, e.rho_cap) * (x.r + w.gamma * v(episode[x.t + 1 :]) - V(x.t, x.s)),
        )

    return old.episodes(), v if e.estimand == "J" else estimate


def doubly_robust(w, e):
    (old, rho), Q = off_policy(w, e.behavior), w.pair_table(e.critic)

    def q(t, s, a):
        return Q(t, s, a) if w.outcomes[s] else 0.0

    def V(t, s):
        return 0.0 if s is None or t == w.T else sum(p * q(t, s, a) for a, p in w.pi(s).items())

    @cache
    def chance(world, *cell):
        return sum(p for p, episode in world.episodes() for x in episode if x[:3] == cell)

    def weight(episode, x):
        if e.weights == "marginal":
            return chance(w, *x[:3]) / chance(old, *x[:3])
        return math.prod(map(rho, episode[: x.t + 1]))

    return (
        old.episodes(),
        lambda episode: (
            V(0, episode[0].s)
            + sum(
                w.gamma**x.t
                * weight(episode, x)
                * (x.r + w.gamma * V(x.t + 1, x.following) - q(*x[:3]))
                for x in episode
            )
        ),
    )


def clipped_weight(ratio, A, clip):
    """The derivative of min(ratio A, clip(ratio) A) with respect to log pi."""
    bounded = ratio if clip is None else min(max(ratio, 1 - clip), 1 + clip)
    return ratio * A if ratio * A <= bounded * A else 0.0


def ppo(w, e):
    old, rho = off_policy(w, e.behavior)

    def advantage(rest):
        if isinstance(e.critic, str) and e.critic == "advantage":
            return old.pair_table("advantage")(*rest[0][:3])
        return gae(w, old.state_table(e.critic), e.lam, rest)

    return old.episodes(), lambda episode: w.weighted(
        episode,
        lambda x: clipped_weight(rho(x), advantage(episode[x.t :]), e.clip),
        e.outer_discount,
    )


def grouped(w, e):
    old, rho = (w, lambda x: 1) if e.behavior is None else off_policy(w, e.behavior)
    reference = World(w.mdp, e.reference) if e.reference else w

    def advantage(R, i):
        if type(e).__name__ == "RLOO":
            return R[i] - statistics.fmean(R[:i] + R[i + 1 :])
        centred = statistics.fmean(R[i] - other for other in R)
        return over(centred, std(R, e.ddof) + e.eps) if hasattr(e, "eps") else centred

    def token(x, A):
        pull = reference.pi(x.s)[x.a] / w.pi(x.s)[x.a] - 1
        return w.psi(x.s, x.a) * (clipped_weight(rho(x), A, e.clip) + e.kl_coef * pull)

    def estimate(groups):
        lengths, total = [len(x) for group in groups for x in group], 0
        for group in groups:
            for i, response in enumerate(group):
                A = advantage([w.R(x) for x in group], i)
                divisors = {"response": len(response), "batch": statistics.fmean(lengths)}
                total += sum(token(x, A) for x in response) / divisors.get(e.average, e.average)
        return total / len(lengths)

    return independent(old.groups(e.size), e.prompts), estimate


FORMULAS = {
    "Reinforce": reinforce,
    "RewardToGo": reward_to_go,
    **dict.fromkeys(["GAE", "TD", "NStep"], bootstrapped),
    "QWeighted": q_weighted,
    "CompatibleCritic": compatible_critic,
    "ActionBaseline": action_baseline,
    "BatchMean": batch_mean,
    "MovingAverage": moving_average,
    "FittedBaseline": fitted_baseline,
    "Normalised": normalised,
    "ImportanceWeighted": importance_weighted,
    "VTrace": v_trace,
    "DoublyRobust": doubly_robust,
    "PPO": ppo,
    **dict.fromkeys(["RLOO", "DrGRPO", "GRPO"], grouped),
    "BehaviorCloning": lambda w, e: (World(w.mdp, e.demonstrator).episodes(), w.score),
}

"""The errors and warnings that callers may want to tell apart."""


class Intractable(ValueError):
    """An exact answer is out of reach. The message says why, and what to use in its place.

    Examples
    --------
    >>> import varsim as vs
    >>> noisy, policy = vs.MDP.bandit([1, 0], 1.0), vs.Softmax([[0, 0]])
    >>> try:
    ...     moments = vs.exact(noisy, policy, vs.GRPO(4))
    ... except vs.Intractable:
    ...     moments = vs.simulate(noisy, policy, vs.GRPO(4), n=10_000, rng=0)
    >>> moments.n
    10000
    """


class Diverges(ValueError):
    """A sum over the steps of an episode without a horizon is infinite."""


class Unreliable(UserWarning):
    """A run's standard errors should not be trusted. Its result's ``warnings`` say why.

    Examples
    --------
    >>> import warnings
    >>> import varsim as vs
    >>> rare = vs.MDP.bandit([0, 1]), vs.Softmax([[0, -9]])
    >>> with warnings.catch_warnings(action="ignore", category=vs.Unreliable):
    ...     vs.simulate(*rare, vs.Reinforce(), n=100, rng=0).reliable
    False
    """

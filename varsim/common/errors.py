"""The errors and warnings that callers may want to tell apart."""


class Intractable(ValueError):
    """An exact answer is out of reach. The message says why, and what to use in its place."""


class Diverges(ValueError):
    """A sum over the steps of an episode without a horizon is infinite."""


class Unreliable(UserWarning):
    """A run's standard errors should not be trusted."""

"""How far the exact routes go."""


class Intractable(ValueError):
    """An estimator has no exact moments on this problem at a sensible cost; the text says why."""

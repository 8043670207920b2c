"""Linear-quadratic-Gaussian problems, and the Gaussian policies that act in them."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from varsim.common import checks
from varsim.common.arrays import Floats, frozen
from varsim.common.text import Text

MAX_STATES, MAX_ACTIONS = 32, 16  # dimensions
MAX_EPISODE = 200_000  # numbers: the horizon times the dimensions of state and action
MAX_LOG_STD = 100
_ROUNDING = 1e-9  # in a correlation


@dataclass(frozen=True, eq=False, repr=False, init=False)
class LQG:
    """A problem with linear dynamics, a quadratic cost and Gaussian noise.

    With a state s of n numbers and an action a of m, the objective is J = E[sum of gamma^t r_t]::

        s_0 ~ N(start, start_cov)
        r   = -(s'Qs + a'Ra)
        s'  = A s + B a + w,   w ~ N(0, noise)

    A number stands for that multiple of the identity, or for a constant vector.

    Parameters
    ----------
    A, B : array_like
        The dynamics, ``[n, n]`` and ``[n, m]``. n is at most 32, and m at most 16.
    Q, R : array_like
        The costs of the state and of the action, ``[n, n]`` and ``[m, m]``.
    noise : array_like
        The covariance of w, ``[n, n]``. It may be singular.
    start, start_cov : array_like
        The first state's mean, ``[n]``, and its covariance, which may be singular.
    horizon : int
        The steps in an episode. horizon * (n + m) is at most 200,000.
    gamma : float
        The discount, from 0 to 1.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.LQG([[1, 0.1], [0, 1]], [[0], [0.1]], 1, 0.01, start=[1, 0])
    LQG(n=2, m=1, horizon=20, gamma=1.0)
    """

    A: Floats
    B: Floats
    Q: Floats
    R: Floats
    _: KW_ONLY
    noise: Floats
    start: Floats
    start_cov: Floats
    horizon: int
    gamma: float

    def __init__(
        self,
        A: ArrayLike,
        B: ArrayLike,
        Q: ArrayLike,
        R: ArrayLike,
        *,
        noise: ArrayLike = 0.0,
        start: ArrayLike = 0.0,
        start_cov: ArrayLike = 0.0,
        horizon: int = 20,
        gamma: float = 1.0,
    ) -> None:
        arrays = _filled(
            {},
            A=(A, "nn"),
            B=(B, "nm"),
            Q=(Q, "nn"),
            R=(R, "mm"),
            noise=(noise, "nn"),
            start=(start, "n"),
            start_cov=(start_cov, "nn"),
        )
        for name in ("noise", "start_cov"):
            square_root(name, arrays[name])
        horizon = checks.count("horizon", horizon, 1, MAX_EPISODE // sum(arrays["B"].shape))
        vars(self).update(arrays, horizon=horizon, gamma=checks.number("gamma", gamma, 0, 1))

    @property
    def shape(self) -> tuple[int, int]:
        """(n, m): the dimensions of the state and of the action."""
        return len(self.A), len(self.R)

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed, such as ``horizon``."""
        return replace(self, **changes)

    @property
    def setting(self) -> Text:
        """The problem's size, horizon and discount in a line."""
        (n, m), T, gamma = self.shape, self.horizon, f"{self.gamma:.15g}"
        return Text(
            f"{n}-dimensional state, {m}-dimensional action, horizon {T:,}, gamma {gamma}",
            f"{n} 维连续状态，{m} 维连续动作，{T:,} 步，折扣 {gamma}",
        )

    def describe_start(self) -> str:
        """A sentence on where episodes start."""
        mean, std = (
            np.array2string(x, separator=", ", threshold=8, formatter={"float": "{:.4g}".format})
            for x in (self.start, np.sqrt(np.diagonal(self.start_cov)))
        )
        spread = f", with standard deviations {std}" if self.start_cov.any() else ""
        return f"Episodes start at {mean}{spread}."

    def describe(self, parameter: int) -> str:
        """``gain[0, 1]``: the name of an entry of a Gaussian policy's flat parameters."""
        n, m = self.shape
        if parameter < m * n:
            return checks.place("gain", divmod(parameter, n))
        kind, action = divmod(parameter - m * n, m)
        return checks.place(("offset", "log_std")[kind], [action])

    def __repr__(self) -> str:
        n, m = self.shape
        return f"LQG({n=}, {m=}, horizon={self.horizon}, gamma={self.gamma})"


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Gaussian:
    """The policy a = gain @ s + offset + exp(log_std) * eps, with eps standard normal.

    Its parameters are flat: ``gain.ravel()``, then ``offset``, then ``log_std``. A number stands
    for that multiple of the identity, or for a constant vector, in the size that the problem has.

    Parameters
    ----------
    gain : array_like
        ``[m, n]``, for a state of n numbers and an action of m.
    offset : array_like
        ``[m]``: the mean action in state 0.
    log_std : array_like
        ``[m]``: the natural log of each action's standard deviation, from -100 to 100.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.Gaussian([[-1, -0.5]], log_std=-2).parameters
    array([-1. , -0.5,  0. , -2. ])
    """

    gain: Floats
    offset: Floats
    log_std: Floats

    def __init__(self, gain: ArrayLike, offset: ArrayLike = 0.0, log_std: ArrayLike = 0.0) -> None:
        given = {"gain": gain, "offset": offset, "log_std": log_std}
        vars(self).update({name: checks.finite(name, value) for name, value in given.items()})
        rule = f"it must be from -{MAX_LOG_STD} to {MAX_LOG_STD}"
        checks.require(np.abs(self.log_std) <= MAX_LOG_STD, "log_std", self.log_std, rule)
        self._arrays({})

    @property
    def parameters(self) -> Floats:
        """The flat parameters. Where the gain is a number, ``on(problem)`` gives them in full."""
        return np.concatenate([array.ravel() for array in self._arrays({}).values()])

    def on(self, problem: LQG) -> Self:
        """The same policy, with each number written out in the size that ``problem`` has."""
        return type(self)(**self._arrays(dict(zip("nm", problem.shape, strict=True))))

    def _arrays(self, sizes: dict[str, int]) -> dict[str, Floats]:
        return _filled(
            sizes, gain=(self.gain, "mn"), offset=(self.offset, "m"), log_std=(self.log_std, "m")
        )

    def __repr__(self) -> str:
        inside = (
            f"{name}={array.tolist() if array.size <= 8 else f'<array {array.shape}>'}"
            for name, array in vars(self).items()
        )
        return f"Gaussian({', '.join(inside)})"


def square_root(name: str, covariance: Floats) -> Floats:
    """``[n, rank]``: an L with L L' = ``covariance``, which must be one."""
    variances = np.diagonal(covariance)
    checks.require(
        np.diag(variances) >= 0, name, covariance, "a covariance must be positive semi-definite"
    )
    # As correlations, so that a small variance is not lost beside a large one.
    std = np.sqrt(variances)
    scale = np.where(std > 0, std, std.max() or 1)
    with np.errstate(over="ignore"):
        correlation = (covariance / scale / scale[:, None]).clip(-2, 2)
    symmetric = np.abs(correlation - correlation.T) <= _ROUNDING
    checks.require(symmetric, name, covariance, "a covariance must be symmetric")
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -_ROUNDING:
        raise ValueError(f"{name} is not positive semi-definite, but a covariance must be")
    kept = values > 1e-14 * values[-1]
    return std[:, None] * vectors[:, kept] * np.sqrt(values[kept])


def _filled(sizes: dict[str, int], **given: tuple[ArrayLike, str]) -> dict[str, Floats]:
    """Each value as an array with the named axes, whose ``sizes`` the first arrays settle."""
    arrays = {name: checks.finite(name, value) for name, (value, _) in given.items()}
    for name, (_, axes) in given.items():
        shape, wanted = arrays[name].shape, f"a number or [{', '.join(axes)}]"
        if not shape:
            continue
        if len(shape) != len(axes) or 0 in shape:
            raise ValueError(f"{name} has shape {shape}, but it must be {wanted}")
        for axis, size in zip(axes, shape, strict=True):
            sizes.setdefault(axis, size)
        checks.shaped(name, arrays[name], {wanted: tuple(sizes[axis] for axis in axes)})
    n = sizes.setdefault("n", sizes.get("m", 1))
    checks.count("n, the state's dimension,", n, 1, MAX_STATES)
    checks.count("m, the action's dimension,", sizes.setdefault("m", n), 1, MAX_ACTIONS)
    for name, (_, axes) in given.items():
        value, shape = arrays[name], tuple(sizes[axis] for axis in axes)
        if value.ndim:
            continue
        if value and shape[0] != shape[-1]:
            raise ValueError(
                f"{name} is {value}, a multiple of the identity, "
                f"but it must be [{', '.join(axes)}] = {shape}"
            )
        arrays[name] = frozen(value * (np.eye(*shape) if len(shape) == 2 else np.ones(shape)))
    return arrays

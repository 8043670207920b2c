"""The two forms that estimators are lowered to. The engines know no estimator by name."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats, frozen
from varsim.dynamics import Chain
from varsim.estimators.paths import Paths
from varsim.policies import Scores, Softmax
from varsim.problems import MDP

MAX_COUNT = 10**6  # of steps or episodes, in any argument of an estimator

Estimand = Literal["gradient", "J"]
PerPair = float | Floats  # one number, or [S, A]


@dataclass(frozen=True, eq=False)
class Recursion:
    """An estimator that is linear in the rewards: exact on any problem, and the fastest to sample.

    Going back from an episode's end, with each coefficient taken at the step's state and action::

        q_t      = r_t + gamma * B_{t+1}                  a return from step t
        delta_t  = r_t + gamma * V_{t+1} - V_t            the TD error
        B_t      = V_t + trace * (q_t - V_t) + td * delta_t
        weight_t = gain * (q_t - V_t) + offset_t
        G_t      = weight_t * psi_t + carry * G_{t+1}

    B and V are 0 after termination. With W the product of ``ratio`` over the episode, one draw is::

        W * G_0                               by default,
        W * (B_0 - whole) * sum of psi_t      if ``whole`` is given,
        W * B_0                               if the estimand is J.

    Parameters
    ----------
    chain : Chain
        The problem under the policy that acts, from `on_policy`.
    carry, gain, trace, ratio : float or ndarray
        A number or ``[S, A]``. ``carry=gamma`` with the other defaults is reward-to-go.
    td : float or ndarray
        A number, ``[S, A]`` or ``[T, S, A]``.
    critic : ndarray, optional
        V, as ``[T, S]``, or ``[1, S]`` for every step.
    bootstrap : ndarray, optional
        ``[S]``: B and V after the chain's last step, in place of 0.
    offset : ndarray, optional
        ``[T, S, A]``, or ``[1, S, A]`` for every step.
    whole : float or ndarray, optional
        The baseline of a whole return: a number, or shaped like the parameters.
    estimand : {"gradient", "J"}
        What is estimated.
    reward_shift : ndarray, optional
        Shaped like ``offset``, and added to r_t wherever it appears.

    Examples
    --------
    >>> import varsim as vs
    >>> class Fading(vs.Estimator):
    ...     def lower(self, mdp, policy):
    ...         chain = vs.estimators.on_policy(mdp, policy)
    ...         return vs.estimators.Recursion(chain, carry=mdp.gamma, trace=0.5)
    >>> mdp, policy = vs.problems.three_states(), vs.Softmax([[0.0, 0.0]] * 3)
    >>> round(vs.exact(mdp, policy, Fading()).scale, 3)
    -0.338
    """

    chain: Chain  # under the policy that acts
    carry: PerPair = 1.0
    gain: PerPair = 1.0
    trace: PerPair = 1.0
    td: PerPair = 0.0  # or [chain.rows or 1, S, A]
    ratio: PerPair = 1.0
    critic: Floats | None = None  # [chain.rows or 1, S]
    bootstrap: Floats | None = None  # [S]
    offset: Floats | None = None  # [chain.rows or 1, S, A]
    whole: float | Floats | None = None  # a number, or shaped like the parameters
    estimand: Estimand = "gradient"
    reward_shift: Floats | None = None  # [chain.rows or 1, S, A]

    size = sharing = cost = 1  # as in PathRule: a draw is one episode

    def __post_init__(self) -> None:
        # The engines index these flat and unchecked, so a wrong shape would be misread.
        (S, A), T = checks.instance("chain", self.chain, Chain).shape, self.chain.rows
        per_pair: dict[str, tuple[int, ...]] = {"a number": (), "[S, A]": (S, A)}
        over_time = {"[1, S, A]": (1, S, A), "[T, S, A]": (T, S, A)}
        shapes: dict[str, dict[str, tuple[int, ...]]] = {
            **dict.fromkeys(("carry", "gain", "trace", "ratio"), per_pair),
            "td": {**per_pair, **over_time},
            "critic": {"[1, S]": (1, S), "[T, S]": (T, S)},
            "bootstrap": {"[S]": (S,)},
            "offset": {**over_time},
            "reward_shift": {**over_time},
        }
        for name, allowed in shapes.items():
            if (value := getattr(self, name)) is not None:
                checks.shaped(name, np.asarray(value), allowed)
        checks.choice("estimand", self.estimand, get_args(Estimand))


class Contrast(NamedTuple):
    """Sums over a matrix M whose rows sum to 0, where episode i has weight sum_j M[i, j] R_j."""

    trace: float
    own: float  # of M[i, i]^2
    others: float  # of M[i, j]^2, off the diagonal
    mutual: float  # of M[i, j] M[j, i], off the diagonal


class Centring(NamedTuple):
    """Every step of a group's episode i has the weight ``gains[i] * (R_i - shares @ R)``."""

    gains: Floats  # [episodes in a group]
    shares: Floats  # the same, summing to 1
    spread: tuple[float, int] | None = None  # (eps, ddof): also divide by the group's std + eps
    per: Literal["response", "batch"] | None = None  # ... and by the episode's steps, or the draw's


@dataclass(frozen=True, eq=False)
class Tally:
    """Weights that see a group only through how many of its episodes have each return.

    A step's weight is the sum over j of ``coefficients[j] * tokens[j, s, a]``, where
    ``coefficients(returns, counts)`` maps ``[..., distinct]`` to ``[j, ..., distinct]``.
    It is then divided by the steps of its episode, or of the whole draw, as ``per`` says.
    """

    coefficients: Callable[[Floats, Floats], Floats]
    tokens: Floats  # [j, S, A]
    per: Literal["response", "batch"] | None


@dataclass(frozen=True, eq=False)
class PathRule:
    """Any estimator, as a function of stored episodes: exact where they can be listed.

    A draw takes ``size`` episodes, and is the sum over all their steps of weight * psi. ``weigh``
    returns the weights in one of these shapes, whose padding is ignored::

        [draw, member, step]        on the score of the action taken
        [draw, member, 1]           the same for every step of an episode
        [draw, member, step, A]     on the score of every action of the step's state
        [draw]                      the estimate itself, if the estimand is J

    Parameters
    ----------
    chain : Chain
        The problem under the policy that acts, from `on_policy`.
    weigh : callable
        From `Paths` to weights. To reach other processes it must pickle, as a method or a module's
        function does.
    size : int
        The episodes in a draw.
    shared_start : bool
        Whether a group's episodes all start in the same state.
    estimand : {"gradient", "J"}
        What is estimated.
    groups : int
        A draw is this many groups of equal size, one after another.
    reused : int
        The episodes of a draw that earlier draws have paid for.
    symmetric : bool
        A promise that the order of a group's episodes does not matter, so that `exact` lists fewer
        draws.
    linear : bool
        A promise that the weights are affine in the rewards. `exact` needs that of a rule when
        rewards are noisy, and tests it unless it is promised.
    contrast, tally, centring : optional
        Structure that the built-in estimators declare, for the engines' short cuts.

    Examples
    --------
    >>> import varsim as vs
    >>> class Best(vs.Estimator):
    ...     def lower(self, mdp, policy):
    ...         chain = vs.estimators.on_policy(mdp, policy)
    ...         return vs.estimators.PathRule(chain, self.weigh, size=2)
    ...
    ...     def weigh(self, paths):
    ...         return (paths.returns > paths.returns.mean(1, keepdims=True))[..., None]
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> print(vs.exact(mdp, policy, Best()).mean)
    [[ 0.25 -0.25]]
    """

    chain: Chain  # under the policy that acts
    weigh: Callable[[Paths], Floats]
    size: int = 1
    shared_start: bool = False  # whether a group's episodes start in the same state
    estimand: Estimand = "gradient"
    groups: int = 1  # a draw is this many equal runs of episodes
    reused: int = 0  # episodes that earlier draws have paid for

    # Promises about `weigh`, each of which lets `exact` reach further.
    symmetric: bool = False  # the order of a group's episodes does not matter
    linear: bool = False  # given the branches, the weights are affine in the rewards
    contrast: Contrast | None = None  # for each group
    tally: Tally | None = None
    centring: Centring | None = None  # lets `simulate` weigh inside its kernels

    def __post_init__(self) -> None:
        checks.instance("chain", self.chain, Chain)
        if not callable(self.weigh):
            raise TypeError(f"weigh must be a function of the paths, not {self.weigh!r:.60}")
        checks.choice("estimand", self.estimand, get_args(Estimand))
        size = checks.count("size", self.size)
        groups, reused = checks.count("groups", self.groups), checks.count("reused", self.reused, 0)
        if size % groups:
            raise ValueError(f"size is {size}, which cannot be split into {groups} equal groups")
        if reused >= size:
            raise ValueError(f"reused is {reused}, but it must be less than size, {size}")
        vars(self).update(size=size, groups=groups, reused=reused)
        for name in ("gains", "shares") if self.centring else ():
            checks.shaped(
                name, getattr(self.centring, name), {"[size / groups]": (size // groups,)}
            )

    @property
    def cost(self) -> int:
        """The trajectories that one draw is charged."""
        return self.size - self.reused

    @property
    def sharing(self) -> int:
        """How many consecutive episodes of a draw start in the same state."""
        return self.size // self.groups if self.shared_start else 1

    def weights(self, paths: Paths) -> Floats:
        """``weigh(paths)``, refused unless it has one of the shapes above."""
        draws, members, steps = paths.shape
        found = self.weigh(paths.copy())  # it may write to what it is given
        if found is None or np.iscomplexobj(found):
            raise TypeError(f"weigh must return an array of real numbers, not {found!r:.60}")
        weights = np.asarray(found, float)
        shapes: dict[str, tuple[int, ...]] = {"[draw]": (draws,)}
        if self.estimand == "gradient":
            shapes = {
                "[draw, member, step]": (draws, members, steps),
                "[draw, member, 1]": (draws, members, 1),
                "[draw, member, step, A]": (draws, members, steps, self.chain.shape[1]),
            }
        checks.shaped("what weigh returns", weights, shapes)
        return weights


Form = Recursion | PathRule


@dataclass(frozen=True, eq=False, repr=False)
class Estimator(ABC):
    """The base class of estimators: a frozen description of how trajectories become an estimate.

    A subclass defines ``lower(mdp, policy)``, which returns one of two forms: a `Recursion` or a
    `PathRule`. That is all that `exact`, `simulate`, `compare` and `train` need.

    Examples
    --------
    >>> import varsim as vs
    >>> class Doubled(vs.Estimator):
    ...     def lower(self, mdp, policy):
    ...         chain = vs.estimators.on_policy(mdp, policy)
    ...         return vs.estimators.Recursion(chain, carry=mdp.gamma, gain=2.0)
    >>> mdp, policy = vs.problems.three_states(), vs.Softmax([[0.0, 0.0]] * 3)
    >>> round(vs.exact(mdp, policy, Doubled()).scale, 3)
    2.0
    """

    @abstractmethod
    def lower(self, mdp: MDP, policy: Softmax) -> Form:
        """This estimator's form on one problem and policy."""

    def _keep(self, **checked: object) -> None:
        """Replace arguments by their checked forms, in ``__post_init__``."""
        vars(self).update(checked)

    def _check_numbers(
        self, *names: str, low: float = -np.inf, high: float = np.inf, optional: bool = False
    ) -> None:
        for name in names:
            if not (optional and getattr(self, name) is None):
                self._keep(**{name: checks.number(name, getattr(self, name), low, high)})

    def _check_counts(self, *names: str, low: int = 1, optional: bool = False) -> None:
        for name in names:
            if not (optional and getattr(self, name) is None):
                self._keep(**{name: checks.count(name, getattr(self, name), low, MAX_COUNT)})

    def _check_flags(self, *names: str) -> None:
        for name in names:
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise TypeError(f"{name} must be True or False, not {value!r:.60}")

    def _check_uncoupled(self, size: int, option: str) -> None:
        if size > 1:
            raise ValueError(
                f"size is {size}, but {option} treats each episode alone; "
                "to average independent draws, give exact or simulate a batch"
            )

    def __repr__(self) -> str:
        """The call that makes it, without the arguments left at their defaults."""
        arguments = []
        for field in sorted(fields(self), key=lambda field: bool(field.kw_only)):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                arguments.append(f"{field.name}=<array {value.shape}>")
            elif inspect.isfunction(value):
                arguments.append(f"{field.name}={value.__name__}")
            elif value != field.default:
                arguments.append(f"{field.name}={value!r}")
        return f"{type(self).__name__}({', '.join(arguments)})"


def lowered(mdp: MDP, policy: Softmax, estimator: Estimator) -> tuple[Form, Scores]:
    """Check a request, and return the estimator's form and the policy's scores."""
    checks.instance("mdp", mdp, MDP)
    scores = checks.instance("policy", policy, Softmax).scores(mdp.available)
    if isinstance(estimator, type) and issubclass(estimator, Estimator):
        name = estimator.__name__
        raise TypeError(f"estimator is the class {name}; make one by calling it, as {name}(...)")
    if inspect.isfunction(estimator):
        raise TypeError(
            "estimator is a function; wrap it as vs.estimators.FromPaths(function) if it weighs "
            "paths, or give it to vs.audit if it is a loss"
        )
    checks.instance("estimator", estimator, Estimator)  # type: ignore[type-abstract]
    form = estimator.lower(mdp, policy)
    if not isinstance(form, Form):
        name = type(estimator).__name__
        raise TypeError(f"{name}.lower must return a Recursion or a PathRule, not {form!r:.60}")
    _seal(form.chain, mdp.shape)
    if isinstance(form, Recursion) and form.whole is not None:
        allowed = {"a number": (), "the parameters' shape": scores.shape}
        checks.shaped("whole", np.asarray(form.whole), allowed)
    chain = sampled_chain(form)
    return form if chain is form.chain else replace(form, chain=chain), scores


def sampled_chain(form: Form) -> Chain:
    """The form's chain, on which episodes stop early if the estimate has settled by then."""
    if isinstance(form, Recursion) and form.whole is None and np.all(form.ratio == 1):
        of_J = form.estimand == "J"
        return form.chain.faded(form.chain.gamma * form.trace if of_J else form.carry)
    return form.chain


def draw_cost(mdp: MDP, policy: Softmax, estimator: Estimator) -> int:
    """The trajectories that one draw of an estimator is charged.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The policy.
    estimator : Estimator
        The estimator.

    Returns
    -------
    int
        All that the draw samples, except those that earlier draws have paid for.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> vs.estimators.draw_cost(mdp, policy, vs.RLOO(4, prompts=8))
    32
    """
    return lowered(mdp, policy, estimator)[0].cost


def _seal(chain: Chain, shape: tuple[int, int]) -> None:
    """Check a form's chain and make it read-only, as the kernels follow it and check no index."""
    (S, A), state, successor = shape, chain.state, chain.successor
    columns = state, chain.pair, successor, chain.probability, chain.reward, chain.reward_std
    checks.number("the chain's gamma", chain.gamma, 0, 1)
    if chain.horizon is not None:
        checks.count("the chain's horizon", chain.horizon, 1, checks.MAX_HORIZON)
    if not (
        (chain.shape, chain.start.shape) == (shape, (S,))
        and all(column.shape == (len(state),) for column in columns)
        and all(column.dtype.kind == "i" for column in columns[:3])
        and np.array_equal(state, chain.pair // A)
        and (state[0], state[-1]) == (0, S - 1)
        and (np.diff(state) >= 0).all()
        and 0 <= successor.min() <= successor.max() <= S
        and min(chain.probability.min(), chain.start.min()) >= 0
        and abs(np.append(chain.by_state(chain.probability), chain.start.sum()) - 1).max() < 1e-6
    ):
        raise ValueError("the form's chain does not fit the problem; make it with on_policy")
    for column in (chain.start, *columns):
        frozen(column)

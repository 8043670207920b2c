"""Estimators that compare several responses to one prompt, and need no critic."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats, Ints
from varsim.dynamics.truth import on_policy
from varsim.estimators import along_paths, tables
from varsim.estimators.batch_baselines import mean_contrast
from varsim.estimators.forms import Centring, Estimator, PathRule, Tally
from varsim.estimators.paths import Paths
from varsim.estimators.ratios import acting, clipped, probabilities, ratios
from varsim.estimators.unpadded import Steps, Unpadded
from varsim.policies import Softmax
from varsim.problems import MDP


@dataclass(frozen=True, eq=False, repr=False)
class _Group(Estimator):
    size: int
    _: KW_ONLY
    average: float | str = 1.0
    prompts: int = 1
    behavior: Softmax | None = None
    clip: float | None = 0.2
    reference: Softmax | None = None
    kl_coef: float = 0.0
    allow_uncovered: bool = False

    def __post_init__(self) -> None:
        self._check_counts("size", low=2)
        self._check_counts("prompts")
        self._keep(average=tables.divisor("average", self.average, "response", "batch"))
        self._check_numbers("clip", low=0, optional=True)
        self._check_numbers("kl_coef", low=0)
        self._check_flags("allow_uncovered")
        if self.behavior is not None:
            checks.instance("behavior", self.behavior, Softmax)
        if self.reference is not None or self.kl_coef:
            checks.instance("reference", self.reference, Softmax)

    @property
    def _gain(self) -> float:
        """The constant factor on a return's deviation from the group's mean."""
        return 1.0

    @property
    def _spread(self) -> tuple[float, int] | None:
        """(eps, ddof), if deviations are divided by their standard deviation."""
        return None

    def lower(self, mdp: MDP, policy: Softmax) -> PathRule:
        tokens = [np.ones(mdp.shape)]
        if self.behavior is None:
            chain = on_policy(mdp, policy)
        else:
            chain = acting(mdp, self.behavior)
            tokens = [*clipped(ratios(mdp, policy, self.behavior, self.allow_uncovered), self.clip)]
        if self.kl_coef:
            tokens.append(self.kl_coef * self._kl_weights(mdp, policy))

        per = self.average if isinstance(self.average, str) else None
        episodes = self.size * self.prompts
        share = 1.0 if per == "batch" else 1 / episodes / (1.0 if per else float(self.average))
        tally = Tally(partial(self._coefficients, share), np.array(tokens), per)  # type: ignore[arg-type]
        plain, contrast, centring = len(tokens) == 1, None, None
        if plain:
            gains, shares = (np.full(self.size, x) for x in (share * self._gain, 1 / self.size))
            centring = Centring(gains, shares, self._spread, per)  # type: ignore[arg-type]
            weigh: Callable[[Paths], Floats] = partial(self._weigh_responses, tally)
        else:
            by_branch = np.zeros((len(chain.pair), 3))
            by_branch[:, : len(tokens)] = np.reshape(tokens, (len(tokens), -1)).T[chain.pair]
            weigh = Unpadded(chain, partial(self._weigh_tokens, tally, by_branch))
        linear = self.behavior is None and not isinstance(self, GRPO)
        if linear and plain and per is None:
            contrast = mean_contrast(self.size, share * self._gain)
        return PathRule(
            chain,
            weigh,
            episodes,
            shared_start=True,
            groups=self.prompts,
            symmetric=True,
            linear=linear,
            contrast=contrast,
            tally=tally,
            centring=centring,
        )

    def _kl_weights(self, mdp: MDP, policy: Softmax) -> Floats:
        """Minus the gradient of x - log x - 1, with x = reference / policy, is (x - 1) psi."""
        assert self.reference is not None
        pi = policy.probabilities(mdp.available)
        taken = (pi if self.behavior is None else probabilities(mdp, self.behavior)) > 0
        with np.errstate(all="ignore"):
            x = np.where(taken, probabilities(mdp, self.reference, "reference") / pi, 1)
        if (wrong := ~np.isfinite(x) | (x == 0)).any():
            where = mdp.describe(*np.argwhere(wrong)[0])
            raise ValueError(
                f"the KL term is infinite at {where}, where reference or policy has probability 0"
            )
        return x - 1

    def _coefficients(self, share: float, R: Floats, counts: Floats) -> Floats:
        deviations = R - R[..., :1]  # so that equal returns give exactly 0
        deviations -= np.einsum("...k,...k->...", deviations, counts)[..., None] / self.size
        A = share * self._gain * deviations
        if self._spread:
            eps, ddof = self._spread
            squares = np.einsum("...k,...k,...k->...", deviations, deviations, counts)[..., None]
            A *= along_paths.inverse_spread(np.sqrt(squares / (self.size - ddof)), R[..., :1], eps)
        rows = [A] if self.behavior is None else [np.maximum(A, 0), np.minimum(A, 0)]
        return np.array([*rows, np.full(A.shape, share)] if self.kl_coef else rows)

    def _factors(self, tally: Tally, returns: Floats, lengths: Ints) -> Floats:
        """``[j, draw, member]``: each response's factor on the j-th table of the tokens."""
        R = returns.reshape(-1, self.size)
        factors = tally.coefficients(R, np.ones(self.size)).reshape(-1, *returns.shape)
        if tally.per is not None:
            factors /= lengths if tally.per == "response" else lengths.sum(1, keepdims=True)
        return factors

    def _weigh_responses(self, tally: Tally, paths: Paths) -> Floats:
        return self._factors(tally, paths.returns, paths.lengths)[0, ..., None]

    def _weigh_tokens(self, tally: Tally, tokens: Floats, steps: Steps) -> Floats:
        factors = np.zeros((3, *steps.lengths.shape))
        factors[: len(tally.tokens)] = self._factors(tally, steps.returns(), steps.lengths)
        return steps.spread(factors, tokens)


@dataclass(frozen=True, eq=False, repr=False)
class RLOO(_Group):
    """REINFORCE leave-one-out: the mean over a group of ``A_i (sum of psi_t)``.

    A_i is the return of response i minus the mean return of the others. With the default options it
    is unbiased.

    Parameters
    ----------
    size : int
        The responses in a group, at least 2. All start in one state, the prompt.
    average : float or str
        What a response's sum over its steps is divided by: a number; "response" for its own length;
        or "batch" for the mean length over the draw.
    prompts : int
        The groups in a draw, each with a prompt of its own.
    behavior : Softmax, optional
        The old policy, if it drew the responses. Each score is then weighted by its ratio.
    clip : float or None
        With a ``behavior``, ratios are clipped to 1 ± ``clip`` as in `PPO`. None is no clip.
    reference : Softmax, optional
        The policy that the KL term pulls towards.
    kl_coef : float
        Each step is charged this times x - log x - 1, where x is the reference's probability of the
        action over the policy's.
    allow_uncovered : bool
        Accept a behaviour that never takes an action of the target's, and the bias that follows.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> for size in 2, 8:
    ...     result = vs.exact(mdp, policy, vs.RLOO(size))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 1.000, variance 0.125
    scale 1.000, variance 0.004
    """

    @property
    def _gain(self) -> float:
        return self.size / (self.size - 1)


@dataclass(frozen=True, eq=False, repr=False)
class DrGRPO(_Group):
    """GRPO without its division: the mean over a group of ``(R_i - mean of R) (sum of psi_t)``.

    With the default options its mean is the gradient times (size - 1) / size.

    Parameters
    ----------
    size : int
        The responses in a group, at least 2. All start in one state, the prompt.
    average : float or str
        What a response's sum over its steps is divided by: a number; "response" for its own length;
        or "batch" for the mean length over the draw.
    prompts : int
        The groups in a draw, each with a prompt of its own.
    behavior : Softmax, optional
        The old policy, if it drew the responses. Each score is then weighted by its ratio.
    clip : float or None
        With a ``behavior``, ratios are clipped to 1 ± ``clip`` as in `PPO`. None is no clip.
    reference : Softmax, optional
        The policy that the KL term pulls towards.
    kl_coef : float
        Each step is charged this times x - log x - 1, where x is the reference's probability of the
        action over the policy's.
    allow_uncovered : bool
        Accept a behaviour that never takes an action of the target's, and the bias that follows.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> for size in 2, 8:
    ...     result = vs.exact(mdp, policy, vs.DrGRPO(size))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 0.500, variance 0.031
    scale 0.875, variance 0.003
    """


@dataclass(frozen=True, eq=False, repr=False)
class GRPO(_Group):
    """Group relative policy optimisation: the mean over a group of ``A_i (sum of psi_t)``.

    A_i = (R_i - mean) / (std + eps), with the mean and standard deviation of the group's returns.
    The division gives each prompt a weight of its own, which can turn the gradient.

    Parameters
    ----------
    size : int
        The responses in a group, at least 2. All start in one state, the prompt.
    eps : float
        Added to the standard deviation. Equal returns have advantage 0 even if it is 0.
    ddof : int
        The variance divides by ``size - ddof``.
    average : float or str
        What a response's sum over its steps is divided by: a number; "response" for its own length;
        or "batch" for the mean length over the draw.
    prompts : int
        The groups in a draw, each with a prompt of its own.
    behavior : Softmax, optional
        The old policy, if it drew the responses. Each score is then weighted by its ratio.
    clip : float or None
        With a ``behavior``, ratios are clipped to 1 ± ``clip`` as in `PPO`. None is no clip.
    reference : Softmax, optional
        The policy that the KL term pulls towards.
    kl_coef : float
        Each step is charged this times x - log x - 1, where x is the reference's probability of the
        action over the policy's.
    allow_uncovered : bool
        Accept a behaviour that never takes an action of the target's, and the bias that follows.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> for size in 2, 8:
    ...     result = vs.exact(mdp, policy, vs.GRPO(size))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 0.707, variance 0.062
    scale 1.736, variance 0.006
    """

    eps: float = 1e-6
    ddof: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_numbers("eps", low=0)
        self._keep(ddof=checks.count("ddof", self.ddof, 0, self.size - 1))

    @property
    def _spread(self) -> tuple[float, int]:
        return self.eps, self.ddof

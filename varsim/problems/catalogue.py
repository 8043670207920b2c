"""Standard problems, each small by default. A random one is the same for the same ``rng``."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.problems.mdp import MDP
from varsim.problems.outcomes import MAX_PAIRS
from varsim.problems.registry import listed

_MAX_OUTCOMES = MAX_PAIRS
_END = "<end>"


@listed("Arms with normal means and Gaussian noise", "高斯老虎机：各臂均值随机，奖励带高斯噪声")
def gaussian_bandit(
    arms: int = 10, *, mean: float = 0.0, reward_std: float = 1.0, rng: Any = 0
) -> MDP:
    """One step, with arms whose means are drawn from N(``mean``, 1).

    `MDP.bandit` takes given means.

    Parameters
    ----------
    arms : int
        How many.
    mean : float
        The centre of the arms' means.
    reward_std : float
        The standard deviation of each reward's Gaussian noise.
    rng : int or numpy.random.Generator
        The seed of the problem's numbers.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.gaussian_bandit(3).shape
    (1, 3)
    """
    (A,) = _sizes(arms=arms)
    return MDP.bandit(_generator(rng).normal(checks.number("mean", mean), size=A), reward_std)


@listed("Arms that pay 1 or 0", "伯努利老虎机：每个臂的奖励为 1 或 0")
def bernoulli_bandit(probabilities: ArrayLike = (0.2, 0.5, 0.8)) -> MDP:
    """One step; an arm pays 1 with its probability, and otherwise 0.

    Parameters
    ----------
    probabilities : array_like
        ``[A]``, or ``[S, A]`` for S equally likely contexts or prompts.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.bernoulli_bandit([0.1, 0.9])
    MDP(S=1, A=2, outcomes=4, horizon=1, gamma=1.0)
    """
    p = checks.finite("probabilities", probabilities)
    if p.ndim not in (1, 2) or p.size == 0:
        raise ValueError(f"probabilities has shape {p.shape}, but it must be [A] or [S, A]")
    checks.require((p >= 0) & (p <= 1), "probabilities", p, "it must be from 0 to 1")
    p = np.atleast_2d(p)
    s, a, paid = np.indices((*p.shape, 2)).reshape(3, -1)
    chance = np.where(paid, p[s, a], 1 - p[s, a])
    return MDP.from_outcomes(s, a, chance, s, paid, 0, True, start=_uniform(len(p)), horizon=1)


@listed("A random context, then one arm", "上下文老虎机：先随机给出上下文，再选一个臂")
def contextual_bandit(
    contexts: int = 4, arms: int = 3, *, reward_std: float = 0.5, rng: Any = 0
) -> MDP:
    """One step from a uniform context. A mean is its context's N(0, 1) plus its own N(0, 1).

    Parameters
    ----------
    contexts, arms : int
        How many of each.
    reward_std : float
        The standard deviation of each reward's Gaussian noise.
    rng : int or numpy.random.Generator
        The seed of the problem's numbers.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.contextual_bandit(2, 3).start
    array([0.5, 0.5])
    """
    S, A = _sizes(contexts=contexts, arms=arms)
    generator = _generator(rng)
    means = generator.normal(size=(S, 1)) + generator.normal(size=(S, A))
    s, a = np.indices((S, A)).reshape(2, -1)
    return MDP.from_outcomes(
        s, a, 1, s, means[s, a], reward_std, True, start=_uniform(S), horizon=1
    )


@listed("A small reward now, or a large one far ahead", "链：眼前的小奖励，或远处的大奖励")
def chain(length: int = 5, *, slip: float = 0.1, horizon: int = 20, gamma: float = 1.0) -> MDP:
    """States in a row, with a small reward at once or a large one far ahead.

    Going back returns to the first state and pays 0.1. Going forward pays only in the last, 1 a
    step.

    Parameters
    ----------
    length : int
        The number of states.
    slip : float
        The probability that an action has the other's effect.
    horizon : int
        The most steps in an episode.
    gamma : float
        The discount.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.chain(3).action_names
    ('back', 'forward')
    """
    S, slip = checks.count("length", length, 1, _MAX_OUTCOMES // 4), _chance("slip", slip)
    s, a, forward = np.indices((S, 2, 2)).reshape(3, -1)
    return MDP.from_outcomes(
        s,
        a,
        probability=np.where(forward == a, 1 - slip, slip),
        next_state=np.where(forward, np.minimum(s + 1, S - 1), 0),
        reward=np.where(forward, s == S - 1, 0.1),
        horizon=horizon,
        gamma=gamma,
        action_names=("back", "forward"),
    )


@listed("Cross a slippery grid from corner to corner", "网格世界：在打滑的网格上走到对角")
def gridworld(
    rows: int = 4,
    columns: int = 4,
    *,
    slip: float = 0.1,
    step_reward: float = -0.04,
    goal_reward: float = 1.0,
    horizon: int | None = 50,
    gamma: float = 1.0,
) -> MDP:
    """From the top left cell to the bottom right, which ends the episode. A wall stops a move.

    Parameters
    ----------
    rows, columns : int
        The grid's size.
    slip : float
        The probability that a move veers to one side or the other.
    step_reward, goal_reward : float
        What the step into the goal pays is ``goal_reward``; every other pays ``step_reward``.
    horizon : int or None
        The most steps in an episode; None for no limit.
    gamma : float
        The discount.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.gridworld(2, 2).state_names
    ('r0c0', 'r0c1', 'r1c0', 'r1c1')
    """
    rows, columns = _sizes(12, rows=rows, columns=columns)
    slip, goal = _chance("slip", slip), rows * columns - 1
    if goal == 0:
        raise ValueError("rows and columns are both 1, but the grid needs a start and a goal")
    s, a, turn = np.indices((goal, 4, 3), np.int32).reshape(3, -1)
    down, right = np.array([[-1, 0, 1, 0], [0, 1, 0, -1]], np.int32)[:, (a + turn - 1) % 4]
    row, column = np.divmod(s, columns)
    reached = (row + down).clip(0, rows - 1) * columns + (column + right).clip(0, columns - 1)
    pay = checks.number("goal_reward", goal_reward), checks.number("step_reward", step_reward)
    return MDP.from_outcomes(
        s,
        a,
        probability=np.where(turn == 1, 1 - slip, slip / 2),
        next_state=reached,
        reward=np.where(reached == goal, *pay),
        terminated=reached == goal,
        horizon=horizon,
        gamma=gamma,
        state_names=[f"r{r}c{c}" for r in range(rows) for c in range(columns)],
        action_names=("up", "right", "down", "left"),
    )


@listed(
    "Sutton & Barto's Example 13.1: one state swaps left and right",
    "短走廊（Sutton & Barto 例 13.1）：中间状态左右颠倒",
)
def short_corridor(*, horizon: int | None = None, gamma: float = 1.0) -> MDP:
    """Three states before a goal, and -1 a step. The middle state swaps left and right.

    This is Sutton and Barto's Example 13.1. Going right with probability p in every state gives
    J = -2 (2 - p) / (p (1 - p)).

    Parameters
    ----------
    horizon : int or None
        The most steps in an episode; None for no limit.
    gamma : float
        The discount.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> round(vs.values(vs.problems.short_corridor(), vs.Softmax([[0, 0]] * 3)).J, 6)
    -12.0
    """
    s, a = np.indices((3, 2)).reshape(2, -1)
    reached = np.maximum(s + np.where((a == 1) != (s == 1), 1, -1), 0)
    return MDP.from_outcomes(
        s,
        a,
        probability=1,
        next_state=np.minimum(reached, 2),
        reward=-1,
        terminated=reached == 3,
        horizon=horizon,
        gamma=gamma,
        action_names=("left", "right"),
    )


def short_corridor_features() -> Floats:
    """Features that make the short corridor's states look alike.

    The two weights are then the logits of left and right.

    Returns
    -------
    ndarray
        ``[3, 2, 2]``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.Softmax([0, 0], features=vs.problems.short_corridor_features())
    Softmax(S=3, A=2, D=2)
    """
    return np.tile(np.eye(2), (3, 1, 1))


@listed(
    "A random MDP with a few successors for each action", "随机稀疏 MDP：每个动作只有几个后继状态"
)
def random_sparse(
    states: int = 32,
    actions: int = 4,
    successors: int = 3,
    *,
    horizon: int | None = 32,
    gamma: float = 0.99,
    reward_std: float = 0.0,
    stop: float = 0.0,
    rng: Any = 0,
) -> MDP:
    """A random problem with a uniform start, and an N(0, 1) reward for each state and action.

    Parameters
    ----------
    states, actions : int
        How many of each.
    successors : int
        Each state and action draws this many next states, with replacement, and their
        probabilities uniformly from the simplex.
    horizon : int or None
        The most steps in an episode; None for no limit.
    gamma : float
        The discount.
    reward_std : float
        The standard deviation of each reward's Gaussian noise.
    stop : float
        The probability that a step also ends the episode.
    rng : int or numpy.random.Generator
        The seed of the problem's numbers.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.random_sparse(100, 2, 5)
    MDP(S=100, A=2, outcomes=1000, horizon=32, gamma=0.99)
    """
    S, A, K = _sizes(states=states, actions=actions, successors=successors)
    generator, stop = _generator(rng), _chance("stop", stop)
    _sizes(K + bool(stop), states=S, actions=A)  # stopping is one more outcome
    chance = generator.dirichlet(np.ones(K), S * A) * (1 - stop)
    reached, reward = generator.integers(S, size=(S * A, K)), generator.normal(size=(S, A))
    if stop:
        chance = np.pad(chance, [(0, 0), (0, 1)], constant_values=stop)
        reached = np.pad(reached, [(0, 0), (0, 1)])
    s, a, k = np.indices((S, A, chance.shape[1]), np.int32).reshape(3, -1)
    outcomes = s, a, chance.ravel(), reached.ravel(), reward[s, a], reward_std, k == K
    return MDP.from_outcomes(*outcomes, start=_uniform(S), horizon=horizon, gamma=gamma)


@listed(
    "Write a response token by token; 1 if it holds the answer",
    "提示与回答：逐个 token 生成，回答含有答案得 1 分",
)
def prompts(
    answers: Sequence[str] = ("a", "ab", "aba"), *, tokens: str = "ab", length: int = 4
) -> MDP:
    """A language model in miniature, whose reward is 1 if its response contains the answer.

    A state is a prompt and the response so far; the first states are the prompts, in order. An
    action adds a token, or (the last) ends the response. Only the last step pays.

    Parameters
    ----------
    answers : sequence of str
        One for each of the equally likely prompts. A longer answer makes a harder prompt.
    tokens : str
        The characters that a response is made of.
    length : int
        The most steps in a response.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.prompts(["a"], length=2).state_names
    ('prompt 0', 'prompt 0: a', 'prompt 0: b')
    """
    T = checks.count("length", length, 1, 1000)
    if not checks.instance("tokens", tokens, str) or len(set(tokens)) < len(tokens):
        raise ValueError(f"tokens is {tokens!r:.60}, but it must be different characters")
    if isinstance(answers, str) or not len(answers):
        raise ValueError(f"answers is {answers!r:.60}, but it must list a string for each prompt")
    for i, answer in enumerate(answers):
        if set(checks.instance(f"answers[{i}]", answer, str)) - set(tokens):
            raise ValueError(f"answers[{i}] is {answer!r:.60}, but the tokens are {tokens!r}")
    if len(answers) * sum(len(tokens) ** t for t in range(T)) * (len(tokens) + 1) > 10**6:
        raise ValueError(f"length is {T}, which passes the limit of 1,000,000 states times actions")

    begun = ("".join(text) for t in range(T) for text in itertools.product(tokens, repeat=t))
    states = {key: s for s, key in enumerate(itertools.product(begun, range(len(answers))))}
    outcomes = []
    for (text, prompt), s in states.items():
        for a, token in enumerate([*tokens, ""]):
            ends = not token or len(text) + 1 == T
            reached = s if ends else states[text + token, prompt]
            outcomes.append((s, a, 1, reached, ends and answers[prompt] in text + token, 0, ends))
    return MDP.from_outcomes(
        *np.transpose(outcomes),
        start=np.pad(_uniform(len(answers)), (0, len(states) - len(answers))),
        horizon=T,
        state_names=[f"prompt {prompt}: {text}".removesuffix(": ") for text, prompt in states],
        action_names=(*tokens, _END),
    )


def _sizes(outcomes_each: int = 1, /, **named: int) -> list[int]:
    """Counts, refused before any array is made if their product is too large."""
    sizes = [checks.count(name, value) for name, value in named.items()]
    if outcomes_each * np.prod(sizes, dtype=float) > _MAX_OUTCOMES:
        given = ", ".join(f"{name}={size:,}" for name, size in zip(named, sizes, strict=True))
        raise ValueError(f"{given} would pass the limit of {_MAX_OUTCOMES:,} outcomes")
    return sizes


def _chance(name: str, value: float) -> float:
    return checks.number(name, value, 0, 1)


def _uniform(size: int) -> Floats:
    return np.full(size, 1 / size)


def _generator(rng: Any) -> np.random.Generator:
    return np.random.default_rng(checks.seed(rng))

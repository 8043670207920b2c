"""Small problems, policies, baselines and critics, for property-based tests.

Numbers lie on coarse grids, so that a counterexample shrinks to one that can be checked on paper.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.grids import text_table
from varsim.policies import Softmax
from varsim.problems import MDP

try:
    from hypothesis import note
    from hypothesis import strategies as st
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "the strategies of varsim.testing need hypothesis: pip install hypothesis"
    ) from error

_COLUMNS = "state", "action", "probability", "next state", "reward", "reward std", "terminated"
_SHORT = st.sampled_from([2, 3, 1])
_DISCOUNTS = st.sampled_from([1.0, 0.75, 0.5, 0.0])


@st.composite
def problems(
    draw: st.DrawFn,
    *,
    max_states: int = 3,
    max_actions: int = 3,
    horizons: st.SearchStrategy[int | None] = _SHORT,
    gammas: st.SearchStrategy[float] = _DISCOUNTS,
    noise: bool = True,
    termination: bool = True,
) -> MDP:
    """Small problems with action masks, random starts, and outcomes that share a next state.

    Parameters
    ----------
    max_states, max_actions : int
        The most states, and the most actions.
    horizons : SearchStrategy
        By default 1 to 3. It may give None, and then every action can end the episode.
    gammas : SearchStrategy
        The discounts; by default 1, 0.75, 0.5 and 0.
    noise : bool
        Whether rewards may have Gaussian noise.
    termination : bool
        Whether episodes may end before the horizon.

    Returns
    -------
    SearchStrategy
        Of `MDP`. A failing test prints the problem's outcomes.

    Examples
    --------
    >>> import varsim as vs
    >>> from hypothesis import given, settings
    >>> @settings(max_examples=5, deadline=None, database=None)
    ... @given(vs.testing.problems(max_states=2))
    ... def test(mdp):
    ...     assert mdp.shape[0] <= 2
    >>> test()
    """
    A, horizon = draw(st.integers(2, max_actions)), draw(horizons)
    noisy = noise and draw(st.booleans())
    # A list shrinks by dropping any of its states, and the next states wrap around to fit.
    each = _states(max_states, max_actions, noisy, termination)
    terminal, states = (
        draw(_ends(termination)),
        draw(st.lists(each, min_size=1, max_size=max_states)),
    )
    S, rows = len(states), []
    acting = S - (S > 1 and terminal)  # the last state may be terminal
    for state, (_, masked, actions) in enumerate(states[:acting]):
        for action, (first, *outcomes) in enumerate(actions[:A]):
            for k, (following, reward, std, done) in enumerate(outcomes[: 1 + (first < 1)]):
                done = done or following % S >= acting or (horizon is None and k == 0)
                if action != masked:
                    chance = 1 - first if k else first
                    rows.append((state, action, chance, following % S, reward, std, done))
    start = np.array([weight for weight, *_ in states])
    start[0] = 1
    mdp = MDP.from_outcomes(
        *zip(*rows, strict=True),
        start=start / start.sum(),
        horizon=horizon,
        gamma=draw(gammas),
        shape=(S, A),
    )
    note(text_table(_COLUMNS, [[f"{x:g}" for x in row[:-1]] + [str(row[-1])] for row in rows]))
    note(f"start = {mdp.start.tolist()}, horizon = {horizon}, gamma = {mdp.gamma}")
    return mdp


@st.composite
def policies(draw: st.DrawFn, mdp: MDP, *, features: bool | None = None) -> Softmax:
    """Softmax policies for a problem.

    Parameters
    ----------
    mdp : MDP
        The problem.
    features : bool, optional
        True for policies with features, False for tabular ones, and by default either.

    Returns
    -------
    SearchStrategy
        Of `Softmax`. A failing test prints the parameters.

    Examples
    --------
    >>> import varsim as vs
    >>> from hypothesis import given, settings
    >>> mdp = vs.problems.three_states(horizon=5)
    >>> @settings(max_examples=5, deadline=None, database=None)
    ... @given(vs.testing.policies(mdp, features=False))
    ... def test(policy):
    ...     assert vs.gradient(mdp, policy).shape == (3, 2)
    >>> test()
    """
    if draw(st.booleans()) if features is None else features:
        D = draw(st.integers(1, 3))
        return Softmax(
            draw(_arrays("weights", (D,), 1)), draw(_arrays("features", (*mdp.shape, D), 1))
        )
    return Softmax(draw(_arrays("logits", mdp.shape, 2)))


def behaviors(mdp: MDP) -> st.SearchStrategy[Softmax]:
    """Policies that take every available action, and so cover any target.

    Parameters
    ----------
    mdp : MDP
        The problem.

    Returns
    -------
    SearchStrategy
        Of tabular `Softmax` policies.

    Examples
    --------
    >>> import varsim as vs
    >>> from hypothesis import given, settings
    >>> mdp = vs.problems.three_states(horizon=5)
    >>> @settings(max_examples=5, deadline=None, database=None)
    ... @given(vs.testing.behaviors(mdp))
    ... def test(behavior):
    ...     assert behavior.probabilities().min() > 0
    >>> test()
    """
    return policies(mdp, features=False)


@st.composite
def cases(
    draw: st.DrawFn, /, *, features: bool | None = None, **options: Any
) -> tuple[MDP, Softmax]:
    """Pairs of a small problem and a policy for it.

    Parameters
    ----------
    features : bool, optional
        True for policies with features, False for tabular ones, and by default either.
    **options
        For `problems`.

    Returns
    -------
    SearchStrategy
        Of ``(mdp, policy)``.

    Examples
    --------
    >>> import varsim as vs
    >>> from hypothesis import given, settings
    >>> @settings(max_examples=5, deadline=None, database=None)
    ... @given(vs.testing.cases())
    ... def test(case):
    ...     assert abs(vs.exact(*case, vs.Reinforce()).bias).max() < 1e-9
    >>> test()
    """
    mdp = draw(problems(**options))
    return _Case((mdp, draw(policies(mdp, features=features))))


def critics(mdp: MDP, *, per_action: bool = False) -> st.SearchStrategy[Floats]:
    """Arbitrary critics for a problem.

    Parameters
    ----------
    mdp : MDP
        The problem.
    per_action : bool
        Give them a last axis of actions, as a Q has.

    Returns
    -------
    SearchStrategy
        Of arrays ``[S]`` or ``[T, S]``.

    Examples
    --------
    >>> import varsim as vs
    >>> from hypothesis import given, settings
    >>> mdp = vs.problems.three_states(horizon=5)
    >>> @settings(max_examples=5, deadline=None, database=None)
    ... @given(vs.testing.critics(mdp))
    ... def test(critic):
    ...     assert critic.shape in [(3,), (5, 3)]
    >>> test()
    """
    shape = mdp.shape if per_action else mdp.shape[:1]
    shapes = [shape] if mdp.horizon is None else [shape, (mdp.horizon, *shape)]
    return st.one_of([_arrays("table", shape, 4) for shape in shapes])


def baselines(mdp: MDP) -> st.SearchStrategy[float | Floats]:
    """Baselines that do not depend on the action.

    Parameters
    ----------
    mdp : MDP
        The problem.

    Returns
    -------
    SearchStrategy
        Of numbers, and of arrays ``[S]`` or ``[T, S]``.

    Examples
    --------
    >>> import varsim as vs
    >>> from hypothesis import given, settings
    >>> mdp = vs.problems.three_states(horizon=5)
    >>> @settings(max_examples=5, deadline=None, database=None)
    ... @given(vs.testing.baselines(mdp))
    ... def test(baseline):
    ...     assert vs.exact(mdp, vs.Softmax([[0, 0]] * 3), vs.RewardToGo(baseline)).cosine > 0.999
    >>> test()
    """
    return st.one_of(critics(mdp), _grid(4))


class _Case(tuple[MDP, Softmax]):
    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis would print every array again, after the notes have set them out."""
        printer.text(repr(self))


@cache
def _states(most: int, actions: int, noisy: bool, termination: bool) -> st.SearchStrategy[Any]:
    """A state's weight as a start, the action that it lacks, and each action's two outcomes."""
    stds = st.sampled_from([0.0, 0.5, 2.0] if noisy else [0.0])
    outcome = st.tuples(st.integers(0, most - 1), _grid(3), stds, _ends(termination))
    action = st.tuples(st.sampled_from([1.0, 0.5, 0.25, 0.5]), outcome, outcome)
    masked = st.sampled_from([None] * 2 * actions + [*range(actions)])
    return st.tuples(st.integers(0, 2), masked, st.tuples(*[action] * actions))


@cache
def _ends(termination: bool) -> st.SearchStrategy[bool]:
    return st.sampled_from([False, False, True] if termination else [False])


@cache
def _grid(limit: int) -> st.SearchStrategy[float]:
    return st.sampled_from(sorted((k / 4 for k in range(-4 * limit, 4 * limit + 1)), key=abs))


@st.composite
def _arrays(draw: st.DrawFn, name: str, shape: tuple[int, ...], limit: int) -> Floats:
    array = np.reshape([draw(_grid(limit)) for _ in range(math.prod(shape))], shape)
    note(f"{name} = {array.tolist()}")
    return array

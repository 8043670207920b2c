"""Small problems, policies, baselines and critics, for property-based tests.

Numbers lie on coarse grids, so that a counterexample shrinks to one that can be checked on paper.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from varsim.common.arrays import Floats
from varsim.policies import Softmax
from varsim.problems import MDP

try:
    from hypothesis import note
    from hypothesis import strategies as st
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "the strategies of varsim.testing need hypothesis: pip install hypothesis"
    ) from error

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
    """Problems with action masks, random starts, and outcomes that share a next state.

    ``noise`` allows Gaussian rewards, and ``termination`` episodes that end before the horizon.
    ``horizons`` may hold None, and then every action can end the episode.
    """
    S, A = draw(st.integers(1, max_states)), draw(st.integers(2, max_actions))
    horizon = draw(horizons)
    stds = st.sampled_from([0.0, 0.5, 2.0] if noise and draw(st.booleans()) else [0.0])
    ends = st.sampled_from([False, False, True] if termination else [False])
    acting = S - (S > 1 and draw(ends))  # the last state may be terminal
    rows = []
    for state in range(acting):
        masked = draw(st.sampled_from([None] * 2 * A + [*range(A)]))
        for action in (a for a in range(A) if a != masked):
            first = draw(st.sampled_from([0.5, 0.25, 1.0]))
            for k, probability in enumerate([first, 1 - first] if first < 1 else [1.0]):
                following = draw(st.integers(0, S - 1))
                done = following >= acting or (horizon is None and k == 0) or draw(ends)
                rows.append(
                    (state, action, probability, following, draw(_grid(3)), draw(stds), done)
                )
    start = np.array([1, *(draw(st.integers(0, 2)) for _ in range(S - 1))])
    mdp = MDP.from_outcomes(
        *zip(*rows, strict=True),
        start=start / start.sum(),
        horizon=horizon,
        gamma=draw(gammas),
        shape=(S, A),
    )
    note("state, action, probability, next state, reward, reward std, terminated:")
    note("\n".join([*map(str, rows), f"start = {mdp.start.tolist()}"]))
    return mdp


@st.composite
def policies(draw: st.DrawFn, mdp: MDP, *, features: bool | None = None) -> Softmax:
    """Softmax policies for ``mdp``: with ``features``, tabular, or by default either."""
    if draw(st.booleans()) if features is None else features:
        D = draw(st.integers(1, 3))
        return Softmax(
            draw(_arrays("weights", (D,), 1)), draw(_arrays("features", (*mdp.shape, D), 1))
        )
    return Softmax(draw(_arrays("logits", mdp.shape, 2)))


def behaviors(mdp: MDP) -> st.SearchStrategy[Softmax]:
    """Policies that take every available action, and so cover any target."""
    return policies(mdp, features=False)


@st.composite
def cases(
    draw: st.DrawFn, /, *, features: bool | None = None, **options: Any
) -> tuple[MDP, Softmax]:
    """Pairs of a problem and a policy for it. ``options`` go to ``problems``."""
    mdp = draw(problems(**options))
    return mdp, draw(policies(mdp, features=features))


def critics(mdp: MDP, *, per_action: bool = False) -> st.SearchStrategy[Floats]:
    """Arbitrary tables ``[S]`` or ``[T, S]``, with a last axis of actions if ``per_action``."""
    shape = mdp.shape if per_action else mdp.shape[:1]
    shapes = [shape] if mdp.horizon is None else [shape, (mdp.horizon, *shape)]
    return st.one_of([_arrays("table", shape, 4) for shape in shapes])


def baselines(mdp: MDP) -> st.SearchStrategy[float | Floats]:
    """Numbers, and tables that do not depend on the action."""
    return st.one_of(critics(mdp), _grid(4))


@cache
def _grid(limit: int) -> st.SearchStrategy[float]:
    return st.sampled_from(sorted((k / 4 for k in range(-4 * limit, 4 * limit + 1)), key=abs))


@st.composite
def _arrays(draw: st.DrawFn, name: str, shape: tuple[int, ...], limit: int) -> Floats:
    size = math.prod(shape)
    array = np.reshape(draw(st.lists(_grid(limit), min_size=size, max_size=size)), shape)
    note(f"{name} = {array.tolist()}")
    return array

import csv
import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import varsim as vs
from varsim.common.typeset import to_plain
from varsim.plotting.problems.maps import find_map

pytestmark = pytest.mark.filterwarnings("error")


def drawn(mdp=None, policy=None):
    ax = vs.figures.problem(
        vs.experiments.problem(mdp=mdp, policy=policy), ax=Figure().add_subplot()
    )
    return ax, [to_plain(text.get_text()) for text in ax.texts]


def test_a_graph_shows_every_number_of_the_problem():
    mdp, _ = vs.experiments.standard_setting()
    _, texts = drawn()
    chances = sorted(float(text) for text in texts if text[0].isdigit())
    assert chances == pytest.approx(sorted(mdp.outcomes.probability))
    assert {"a_1: π = 0.55, r = 2", "start: 0.6"} <= set(texts)


@pytest.mark.parametrize(
    ("mdp", "key"),
    [
        (vs.problems.short_corridor(), "transitions, with their chances"),
        (vs.problems.gridworld(2, 3), "goes its way with chance 0.9"),
        (vs.MDP.bandit([1, 2], 0.5), "noise of σ = 0.5"),
        (vs.problems.random_sparse(), "too many to draw"),
    ],
)
def test_each_kind_of_problem_gets_its_picture(mdp, key):
    made = vs.figures.problem.render(vs.experiments.problem(mdp=mdp), formats=["svg"])
    assert key in made.foot.en
    rows = csv.DictReader(io.StringIO(made.files["problem.csv"].decode("utf-8-sig")))
    shares = [float(row["y"]) for row in rows if row["mark"] == "policy"]
    assert sum(shares) == pytest.approx((~mdp.terminal).sum())


def test_a_map_is_found_with_its_directions():
    cells, directions = find_map(vs.problems.gridworld(2, 3))
    assert cells.max(0).tolist() == [2, 1]
    assert directions.tolist() == [[0, -1], [1, 0], [0, 1], [-1, 0]]  # up, right, down, left
    lake = find_map(vs.MDP.from_gymnasium("FrozenLake-v1"))
    assert lake.directions.tolist() == [[-1, 0], [0, 1], [1, 0], [0, -1]]
    assert not any(find_map(vs.problems.random_sparse(16, rng=seed)) for seed in range(20))


def test_names_from_data_are_never_formulas():
    mdp = vs.problems.detour().replace(state_names=["$x$", "a\x1bb", r"$\oops$"])
    ax, texts = drawn(mdp)
    ax.figure.draw_without_rendering()
    assert {"$x$", r"a\x1bb", r"$\oops$"} <= set(texts)


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(ValueError, match="at most 2,000 pairs"):
        vs.experiments.problem(mdp=vs.problems.random_sparse(501))
    with pytest.raises(ValueError, match="policy is for"):
        vs.experiments.problem(policy=vs.Softmax(np.zeros((2, 2))))

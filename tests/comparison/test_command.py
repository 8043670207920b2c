import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import varsim as vs
from varsim import cli
from varsim.comparison import STANDARD, measuring, parse_estimator, read_policy
from varsim.comparison.standard import label

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
COMMUTE, POLICY = str(EXAMPLES / "commute.csv"), str(EXAMPLES / "commute-policy.csv")


@pytest.fixture
def compare(capsys):
    def compare(*arguments):
        assert cli.run(["compare", *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return compare


def test_frozen_lake_with_the_standard_estimators(compare):
    result = compare("FrozenLake-v1")
    assert result["J"] == pytest.approx(0.0139398, abs=5e-8)
    biased = [row["name"] for row in result["estimators"] if row["bias"]]
    assert biased == ["DrGRPO(8)", "GRPO(8)"]


def test_the_options_reach_the_problem_and_the_policy(compare):
    options = shlex.split("--horizon 2 --gamma 0.5 --start station --budget 10 --snr 4")
    result = compare(COMMUTE, *options, "--policy", POLICY, "-e", "rloo,td", "GAE(0, lam=0.5)")
    mdp = vs.MDP.from_csv(COMMUTE, horizon=2, gamma=0.5, start="station")
    estimators = [vs.RLOO(8), vs.TD("value"), vs.GAE(0, 0.5)]
    assert (
        result == vs.compare(mdp, read_policy(POLICY, mdp), estimators, budget=10, snr=4).to_dict()
    )
    assert result["problem"]["action_names"] == ["bus", "walk", "train"]


def test_a_catalogue_problem_takes_the_options_too(compare):
    result = compare("short_corridor", "--horizon", "2", "--start", "2", "-e", "reinforce")
    assert result["J"] == -1.5
    assert compare("gridworld", "--horizon", "none", "-e", "td")["problem"]["horizon"] is None


def test_a_cross_check_that_disagrees_is_a_fault(compare, monkeypatch):
    arguments = "chain", "-e", "reinforce", "--sample", "1e5"
    assert compare(*arguments)["estimators"][0]["cross_check"]["agrees"] is True
    monkeypatch.setattr(measuring, "exact", lambda *given: vs.exact(*given, batch=2))
    assert cli.run(["compare", *arguments]) == cli.FAULT


@pytest.mark.parametrize("problem", ["bernoulli-bandit", "pure-noise"])
def test_the_plot_is_written(compare, tmp_path, problem):
    compare(problem, "-e", "reinforce", "dr-grpo", "--plot", str(tmp_path / "plot.png"))
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_name_in_the_plot_is_no_formula():
    from varsim.figures.side_by_side import comparison

    result = vs.compare(vs.MDP.bandit([0, 1]), vs.Softmax([[0, 0]]), {r"$\x{$": vs.Reinforce(0.5)})
    files, _ = comparison.files(result, formats=["png"], lang="zh", style="paper")
    assert r"$\x{$" in files["comparison.csv"].decode()


@pytest.mark.parametrize("estimator", STANDARD.values(), ids=STANDARD)
def test_a_name_in_the_table_can_be_typed_back(estimator):
    assert repr(parse_estimator(label(estimator), {})) == repr(estimator)


def test_bare_words_in_an_estimator():
    uniform = vs.Softmax(np.zeros((1, 2)))
    estimator = parse_estimator("importance_weighted(uniform, per-decision)", {"uniform": uniform})
    assert (estimator.behavior, estimator.weights) == (uniform, "per-decision")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gridwold"], "Did you mean 'gridworld'?"),
        (["missing.csv"], "missing.csv"),
        (["CartPole-v1"], "no transition table"),
        (["CliffWalking-v1"], "--horizon"),
        (["chain", "--horizon", "none"], "can never end"),
        (["chain", "--horizon", "long"], "--horizon is 'long'"),
        (["chain", "--gamma", "2"], "gamma is 2"),
        (["gridworld", "--start", "r0c9"], "Did you mean"),
        (["chain", "-e", "reinforc"], "Did you mean 'reinforce'?"),
        (["chain", "-e", "GAE(value"], "cannot read the estimator"),
        (["chain", "-e", "GAE(print(1), 1)"], "cannot read the estimator"),
        (["chain", "-e", "GAE(value, 2)"], "lam is 2"),
        (["chain", "--plot", "plot.docx"], "png, pdf, svg"),
        (["chain", "--policy", POLICY], "no state 'home'"),
    ],
)
def test_bad_input_is_one_clear_line(capsys, arguments, message):
    assert cli.run(["compare", *arguments]) == cli.BAD_INPUT
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out

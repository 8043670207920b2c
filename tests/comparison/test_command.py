import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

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


def test_it_says_how_the_files_were_read(capsys, tmp_path):
    problem, policy = tmp_path / "a\x1b[2J.csv", tmp_path / "policy.csv"
    problem.write_text("s,a,s',p,r,end,note\nb,x,a,1,1,1,hm\na,x,a,1,0,0,\na,y,a,1,2,0,", "utf-16")
    policy.write_text("state,action,p,why\na,x,1,safe")
    arguments = ["compare", str(problem), "-T", "3", "-e", "td", "--policy", str(policy)]
    assert cli.run(arguments) == cli.BAD_INPUT
    assert "--ignore 'end'" in (refusal := capsys.readouterr().err)
    assert cli.run([*arguments, "--ignore", "end"]) == 0
    said = " ".join((printed := capsys.readouterr().out).split())
    assert "start in state 'b', because it is on the file's first row" in said
    assert all(part in said for part in ("was read as UTF-16", ": 'end', 'note'.", ": 'why'."))
    assert "\x1b" not in printed + refusal


def test_off_policy_estimates_from_a_file(compare, tmp_path):
    plot = tmp_path / "plot.svg"
    result = compare(COMMUTE, "--behavior", POLICY, "--plot", str(plot))
    assert (result["estimand"], len(result["estimators"])) == ("J", 4)
    assert [row["bias"] for row in result["estimators"]] == [0] * 4
    assert plot.exists()


def test_a_continuous_problem(compare, tmp_path):
    (file := tmp_path / "policy.json").write_text('{"gain": [[-2, -2]], "log_std": -1}')
    result = compare("point-mass", "-T", "5", "--policy", str(file))
    policy = vs.Gaussian([[-2, -2]], log_std=-1)
    assert result["J"] == vs.values(vs.problems.point_mass(horizon=5), policy).J
    assert result["estimators"][-1]["name"] == "Pathwise()"


def test_a_cross_check_that_disagrees_is_a_fault(compare, monkeypatch):
    arguments = "chain", "-e", "rloo", "--sample", "1e5"
    assert compare(*arguments)["estimators"][0]["cross_check"]["agrees"] is True
    monkeypatch.setattr(measuring, "exact", lambda *given: vs.exact(*given, batch=4))
    assert cli.run(["compare", *arguments]) == cli.FAULT


@pytest.mark.parametrize("problem", ["bernoulli-bandit", "pure-noise"])
def test_the_plot_is_written(compare, tmp_path, problem):
    compare(problem, "-e", "reinforce", "dr-grpo", "--plot", str(tmp_path / "plot.png"))
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_problem_is_drawn(compare, tmp_path):
    compare(COMMUTE, "-e", "td", "--policy", POLICY, "--plot-problem", str(tmp_path / "p.svg"))
    ElementTree.parse(tmp_path / "p.svg")


@pytest.mark.parametrize(
    ("estimators", "title"),
    [
        ([vs.Reinforce(), vs.Reinforce(0.4)], "Reinforce(0.4) needs the fewest trajectories"),
        ([vs.Reinforce(-9), vs.DrGRPO(2)], "DrGRPO(2), which is biased, needs the fewest"),
        ([vs.Reinforce(), vs.RewardToGo()], "Estimators side by side"),
        ([vs.Reinforce(), vs.TD(np.zeros(9))], "Estimators side by side"),
    ],
)
def test_the_title_names_a_winner_only_if_there_is_one(estimators, title):
    from varsim.figures.side_by_side import comparison

    result = vs.compare(vs.MDP.bandit([0, 1]), vs.Softmax([[0, 0]]), estimators, snr=3)
    assert comparison.render(result, formats=[]).finding.en.startswith(title)


def test_a_name_in_the_plot_is_no_formula():
    from varsim.figures.side_by_side import comparison

    named = {"$\\x{$\x07": vs.Reinforce(0.2)}
    result = vs.compare(vs.MDP.bandit([0, 1]), vs.Softmax([[0, 0]]), named)
    files = comparison.render(result, formats=["svg"], lang="zh").files
    assert r"$\x{$\x07" in files["comparison.csv"].decode()
    ElementTree.fromstring(files["comparison.svg"])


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
        ([r"C:\data\x.dat"], r"'C:\data\x.dat' is no file"),
        (["Taxi-v4", "--plot-problem", "taxi.png"], "2,000"),
        (["point-mass", "--start", "1"], "--start is for tabular problems"),
        (["point-mass", "--policy", POLICY], "it must be JSON"),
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

import math

import numpy as np
import pytest
from auditing import specimens
from auditing.helpers import close

import varsim as vs
from varsim.figures.prompt_weights import prompt_weights


def margin_of_the_best(rewards):
    return specimens.best_of_the_group(rewards) / len(rewards)


def relative(rewards):
    return (rewards - rewards.mean()) / rewards.mean() if rewards.any() else rewards


@pytest.mark.parametrize(
    ("kind", "fn"),
    [("group", margin_of_the_best), ("tokens", specimens.by_group(margin_of_the_best))],
)
def test_the_margin_of_the_best_response_is_a_quarter_of_the_gradient_of_pass_at_4(kind, fn):
    report = vs.audit(fn, kind=kind, objective="pass@4")
    assert (report.verdict, report.scale) == ("rescaled", close(1 / 4))
    assert vs.audit(fn, kind=kind, objective="pass@3").verdict == "biased"


def test_dividing_by_the_mean_follows_the_log_of_the_pass_rate_only_in_part():
    report = vs.audit(relative, kind="group", size=8, objective="log")
    p = np.array(report.pass_rates)
    assert report.verdict == "biased"
    assert report.prompt_weights == close((1 - (1 - p) ** 7) / p)
    assert report.objective_weights == close(1 / p)
    drawn = [line.get_ydata() for line in prompt_weights(report).lines]
    assert any(np.array_equal(y, report.objective_weights) for y in drawn)

    def series(p):
        return -sum((1 - p) ** k / k for k in range(1, 8))

    vs.testing.assert_unbiased(relative, "group", size=8, objective=series)


@pytest.mark.parametrize(("name", "function"), [("log", math.log), ("pass@3", specimens.pass_at_3)])
def test_a_function_of_the_pass_rate_is_differentiated_rightly(name, function):
    by_name, by_function = (
        vs.audit(specimens.reward_to_go, kind="tokens", size=1, objective=each).problems
        for each in (name, function)
    )
    for known, found in zip(by_name, by_function, strict=True):
        assert found.gradient == pytest.approx(known.gradient, rel=1e-7, abs=1e-12)


def test_pass_at_1_is_the_return():
    vs.testing.assert_unbiased(specimens.gae, "steps", size=2, objective="pass@1")


@pytest.mark.parametrize(
    ("objective", "words"),
    [
        ("pass@0", "must be 'pass@k'"),
        ("pass@2000", "from 1 to 1024"),
        (4, "must be 'pass@k'"),
        (lambda p: 1.0, "does not change"),
        (lambda p: abs(p - 0.5), "no derivative at a pass rate of 0.5"),
        (lambda p: math.nan, "the objective is nan"),
        (lambda p: math.log(p - 0.3), "the objective raised"),
        (lambda p, k: p, "the objective raised"),
    ],
)
def test_bad_objectives(objective, words):
    with pytest.raises(ValueError, match=words):
        vs.audit(specimens.rloo, kind="group", objective=objective)

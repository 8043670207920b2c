import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pytest

import varsim as vs
from varsim.experiments import Budget, Lab, Within, experiment, standard_setting, two_worlds
from varsim.notes.framework.budget import sampling_effort
from varsim.notes.framework.parameters import Ascending, defaults
from varsim.notes.framework.second_process import running_apart


def first(*, size=2, rates=(0.5, 1.0), problem=None, rng=None, quick=False):
    return [size, rng, quick]


def second(*, rng=None):
    return [rng]


def test_a_lab_runs_an_experiment_once_on_its_seed():
    lab, other = Lab(3, True, {"size": 5}), Lab(3, True, {"size": 5})
    other.run(second)
    with ThreadPoolExecutor(4) as pool:
        assert len({id(result) for result in pool.map(lab.run, [first] * 8)}) == 1
    assert lab.run(first) == other.run(first) == [5, 3, True]
    assert lab.runs["first"].parameters == defaults(first) | {"size": 5}
    assert list(defaults(first)) == ["size", "rates"]


def test_a_budget_samples_afresh_each_time_and_less_when_quick():
    budget = Budget(0, quick=True)
    a, b = (budget.measure(*standard_setting(), vs.Reinforce(), n=16_000) for _ in range(2))
    assert a.n == 1000
    assert a.total_variance.exact == b.total_variance.exact
    assert a.total_variance.value != b.total_variance.value


def test_effort_adds_samples_but_never_holds_more_than_a_full_run():
    with sampling_effort(16):
        quick, full = Budget(0, quick=True), Budget(0, quick=False)
    assert (quick.draws(1600), full.draws(1600), Budget(0, True).draws(1600)) == (1600, 1600, 100)
    assert full.measure(*standard_setting(), vs.Reinforce(), n=1000).n == 16_000


def test_experiments_run_in_the_background_and_their_errors_reach_the_caller():
    def elsewhere():
        return threading.current_thread()

    def broken():
        raise ValueError("no such luck")

    lab = Lab()
    with lab.running([elsewhere, broken]) as futures:
        assert futures[elsewhere].result() is lab.run(elsewhere) is not threading.current_thread()
        with pytest.raises(ValueError, match="no such luck"):
            lab.run(broken)


def fits(arguments):
    if arguments["size"] > len(arguments["rates"]):
        raise ValueError("too few rates")


@experiment
def limited(
    *,
    size: Annotated[int, Within(1, 9), fits] = 1,
    rates: Annotated[tuple[float, ...], Ascending(0, 1)] = (0.5,),
):
    return size, rates


def test_arguments_arrive_checked_and_in_order():
    assert limited(size=2.0, rates=[1, 0.2, 1]) == (2, (0.2, 1.0))
    assert limited(rates=0.3) == (1, (0.3,))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"size": 10}, "size is 10, but it must be at most 9"),
        ({"size": 1.5}, "whole number"),
        ({"rates": (0.5, 2)}, r"rates\[1\] is 2"),
        ({"rates": ()}, "the length of rates is 0"),
        ({"size": 2}, "too few rates"),
    ],
)
def test_vetting_refuses_what_a_call_would_and_runs_nothing(overrides, message):
    with pytest.raises(ValueError, match=message):
        limited(**overrides)
    lab = Lab(overrides=overrides)
    with pytest.raises(ValueError, match=message):
        lab.vet(limited)
    assert not lab.runs


def test_a_second_process_gives_the_same_results_and_its_failure_costs_only_time(monkeypatch):
    expected = Lab(3, overrides={"horizon": 2}).run(two_worlds).to_dict()
    lab = Lab(3, overrides={"horizon": 2})
    monkeypatch.setattr(vs, "sample_paths", lambda *_, **__: pytest.fail("it ran here"))
    with running_apart(lab, [two_worlds]) as futures:
        assert futures[two_worlds].result().to_dict() == expected

    monkeypatch.undo()
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # under which the process can sample nothing
    lab = Lab(3, overrides={"horizon": 2})
    with running_apart(lab, [two_worlds]) as futures:
        assert futures[two_worlds].result().to_dict() == expected

"""A title or a label is a result: each is held to the data, also away from the defaults."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.optimize import minimize

import varsim as vs
from varsim.common.typeset import to_plain
from varsim.notes.framework.captions import describe
from varsim.notes.remedies.experiments import best_baselines
from varsim.plotting.panel import Panel

E = vs.experiments
QUICK = {"rng": 0, "quick": True}


class Words:
    """What a figure says, in English, found without laying it out."""

    def __init__(self, figure, *results):
        panels = [
            Panel(ax, "en", 10, ["k"])
            for ax in Figure().subplots(figure.panels, squeeze=False).flat
        ]
        self.title, self.foot = (to_plain(each.en) for each in figure.function(*results, *panels))
        self.headings = [to_plain(panel.text(panel.heading)) for panel in panels]
        self.texts = [to_plain(t.get_text()).replace("\n", " ") for p in panels for t in p.ax.texts]
        self.rows = [panel.rows for panel in panels]


def title_of(table, *results):
    return to_plain(table(*results).contents.finding.en)


def test_the_ladder_has_a_rung_for_each_thing_that_a_baseline_knows():
    ladder = E.variance_ladder(stay=0, gamma=0.99, **QUICK)
    labels = (to_plain(name.en) for name in ladder.names)
    rungs = dict(zip(labels, ladder.variance.exact.round(), strict=True))
    assert rungs["minus the best constant"] == 770
    assert rungs["or the best b_t, by the step alone"] == 195
    assert rungs["or the best b(s), by the state alone"] == 754
    assert rungs["or V_t(s), which knows both"] == 172


def test_the_state_matters_on_the_ladders_own_problem(lab):
    ladder = lab.run(E.variance_ladder)
    whole, _, constant, by_step, by_state, *_, td, _ = ladder.variance.exact
    assert by_state < by_step / 3 < constant / 3
    words = Words(vs.figures.variance_ladder, ladder)
    assert words.title == f"The variance falls {whole / td:.0f}-fold, with no bias"
    assert "chance 0.95" in words.foot and "(0.6, 0.7, 0.45)" in words.foot


def test_the_best_baselines_are_the_best_of_their_kinds():
    mdp, policy = E.standard_setting(horizon=2)

    def variance(b):
        return vs.exact(mdp, policy, vs.RewardToGo(np.broadcast_to(b, (2, 3)))).total_variance

    for best, shape in zip(best_baselines(mdp, policy), [(1, 1), (2, 1), (1, 3)], strict=True):
        found = minimize(lambda b, s=shape: variance(b.reshape(s)), np.zeros(shape).ravel())
        assert variance(best) == pytest.approx(found.fun, rel=1e-7)


@pytest.mark.parametrize(("estimator", "cost"), [(vs.RLOO(4), 4), (vs.RLOO(4, prompts=8), 32)])
def test_a_group_is_charged_for_all_its_trajectories(estimator, cost):
    mdp, policy = E.standard_setting(horizon=2)
    ladder = E.variance_ladder(mdp=mdp, policy=policy, estimators={"RLOO": estimator}, **QUICK)
    assert ladder.variance.exact == pytest.approx(
        cost * vs.exact(mdp, policy, estimator).total_variance
    )
    assert "equal cost" in Words(vs.figures.variance_ladder, ladder).foot


def test_an_estimator_that_only_shrinks_gets_no_credit():
    estimators = {"RLOO": vs.RLOO(2), "halved": vs.DrGRPO(2)}
    ladder = E.variance_ladder(horizon=2, estimators=estimators, **QUICK)
    words = Words(vs.figures.variance_ladder, ladder)
    assert words.title == "The variance of each estimator" and words.texts[-1].endswith(
        "scaled by 0.5"
    )
    assert ladder.variance_at_scale.exact[1] == pytest.approx(ladder.variance.exact[0])
    assert Words(vs.figures.bias_ledger, ladder).title == "The bias here only rescales the gradient"


def test_a_formula_in_a_label_is_refused_before_any_sampling(monkeypatch):
    monkeypatch.setattr(vs, "simulate", None)
    for experiment in (E.variance_ladder, E.bias_ledger, E.groups, E.biased_ascent):
        with pytest.raises(ValueError, match=r"a label of estimators has the formula \$\\oops\$"):
            experiment(estimators={r"$\oops$": vs.Reinforce()})


def test_each_shortcut_changes_one_thing_and_a_rescaling_is_shown_as_one(lab):
    result = lab.run(E.bias_ledger)
    assert result.variance.exact[:4].round(1).tolist() == [172.0, 27.9, 24.3, 14.4]
    assert result.variance_at_scale.exact[2:4].round(1).tolist() == [32.1, 34.5]
    assert result.rescaled.tolist() == [False, False, True, True, False, False, False]
    means, truth = result.mean.exact.reshape(7, -1), result.truth.ravel()
    cosines = means @ truth / np.linalg.norm(means, axis=1) / np.linalg.norm(truth)
    assert np.cos(np.radians(result.angle)) == pytest.approx(cosines)
    words = Words(vs.figures.bias_ledger, result)
    assert "13%: only a scale of 0.87" in words.texts and words.title.endswith("by up to 46°")


def test_no_bias_is_claimed_where_there_is_none():
    result = E.bias_ledger(horizon=3, estimators={"plain": vs.Reinforce()}, **QUICK)
    assert Words(vs.figures.bias_ledger, result).title.startswith("The bias and the variance of")
    sources = E.bias_sources(horizon=3, critic_error=0, **QUICK)
    assert title_of(vs.tables.bias_sources, sources) == "The sources of bias, one at a time"


def test_the_sources_of_bias_share_the_figures_setting(lab):
    assert lab.parameters(E.bias_ledger).items() <= lab.parameters(E.bias_sources).items()
    bootstrap = lab.run(E.bias_sources).biases["bootstrap"]
    assert bootstrap.exact == pytest.approx(lab.run(E.bias_ledger).bias.exact[2])
    rows = vs.tables.bias_sources(lab.run(E.bias_sources)).values()
    assert next(row for row in rows if "own mean" in row[1])[-2:] == (0.75, 0)


def test_a_remedy_is_claimed_only_if_it_helps():
    sources = E.variance_sources(horizon=1, **QUICK)  # one step has no past
    assert "adds no bias" not in title_of(vs.tables.variance_sources, sources)


def test_weighted_likelihood_is_the_estimator_with_a_baseline(lab):
    rows = {row[0]: row for row in vs.tables.methods(lab.run(E.methods)).values()}
    assert rows["Weighted likelihood"][4] == rows["A baseline (Greensmith et al., 2004)"][4]


def test_a_power_of_the_horizon_is_stated_only_where_it_is_seen(lab):
    growth, batch = map(lab.run, vs.figures.horizon.experiments)
    assert "like T²" in Words(vs.figures.horizon, growth, batch).title
    short = E.horizon(horizons=(1, 2), **QUICK)  # from 1 to 3
    assert "like" not in Words(vs.figures.horizon, short, batch).title
    assert title_of(vs.tables.horizon, short) == "Variance against the horizon"
    raised = E.horizon(horizons=(20, 40), reward_mean=1, **QUICK)
    words = Words(vs.figures.horizon, raised, batch)
    assert "like T³" in words.title and "minus V_t, by the step" in words.texts
    assert "right: μ = 0" in words.foot


@pytest.mark.parametrize(
    ("gamma", "horizons", "finding"),
    [
        (0.9, (5, 20, 50, 100), "levels off"),
        (0.9, (5, 100), "Variance against"),
        (0.9, (5, 10, 20), "Variance against"),
        (1.0, (20, 40, 80), "grows like T^(2.9) from T = 20"),
    ],
)
def test_a_variance_that_levels_off_is_given_no_power(gamma, horizons, finding, lab):
    growth = E.horizon(mdp=vs.problems.three_states(gamma=gamma), horizons=horizons, **QUICK)
    assert finding in Words(vs.figures.horizon, growth, lab.run(E.batch)).title


def test_weights_only_appear_to_be_worth_a_few(lab):
    words = Words(vs.figures.weights, lab.run(E.effective_samples))
    assert "appear to be worth" in words.title and words.title.endswith("gives 4×10⁻³⁸")
    assert "never drawn" in words.foot
    tail = [(x, y) for name, mark, x, y, *_ in words.rows[0] if name == "T = 1000"]
    assert all(x < -10 for x, y in tail if y > 0.1)  # nearly all go to 0

    mild = Words(vs.figures.weights, E.effective_samples(horizons=(2,), batch=121, rng=0))
    assert "are worth 100 unweighted" in mild.title and "never drawn" not in mild.foot


def test_particles_are_set_beside_ratios_that_depend_on_the_state(lab):
    result, p = lab.run(E.weights), 0.5 + 0.1**0.5 / 2
    tilted = np.array([[2 * p**2, 2 * (1 - p) ** 2], [0.5, 0.5]])
    expected = [np.linalg.matrix_power(tilted, T)[0].sum() for T in result.horizons]
    sheet = vs.tables.weights(result)
    columns = {column[0]: column[1:] for column in zip(*sheet.values(), strict=True)}
    assert columns["Two states: exact"] == pytest.approx(expected)
    particles = result.mixing.particles
    assert (abs(particles.value - np.log(expected)) < particles.half_width(1e-7)).all()
    assert "resampling does nothing" in sheet.contents.note.en


def test_cartpoles_percentages_are_the_plotted_ones(lab):
    result = lab.run(E.cartpole)
    words = Words(vs.figures.cartpole, result)
    for heading, rows in zip(words.headings[1:], words.rows[1:], strict=True):
        last = {name: y for name, _, _, y, *_ in rows}
        shares = (
            100 * last[name] / last["no baseline"] for name in ("learned V(s)", "best constant")
        )
        assert "{:g}% with V, {:g}% with a".format(*(float(f"{x:.2g}") for x in shares)) in heading
    alike = replace(result, variance_band=np.ones_like(result.variance_band))
    assert Words(vs.figures.cartpole, alike).title == "CartPole with and without a value network"
    assert (
        "other settings" in Words(vs.figures.cartpole, E.cartpole(runs=2, episodes=2, **QUICK)).foot
    )


def test_the_cartpole_table_says_what_is_reinforced(lab):
    header, *rows = vs.tables.cartpole_updates(lab.run(E.cartpole_updates)).values()
    at = header.index("First action, no baseline")
    assert [row[at : at + 2] for row in rows] == [
        ("strongly reinforced", "mildly reinforced"),
        ("reinforced", "hardly changed"),
        ("mildly reinforced", "discouraged"),
    ]


def test_groups_name_the_pass_rate_and_the_limit(lab):
    words = Words(vs.figures.groups, lab.run(E.groups))
    assert "3 times as much at a pass rate of 0.02" in words.title and words.foot.endswith("to 4.")
    flat = E.groups(estimators={"RLOO": vs.RLOO(4)}, pass_rates=(0.5,), **QUICK)
    assert "times" not in Words(vs.figures.groups, flat).title


@pytest.mark.parametrize(
    ("parameters", "title"),
    [
        ({"means": (0, 1, 5)}, "This update raises"),
        ({"means": (-4, -2, 0.3, 2, 3.7), "batch": 10**5}, "goes down, against"),
        ({"step_size": 0}, "One update"),
    ],
)
def test_an_action_that_moves_against_its_advantage_is_named(parameters, title):
    update = E.weighted_likelihood(**parameters, rng=0)
    assert title in Words(vs.figures.weighted_likelihood, update).title


def test_bias_is_blamed_only_where_a_biased_estimator_falls_behind(lab):
    *others, biased = map(lab.run, vs.figures.learning.experiments)
    assert "bias changes where it ends" in Words(vs.figures.learning, *others, biased).title
    fair = E.biased_ascent(
        estimators={"a": vs.Reinforce(), "b": vs.RewardToGo()}, updates=50, **QUICK
    )
    words = Words(vs.figures.learning, *others, fair)
    assert "bias changes" not in words.title and words.headings[2] == "Training with each estimator"


def test_no_lambda_is_best_where_all_are_alike():
    assert "errs least" not in Words(vs.figures.gae, E.gae(horizon=1, lams=(0,), **QUICK)).title


def test_the_surrogates_orders_are_stated_only_where_they_are_seen(lab):
    assert "order 1 in KL" in Words(vs.figures.surrogate, lab.run(E.surrogate)).title
    assert (
        "order" not in Words(vs.figures.surrogate, E.surrogate(step_sizes=(5, 10), **QUICK)).title
    )


@pytest.mark.parametrize("setting", [{}, {"batch": 3, "mdp": vs.problems.short_corridor()}])
def test_single_estimates_have_the_exact_mean_and_variance(setting):
    result = E.estimates(**setting, rng=0)
    errors = result.estimates - result.gradient
    for sample, truth in ((errors, 0), (errors**2, result.variance)):
        se = sample.std(1) / np.sqrt(sample.shape[1])
        assert (abs(sample.mean(1) - truth) < 6 * se).all()
    assert f"{result.wrong_sign[1]:.0%} with" in Words(vs.figures.estimates, result).headings[1]


def test_no_sign_is_wrong_where_the_gradient_is_0():
    words = Words(vs.figures.estimates, E.estimates(mdp=vs.problems.pure_noise(), rng=0))
    assert "sign" not in words.headings[1] and words.title.startswith("Single estimates")


@pytest.mark.parametrize("gamma", [1.0, 0.8])
def test_credit_can_be_recomputed_from_the_page(gamma):
    r = E.credit(gamma=gamma, rng=0)
    t, truth = np.arange(6), vs.values(*E.standard_setting(horizon=6, gamma=gamma))
    to_go, V = (gamma**t * r.rewards)[::-1].cumsum()[::-1], truth.V[t, r.states]
    assert r.weights == pytest.approx(np.array([0 * t + to_go[0], to_go, to_go - gamma**t * V]))
    assert r.advantages == pytest.approx(truth.Q[t, r.states, r.actions] - V)
    bad = (r.advantages < 0).sum()
    assert to_go[0] > truth.J and bad
    assert f"{bad} of {bad} bad" in Words(vs.figures.credit, r).headings[0]


def test_credit_claims_nothing_where_every_return_is_negative():
    words = Words(vs.figures.credit, E.credit(reward_mean=-10, rng=0))
    assert words.title == "The weight of each action in one good episode"
    with pytest.raises(ValueError, match="none of 20,000 episodes"):
        E.credit(mdp=vs.problems.pure_noise(), rng=0)


@pytest.mark.parametrize(
    ("mdp", "name"),
    [
        (vs.problems.three_states(reward_mean=2), "The three-state problem, with 2 added to"),
        (vs.problems.three_states().replace(start=0), "3 states, 2 actions"),
        (vs.problems.chain(3), "The catalogue's chain of 3"),
        (vs.problems.chain(3, slip=0.2), "3 states, 2 actions"),
        (vs.problems.two_steps([1, 0], [-1.5, 0]), "Two steps that pay (1, 0) and then (−1.5, 0)"),
        (vs.MDP.bandit([1, 2], [0, 1]), "1 state, 2 actions"),
    ],
)
def test_a_foot_line_names_a_problem_only_if_it_is_that_one(mdp, name):
    assert describe(mdp).en.startswith(name)

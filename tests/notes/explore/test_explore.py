"""The page with sliders, in a browser: each shows what the exact engine gives."""

import itertools
import re
import shutil
import sys

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import varsim as vs
from varsim import closed_forms
from varsim.cli import run
from varsim.notes.explore.page import all_demos

DEMOS = {demo.name: demo for demo in all_demos()}
chances = vs.Softmax.from_probabilities


def baseline(b):
    found = vs.exact(vs.MDP.bandit([7, 3], 1.0), chances([[0.7, 0.3]]), vs.Reinforce(baseline=b))
    return [found.variance[0, 0], found.mean[0, 0], 0.7 * 0.3 * 4, 0.3 * 7 + 0.7 * 3]


def gae(lam, error):
    mdp = vs.problems.chain(3, slip=0.1, horizon=10)
    policy = vs.Softmax(np.zeros((3, 2)))
    found = vs.exact(mdp, policy, vs.GAE((1 - error) * vs.values(mdp, policy).V, lam), batch=16)
    parts = [np.sum(found.bias**2), found.total_variance, found.mse]
    return np.divide(parts, np.sum(found.gradient**2))


def groups(G, rate):
    prompt = vs.MDP.bandit([1, 0]), chances([[rate, 1 - rate]])
    return [vs.exact(*prompt, vs.GRPO(G, eps=0)).scale, (G - 1) / G, 1]


def horizon(T, B, mean):
    mdp = vs.MDP(np.ones((1, 2, 1)), np.full((1, 2), mean), horizon=T, reward_std=1.0)
    policy = vs.Softmax([0], features=[[[1], [-1]]])
    estimators = vs.Reinforce(), vs.RewardToGo(), vs.RewardToGo("value")
    return [vs.exact(mdp, policy, each, batch=B).total_variance for each in estimators]


def weights(v, T):
    from scipy.stats import binom

    last_below_1 = np.floor(T * np.log(1 - v**0.5) / np.log((1 - v**0.5) / (1 + v**0.5)))
    return [(1 + v) ** T, (1 + v) ** -T, binom.cdf(last_below_1, T, 0.5)]


def variance_split(slip, noise):
    moves = [[[1 - slip, slip], [slip, 1 - slip]]] * 2
    mdp = vs.MDP(moves, [[0, 0], [1, 1]], start=[0.5, 0.5], horizon=5, reward_std=noise)
    estimators = vs.Reinforce(), vs.RewardToGo(), vs.RewardToGo("value"), vs.TD("value")
    return [vs.exact(mdp, chances([[0.5] * 2] * 2), each).total_variance for each in estimators]


def pathwise(sigma, T):
    case = vs.problems.gaussian_action(horizon=int(T)), vs.Gaussian(0, 1, np.log(sigma))
    scored = [vs.exact(*case, vs.RewardToGo(b)).variance[1] for b in (0, "value")]
    return [*scored, 4 * T * sigma**2]


EXPECTED = {
    each.__name__.replace("_", "-"): each
    for each in (baseline, gae, groups, horizon, weights, variance_split, pathwise)
}


def read(text):
    """The number in "1,234", "−0.5", "2.47×10⁴¹" or "10⁻⁵"."""
    text = re.sub("(^|×)10(?=[⁻⁰¹²³⁴-⁹])", lambda m: "e" if m[1] else "1e", text)
    return float(text.translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ", ")))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module", params=["en", "zh"])
def page(browser, request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explore")
    assert run(["explore", "--out", str(folder), "--lang", request.param]) == 0
    assert (folder / "explore.html").stat().st_size < 3e6
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", trouble.append)
    page.on("console", trouble.append)
    page.on("request", lambda each: each.url.startswith(("file:", "data:")) or trouble.append(each))
    page.goto((folder / "explore.html").as_uri())
    page.wait_for_selector("body[data-ready]")
    yield page
    assert trouble == []


@pytest.mark.parametrize("name", DEMOS)
def test_each_slider_answers_the_keyboard_with_exact_values(page, name):
    section = page.locator(f"#{name}")
    for slider, key in itertools.product(DEMOS[name].sliders, ["Home", "End", "ArrowLeft"]):
        before = (
            section.locator(".charts").inner_html(),
            section.locator("output").all_inner_texts(),
        )
        page.locator(f"#{name}-{slider}").press(key)
        settings = section.locator("output").all_inner_texts()
        shown = [read(text) for text in section.locator("dd").all_inner_texts()]
        assert shown == pytest.approx(EXPECTED[name](*map(read, settings)), rel=6e-4, abs=1e-20)
        if key == "End":
            assert settings != before[1] and section.locator(".charts").inner_html() != before[0]


@pytest.mark.parametrize(("width", "height"), [(390, 844), (1280, 720)])
def test_it_fits_a_phone_and_a_projector(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.wait_for_function(
        """[...document.querySelectorAll(".chart")].every(
            box => Math.abs(box.querySelector("svg").clientWidth - box.clientWidth) < 3)"""
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if width > height:
        assert (
            max(each.bounding_box()["height"] for each in page.locator("section").all()) <= height
        )


@pytest.mark.parametrize("name", DEMOS)
def test_no_curve_leaves_its_axes(name):
    demo = DEMOS[name]
    for values in itertools.product(*(slider.values for slider in demo.sliders.values())):
        for axes, chart in zip(demo.charts, demo.frame(*values).charts, strict=True):
            for series, (axis, field) in itertools.product(chart, zip(axes, "xy", strict=True)):
                if axis.limits:
                    (low, high), data = axis.limits, getattr(series, field)
                    assert low - 1e-9 <= np.min(data) <= np.max(data) <= high * 1.001, values


def test_the_density_has_the_estimators_mean_and_variance():
    x = np.linspace(-12, 12, 4801)
    mass = closed_forms.bandit_estimate_density(x, [0.7, 0.3], [7 - 2, 3 - 2], 1.0) * (x[1] - x[0])
    variance, mean, *_ = baseline(2)
    assert (mass.sum(), mass @ x, mass @ (x - mean) ** 2) == pytest.approx((1, mean, variance))


def test_the_weights_distribution_has_their_moments():
    log_W, chance, share = closed_forms.weight_distribution(100, 0.1)
    assert (chance.sum(), share.sum(), share @ np.exp(log_W)) == pytest.approx((1, 1, 1.1**100))


def test_without_the_extra_it_says_what_to_install(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    assert run(["explore", "--out", str(tmp_path)]) == 2
    assert 'pip install ".[explore]"' in capsys.readouterr().err and not list(tmp_path.iterdir())

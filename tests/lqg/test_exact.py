import decimal
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lqg.quadrature import Grid, grids

import varsim as vs

FIVE = vs.Reinforce(), vs.RewardToGo(), vs.RewardToGo("value"), vs.TD("value"), vs.Pathwise()


def assert_agree(grid, estimator, estimates):
    found, (mean, variance) = (
        vs.exact(grid.problem, grid.policy, estimator),
        grid.moments(estimates),
    )
    assert found.variance == pytest.approx(variance, rel=1e-8, abs=1e-20)
    assert (np.abs(found.mean - mean) <= 1e-8 * (np.abs(mean) + np.sqrt(variance)) + 1e-12).all()


def quadratic(M):
    def critic(t, s):
        x = np.column_stack([np.ones(len(s)), s])[:, -M.shape[-1] :]
        return np.einsum("ki,ij,kj->k", x, M[t] if M.ndim == 3 else M, x)

    return critic


@given(grids(), st.sampled_from([0.0, -3.0, "mean", "optimal", "optimal-scalar"]))
def test_reinforce(grid, baseline):
    assert_agree(grid, vs.Reinforce(baseline), grid.reinforce(baseline))


@given(grids(), st.sampled_from(["number", "steps", "value"]), st.booleans())
def test_reward_to_go(grid, kind, outer):
    steps = np.arange(grid.T) - 2.5
    baseline, critic = {
        "number": (1.5, lambda t, s: 1.5),
        "steps": (steps, lambda t, s: steps[t]),
        "value": ("value", "value"),
    }[kind]
    assert_agree(grid, vs.RewardToGo(baseline, outer), grid.gae(critic, 1, outer))


OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "outer_discount": st.booleans(),
        "discount": st.just(0.7),
        "cut": st.integers(1, 3),
        "bootstrap": st.booleans(),
    },
)


@given(grids(), st.sampled_from([0, 0.6, 1]), OPTIONS, st.data())
def test_gae_and_td(grid, lam, options, data):
    n, T = grid.problem.shape[0], grid.T
    shape = data.draw(st.sampled_from([None, (n, n), (n + 1, n + 1), (T, n, n), (T, n + 1, n + 1)]))
    given = "value" if shape is None else np.random.default_rng(n).normal(size=shape)
    estimator = vs.GAE(given, lam, **options) if lam else vs.TD(given, **options)
    assert_agree(grid, estimator, grid.gae(quadratic(given) if shape else given, lam, **options))


@given(grids())
def test_pathwise_and_the_gradient(grid):
    assert_agree(grid, vs.Pathwise(), estimates := grid.pathwise())
    gradient = vs.gradient(grid.problem, grid.policy)
    assert gradient == pytest.approx(grid.moments(estimates)[0], rel=1e-8, abs=1e-10)


@given(grids())
def test_values(grid):
    found = vs.values(grid.problem, grid.policy)
    assert pytest.approx(grid.chance @ grid.discounted(grid.rewards)) == found.J
    for t, (s, a) in enumerate(zip(grid.states, grid.actions, strict=True)):
        assert quadratic(found.V)(t, s) == pytest.approx(grid.value(t, grid.gamma), abs=1e-8)
        # Q is the mean return given (s, a), so what is left is uncorrelated with a quadratic.
        Q = quadratic(found.Q)(t, np.hstack([s, a]))
        left = grid.discounted(grid.rewards[t:]) - Q
        assert abs(grid.chance @ (left * Q)) <= 1e-9 * (grid.chance @ Q**2)


def test_the_pathwise_moments_are_those_of_autograd():
    import torch

    normal = np.random.default_rng(0).standard_normal
    shapes = (2, 2), (2, 1), (2, 2), (1, 1), (2, 1), 2, (2, 1)
    grid = Grid(*map(normal, shapes), 3, 0.9, normal((1, 2)), normal(1), normal(1))
    A, B, Q, R, noise, _, _, _, *theta = map(torch.tensor, grid.arrays)
    # A copy of the parameters for each episode gives each episode's own gradient.
    gain, offset, log_std = copies = [x.expand(len(grid.chance), *x.shape).clone() for x in theta]
    for x in copies:
        x.requires_grad_()
    s, total = torch.tensor(grid.states[0]), 0
    for t, w in enumerate([*grid.w, grid.w[0]]):
        a = (gain @ s[..., None])[..., 0] + offset + log_std.exp() * torch.tensor(grid.eps[t])
        total = total - 0.9**t * (((s @ Q) * s).sum() + ((a @ R) * a).sum())
        s = s @ A.T + a @ B.T + torch.tensor(w) @ noise.T
    estimates = torch.hstack([x.flatten(1) for x in torch.autograd.grad(total, copies)])
    assert_agree(grid, vs.Pathwise(), estimates.numpy())


@pytest.mark.parametrize(
    ("A", "start", "log_std"),
    [(1e12, 1, 0), (0.5, 1e12, 0), (0.5, 1, -30), (0.5, 1, 25), (1e-9, 1e-9, -10)],
)
def test_extreme_sizes_against_long_decimals(A, start, log_std):
    ones = np.ones((1, 1))
    with decimal.localcontext(prec=250):
        given = A * ones, ones, ones, ones / 4, np.ones((1, 0)), [start], ones / 2, 3, 0.5
        grid = Grid(*given, -ones / 8, [0.25], [log_std], number=decimal.Decimal)
        for estimator, estimates in [
            (vs.Reinforce(), grid.reinforce(0)),
            (vs.RewardToGo("value"), grid.gae("value", 1)),
            (vs.TD("value"), grid.gae("value", 0)),
        ]:
            found = vs.exact(grid.problem, grid.policy, estimator)
            mean, variance = grid.moments(estimates)
            assert found.variance == pytest.approx(variance, rel=1e-9, abs=0)
            assert found.mean == pytest.approx(mean, rel=1e-9, abs=0)
            assert found.gradient == pytest.approx(mean, rel=1e-9, abs=0)


@pytest.mark.parametrize(("d", "std", "b"), [(1, 1, 0), (1, 1, -2), (0.3, 0.01, 4), (-2, 3, 1)])
def test_one_action_on_paper(d, std, b):
    setting, v = (vs.problems.gaussian_action(), vs.Gaussian(0, d, math.log(std))), std**2
    offset = (d * d + 3 * v + b) ** 2 / v + 8 * d * d + 6 * v
    log_std = 2 * (d * d + 5 * v + b) ** 2 + 40 * d * d * v + 24 * v * v
    assert vs.exact(*setting, vs.Reinforce(b)).variance == pytest.approx([0, offset, log_std])
    pathwise = vs.exact(*setting, vs.Pathwise(), batch=4)
    assert 4 * pathwise.variance == pytest.approx([0, 4 * v, 4 * d * d * v + 8 * v * v])


@pytest.mark.parametrize("T", [1, 7, 300])
def test_the_same_action_again_and_again(T):
    setting = vs.problems.gaussian_action(horizon=T), vs.Gaussian(0)
    to_go = sum((j + 2) * (j + 4) for j in range(1, T + 1))
    expected = T * (T + 2) * (T + 4), to_go, T * (T + 9), 10 * T, 4 * T
    assert [vs.exact(*setting, e).variance[1] for e in FIVE] == pytest.approx(expected)


def test_two_steps_on_paper():
    setting = vs.LQG(1, 1, 1, 0, start=1, horizon=2), vs.Gaussian(0)
    assert vs.gradient(*setting)[1] == pytest.approx(-2)
    assert [vs.exact(*setting, e).variance[1] for e in FIVE] == pytest.approx([54, 49, 18, 18, 4])


def test_a_gradient_that_is_only_rounding_is_0():
    # The cost of the action, and that of the state it leads to, pull the offset both ways.
    problem = vs.LQG(0.7, 0.3, 1.1, 0.9, start=1.3, horizon=2)
    best = -0.3 * 1.1 * 0.7 * 1.3 / (2 * 0.9 + 0.3 * 0.3 * 1.1)
    assert vs.gradient(problem, vs.Gaussian(0, best))[1] == 0
    assert vs.gradient(problem, vs.Gaussian(0, best + 1e-9))[1] < 0


@pytest.mark.parametrize("estimator", FIVE)
def test_an_unstable_loop_is_reported_while_float64_holds_it(estimator):
    problem, policy = vs.LQG(2, 1, 1, 1, start=1), vs.Gaussian(0)
    short, long = (vs.exact(problem.replace(horizon=T), policy, estimator) for T in (100, 160))
    # The return grows like 4^T, and a sum of the gain's scores like 2^T more.
    growth = math.log2(long.total_variance / short.total_variance) / 60
    assert growth == pytest.approx(6 if estimator in FIVE[:2] else 4, abs=0.05)
    for T in (400, 5000):
        with pytest.raises(ValueError, match=r"range of float64; the loop is unstable.* size 2,"):
            vs.exact(problem.replace(horizon=T), policy, estimator)


def test_a_discount_that_underflows_hides_no_growth():
    """A step adds about (gamma A³)^t to the gain's estimate, which grows though gamma^t is 0."""
    problem, request = vs.LQG(1.3, 1, 1, 1, gamma=0.5), (vs.Gaussian(0), vs.RewardToGo())
    short, long = (vs.exact(problem.replace(horizon=T), *request) for T in (800, 900))
    assert long.variance[0] / short.variance[0] == pytest.approx((0.5 * 1.3**3) ** 200)
    with pytest.raises(ValueError, match="falls below the range of float64; the loop is unstable"):
        vs.exact(problem.replace(horizon=1300), *request)


@pytest.mark.parametrize("estimator", FIVE)
def test_a_hidden_mode_gives_the_right_result_or_none(estimator):
    """A growing coordinate that costs nothing changes nothing, in whatever basis."""
    turn, outcomes = np.array([[0.6, -0.8], [0.8, 0.6]]), set()
    for T in (5, 15, 20, 21, 22, 23, 25, 30, 45, 80):
        alone = vs.exact(vs.LQG(0.5, 1, 1, 1, start=1, horizon=T), vs.Gaussian(0), estimator)
        A, Q = (turn @ np.diag(x) @ turn.T for x in ([0.5, 1.5], [1, 0]))
        both = vs.LQG(A, turn @ [[1], [1]], Q, 1, start=turn @ [1, 1], horizon=T)
        try:
            found = vs.exact(both, vs.Gaussian(0), estimator)
        except ValueError as error:
            outcomes.add("cannot resolve" in str(error))
        else:
            outcomes.add("right")
            assert found.variance[2:] == pytest.approx(alone.variance[1:], rel=1e-6)
            assert found.mean[2:] == pytest.approx(alone.mean[1:], rel=1e-6)
    assert outcomes == {"right", True}

"""The generated problems are varied enough to tell a right estimator from a wrong one."""

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings

import varsim as vs
from varsim import testing
from varsim.estimators import FromPaths

UNSHRUNK = settings(max_examples=300, phases=[Phase.generate])


def discounted_reward_to_go(paths):
    return (paths.discounts * paths.rewards)[..., ::-1].cumsum(-1)[..., ::-1]


@given(testing.cases())
def test_a_plain_function_gives_the_built_in_moments_with_no_flag(case):
    own, built_in = (
        vs.exact(*case, FromPaths(discounted_reward_to_go)),
        vs.exact(*case, vs.RewardToGo()),
    )
    np.testing.assert_allclose(
        [own.mean, own.variance], [built_in.mean, built_in.variance], atol=1e-9
    )


@pytest.mark.parametrize(
    "shown",
    [
        lambda mdp, policy: mdp.outcomes.reward_std.any(),
        lambda mdp, policy: mdp.terminal.any(),
        lambda mdp, policy: not mdp.available[0].all(),
        lambda mdp, policy: (mdp.outcomes.probability < 1).any() and (mdp.start > 0).sum() > 1,
        lambda mdp, policy: policy.features is not None,
        lambda *case: abs(vs.exact(*case, vs.RewardToGo(outer_discount=False)).bias).max() > 1e-6,
    ],
    ids=["noise", "a terminal state", "a mask", "chance", "features", "a dropped discount"],
)
def test_some_case_has(shown):
    assert shown(*find(testing.cases(), lambda case: shown(*case), settings=UNSHRUNK))

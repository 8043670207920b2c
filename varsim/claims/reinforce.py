"""Sections 2 and 3: the score function gives the gradient, and needs no model."""

from collections.abc import Iterator

import numpy as np

from varsim.claims.definition import claim
from varsim.claims.evidence import Check, equal
from varsim.common.text import Text
from varsim.experiments.unbiasedness import ReinforceMean, reinforce_mean


@claim(
    "reinforce-unbiased",
    reinforce_mean,
    section="2",
    rank=2,
    notes="3.8, 3.9",
    title=Text("REINFORCE is unbiased", "REINFORCE 是无偏的"),
    statement=Text(
        r"The mean of $R\sum_t\psi_t$ over $N$ trajectories has expectation $\nabla J$, "
        r"whatever $N$ is.",
        r"无论 $N$ 取多少，$R\sum_t\psi_t$ 在 $N$ 条轨迹上的平均，其期望都是 $\nabla J$。",
    ),
    assumptions=Text(
        "Trajectories come from the policy itself, and rewards do not depend on its parameters.",
        "轨迹由策略自身采样，且奖励不依赖策略参数。",
    ),
)
def reinforce_unbiased(r: ReinforceMean) -> Iterator[Check]:
    unbiased = equal(
        Text(
            r"The mean estimate, against $\nabla J$ found without the score function",
            r"估计的均值，对照不用得分函数求出的 $\nabla J$",
        ),
        r.means,
        r.gradient,
        margin=0.03,
        of=np.linalg.norm(r.gradient),
        at=[f"N = {N}" for N in r.batches],
    )
    yield unbiased
    yield unbiased.planted(
        Text("The gradient of the undiscounted return", "不打折扣的回报的梯度"),
        predicted=r.undiscounted_gradient,
    )

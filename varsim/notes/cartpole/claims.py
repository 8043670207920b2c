"""Section 5.4: a learned value baseline on CartPole."""

from collections.abc import Iterator

from varsim.common.text import Text
from varsim.notes.cartpole.experiments import CartPole, CartPoleMean, cartpole, cartpole_mean
from varsim.notes.framework.claim import claim
from varsim.notes.framework.evidence import Check, above, aside, below, equal

_ALGORITHMS = (Text("the note's loss", "讲义的损失"), Text("the unbiased form", "无偏形式"))


@claim(
    "cartpole-baseline",
    cartpole,
    cartpole_mean,
    section="5.4",
    rank=1,
    notes="",
    title=Text("A value network helps on CartPole", "价值网络在 CartPole 上有效"),
    statement=Text(
        r"Subtracting a learned $V(s)$ lowers the gradient's variance, and the policy learns "
        r"faster. The mean of $\sum_t\gamma^t\psi_t(G_t-V(s_t))$ stays as it is; that of the "
        "note's loss, which averages over the episode's steps, does not.",
        r"减去学到的 $V(s)$ 能降低梯度的方差，策略也学得更快。"
        r"$\sum_t\gamma^t\psi_t(G_t-V(s_t))$ 的期望不因此改变；"
        "讲义的损失对回合内各步取平均，其期望则会改变。",
    ),
    assumptions=Text(
        "One step of Adam an episode, at each variant's best step size from a sweep on other "
        "seeds. The value network is read before it learns from the episode. Runs that diverge "
        "stay in the means.",
        "每个回合做一步 Adam 更新；各变体的步长取自在其他随机种子上扫描出的最优值。"
        "价值网络先给出基线，再用该回合训练。发散的训练也计入平均。",
    ),
)
def cartpole_baseline(r: CartPole, mean: CartPoleMean) -> Iterator[Check]:
    yield below(
        Text(
            "Variance with the value network over that without, at policies frozen along training",
            "训练途中冻结策略：有价值网络与无基线的方差之比",
        ),
        r.value_over_none,
        1.0,
        at=_ALGORITHMS,
    )
    yield aside(
        Text(
            "The same over the best constant for each policy, which the note expects below 1",
            "与对每个冻结策略拟合的最优常数相比的方差之比（讲义预期小于 1）",
        ),
        r.value_over_constant,
        at=_ALGORITHMS,
    )
    yield above(
        Text(
            "Steps that the value network adds to an episode, on average over training",
            "整个训练过程中，价值网络使每回合平均多坚持的步数",
        ),
        r.score[:, 1] - r.score[:, 0],
        0.0,
        at=_ALGORITHMS,
    )
    unmoved = equal(
        Text(
            "The unbiased form's mean without the value network, over its mean with it",
            "无偏形式：无基线与有价值网络时的期望之比",
        ),
        mean.scale[1],
        1.0,
        margin=0.08,
    )
    yield unmoved
    yield unmoved.planted(
        Text("The same for the note's loss", "讲义的损失也是如此"), measured=mean.scale[0]
    )

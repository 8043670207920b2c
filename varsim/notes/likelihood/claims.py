"""Section 10: the policy gradient beside behaviour cloning."""

from varsim.common.text import Text
from varsim.notes.framework.claim import Argument, claim
from varsim.notes.framework.evidence import above, equal, identity
from varsim.notes.framework.setting import uniform
from varsim.notes.framework.setup import Setup
from varsim.notes.likelihood import experiments
from varsim.problems import MDP


@claim(
    "weighted-likelihood",
    experiments.weighted_likelihood,
    experiments.imitation,
    section="10",
    rank=1,
    notes="3.25",
    title=Text("The policy gradient is weighted maximum likelihood", "策略梯度就是加权最大似然"),
    statement=Text(
        r"The estimate is the gradient of $\sum\hat{A}\log\pi(a|s)$ over the batch. With weights "
        r"of 1 on a demonstrator's actions it is behaviour cloning, which settles at the "
        r"demonstrator's return. With advantages for weights it can go beyond.",
        r"梯度估计就是这批样本上 $\sum\hat{A}\log\pi(a|s)$ 的梯度。权重恒为 1、数据来自示范者时，"
        r"它就是行为克隆，回报最终停在示范者的水平；以优势为权重，则可以超越示范者。",
    ),
    assumptions=Text(
        "The samples and their weights are held fixed while differentiating. The policy can "
        "represent the demonstrator, who is not optimal.",
        "求导时样本及其权重保持不变。策略能够表示示范者，而示范者并非最优。",
    ),
    expected=Text(
        "The derivative of the weighted log-likelihood itself, with no score function, and the "
        "demonstrator's mean reward.",
        "直接对加权对数似然求导（不经过得分函数），以及示范者的平均奖励。",
    ),
    sampled=Text(
        "One batch for the identity, the demonstrator's actions, and independent training runs "
        "from the uniform policy. The weights are rewards less the exact $V$.",
        "验算恒等式用一批样本；另采样示范者的动作，并从均匀策略出发做多次独立训练。"
        "权重为奖励减去精确的 $V$。",
    ),
)
def weighted_likelihood(
    update: experiments.WeightedLikelihood,
    r: experiments.Imitation,
    *,
    means: tuple[float, ...],
    reward_std: float,
) -> Argument:
    one = Text("The bandit of the one batch.", "验算恒等式所用的老虎机。")
    yield Setup(one, *uniform(MDP.bandit(means, reward_std)))
    trained = Text(
        "The bandit of the training runs, under the demonstrator.",
        "训练所用的老虎机，表中为示范者。",
    )
    yield Setup(trained, experiments.FIVE_ARMS, experiments.DEMONSTRATOR)
    what = Text(
        "One batch's estimate is the derivative of its weighted log-likelihood",
        "一批样本给出的估计，等于其加权对数似然的导数",
    )
    yield (weighted := identity(what, update.estimate, update.weighted_gradient))
    yield weighted.planted(
        Text("It is that of the plain log-likelihood", "它等于不加权的对数似然的导数"),
        predicted=update.unweighted_gradient,
    )
    rests = Text(
        "Cloning rests at the demonstrator: its mean update there is 0",
        "策略与示范者相同时，行为克隆不再移动：更新的期望为 0",
    )
    yield equal(rests, r.cloning_update, 0, margin=0.005, of=1, axes="s, a")
    cloned = Text("After cloning, $J$ is the demonstrator's", "行为克隆之后，$J$ 等于示范者的 $J$")
    yield (settles := equal(cloned, r.cloning[-1], r.demonstrator_J, margin=0.05))
    yield settles.planted(
        Text("Cloning finds the best arm", "行为克隆能找到最好的臂"), predicted=r.best_J
    )
    passed = Text(
        "After as many policy-gradient updates, $J$ is above the demonstrator's",
        "经过同样次数的策略梯度更新，$J$ 高于示范者",
    )
    yield above(passed, r.policy_gradient[-1], r.demonstrator_J)

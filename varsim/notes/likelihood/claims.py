"""Section 10: the policy gradient beside behaviour cloning."""

from varsim.common.text import Text
from varsim.notes.framework.claim import Argument, claim
from varsim.notes.framework.evidence import above, equal, identity
from varsim.notes.likelihood import experiments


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
        r"它就是行为克隆，最终停在示范者的回报；以优势为权重，则可以超越示范。",
    ),
    assumptions=Text(
        "The samples and their weights are held fixed while differentiating. The policy can "
        "represent the demonstrator, who is not optimal.",
        "求导时样本及其权重保持不变。策略能够表示示范者，而示范者并非最优。",
    ),
)
def weighted_likelihood(
    update: experiments.WeightedLikelihood, r: experiments.Imitation
) -> Argument:
    what = Text(
        "One batch's estimate, against the derivative of its weighted log-likelihood",
        "一批样本给出的估计，对照其加权对数似然的导数",
    )
    yield (weighted := identity(what, update.estimate, update.weighted_gradient))
    yield weighted.planted(Text("Weights of 1", "权重恒为 1"), predicted=update.unweighted_gradient)
    rests = Text(
        "The mean update of cloning, at the demonstrator", "策略与示范者相同时，行为克隆更新的均值"
    )
    yield equal(rests, r.cloning_update, 0, margin=0.005, of=1)
    cloned = Text(
        "$J$ after cloning, against the demonstrator's", "行为克隆后的 $J$，对照示范者的 $J$"
    )
    yield (settles := equal(cloned, r.cloning[-1], r.demonstrator_J, margin=0.05))
    yield settles.planted(
        Text("Cloning finds the best arm", "行为克隆能找到最好的臂"), predicted=r.best_J
    )
    passed = Text("$J$ after as many policy-gradient updates", "同样次数的策略梯度更新后的 $J$")
    yield above(passed, r.policy_gradient[-1], r.demonstrator_J)

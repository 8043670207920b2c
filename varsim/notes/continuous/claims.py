"""Beyond the notes: Gaussian policies, and the reparameterisation trick."""

import math

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import formula
from varsim.notes.continuous import experiments
from varsim.notes.continuous.experiments import GAIN_HORIZONS, GAINS, VARIANCE_RATIOS
from varsim.notes.framework.claim import Argument, claim
from varsim.notes.framework.evidence import above, below, equal, identity, unbiased
from varsim.notes.framework.setup import Setup

_ONE_ACTION = Text(
    r"One action $a=d+\sigma\epsilon$, with $\epsilon$ standard normal, pays $-a^2$. Here {at}.",
    r"单个动作 $a=d+\sigma\epsilon$（$\epsilon$ 服从标准正态分布），奖励为 $-a^2$。这里 {at}。",
)
_PARAMETERS = [Text("for $d$", "对 $d$"), Text(r"for $\log\sigma$", r"对 $\log\sigma$")]


@claim(
    "gaussian-baseline",
    experiments.gaussian_baseline,
    section="continuous",
    rank=1,
    title=Text("The best baseline of a Gaussian policy", "高斯策略的最优基线"),
    statement=Text(
        r"With continuous actions too, the variance is least at "
        r"$b^*=\mathbb{E}[g^2r]/\mathbb{E}[g^2]$, where $g$ is the score. That is not the mean "
        "return, and each parameter has its own.",
        r"动作连续时，方差同样在 $b^*=\mathbb{E}[g^2r]/\mathbb{E}[g^2]$ 处最小，"
        "其中 $g$ 是得分函数。它不等于平均回报，而且每个参数各有自己的最优基线。",
    ),
    assumptions=Text(
        r"The squared score is correlated with the reward, as when a large $|\epsilon|$ costs.",
        r"得分函数的平方与奖励相关；$|\epsilon|$ 越大代价越高时就是如此。",
    ),
    expected=Text(
        r"The scores are $\epsilon/\sigma$ and $\epsilon^2-1$, and the normal's moments 1, 3, 15 "
        r"and 105 give the variances: $(d^2+3\sigma^2+b)^2/\sigma^2+8d^2+6\sigma^2$ for $d$, and "
        r"$2(d^2+5\sigma^2+b)^2+40d^2\sigma^2+24\sigma^4$ for $\log\sigma$.",
        r"得分函数为 $\epsilon/\sigma$ 和 $\epsilon^2-1$。"
        "由正态分布的偶数阶矩 1、3、15、105 得到方差："
        r"对 $d$ 为 $(d^2+3\sigma^2+b)^2/\sigma^2+8d^2+6\sigma^2$，"
        r"对 $\log\sigma$ 为 $2(d^2+5\sigma^2+b)^2+40d^2\sigma^2+24\sigma^4$。",
    ),
    sampled=Text(
        "Independent actions for each baseline. The least variance is placed by the parabola "
        "through two sampled variances.",
        "对每个基线独立采样动作；最小方差的位置由过两个采样方差的抛物线确定。",
    ),
)
def gaussian_baseline(r: experiments.GaussianBaseline) -> Argument:
    yield Setup(_ONE_ACTION.format(at=formula(rf"d={r.mean:g},\ \sigma={r.std:g}")))
    d2, v = r.mean**2, r.std**2
    J, best = -(d2 + v), -np.array([d2 + 3 * v, d2 + 5 * v])
    least = Text(
        r"The variance is least at $-(d^2+3\sigma^2)$ and at $-(d^2+5\sigma^2)$",
        r"方差分别在 $-(d^2+3\sigma^2)$ 和 $-(d^2+5\sigma^2)$ 处最小",
    )
    yield (vertex := equal(least, r.best, best, margin=0.05, at=_PARAMETERS))
    yield vertex.planted(
        Text(
            r"It is least at the mean return, $-(d^2+\sigma^2)$",
            r"方差在平均回报 $-(d^2+\sigma^2)$ 处最小",
        ),
        predicted=J,
    )
    floor = np.array([8 * d2 + 6 * v, 40 * d2 * v + 24 * v * v])
    sentences = (
        Text("With no baseline the variance follows the formula", "不用基线时，方差符合公式"),
        Text("So it does with the mean return", "以平均回报为基线时，方差符合公式"),
        Text(r"So it does with $b^*$", r"以 $b^*$ 为基线时，方差符合公式"),
    )
    for i, (what, b) in enumerate(zip(sentences, (0, J, best), strict=True)):
        predicted = floor + np.array([1 / v, 2]) * (b - best) ** 2
        yield equal(what, r.variance[i], predicted, margin=0.07, at=_PARAMETERS)


@claim(
    "pathwise-gradient",
    experiments.pathwise_gradient,
    section="continuous",
    rank=2,
    title=Text("The reparameterisation trick", "重参数化技巧"),
    statement=Text(
        "The pathwise estimator differentiates the return with the noise held fixed. It has the "
        r"same mean as the score function. As $\sigma$ falls, the score function's variance grows "
        r"as $\sigma^{-2}$, and the pathwise one stays bounded.",
        "路径梯度是固定噪声、直接对回报求导得到的，它的期望与得分函数法相同。"
        r"$\sigma$ 减小时，得分函数法的方差按 $\sigma^{-2}$ 增长，而路径梯度的方差保持有界。",
    ),
    assumptions=Text(
        "The dynamics and the reward are known and differentiable. The growth needs a part of the "
        "return that the actions' noise does not cause and the baseline does not remove: an "
        "inexact baseline, or noise in the dynamics.",
        "环境动态和奖励已知且可微。方差增长的前提是回报中有一部分既非由动作噪声引起，又未被基线消去，"
        "例如基线不精确，或环境动态带有噪声。",
    ),
    expected=Text(
        r"On the point mass, $\nabla J$ comes from the exact values. For one action's mean, the "
        r"score function has variance $(d^2+3\sigma^2+b)^2/\sigma^2+8d^2+6\sigma^2$, and the "
        r"pathwise estimate is $-2a$.",
        r"质点问题的 $\nabla J$ 由精确的价值函数求得。对单个动作的均值，得分函数法的方差为 "
        r"$(d^2+3\sigma^2+b)^2/\sigma^2+8d^2+6\sigma^2$，路径梯度就是 $-2a$。",
    ),
    sampled=Text(
        r"Independent episodes for each estimator and each $\sigma$.",
        r"对每种方法、每个 $\sigma$ 独立采样的轨迹。",
    ),
)
def pathwise_gradient(r: experiments.PathwiseGradient) -> Argument:
    yield Setup(
        Text(
            r"The problem point-mass for 10 steps, with the force $-2x-2v+\sigma\epsilon$. Its "
            r"score function is reward-to-go less the exact $V_t(s)$.",
            r"质点问题 point-mass，共 10 步，施加的力为 $-2x-2v+\sigma\epsilon$。"
            r"得分函数法的权重取后续回报减去精确的 $V_t(s)$。",
        )
    )
    yield Setup(_ONE_ACTION.format(at=formula(f"d={r.mean:g}")))
    same = Text(
        r"On the point mass at $\sigma=1$, both have mean $\nabla J$",
        r"质点问题上，$\sigma=1$ 时两者的期望都是 $\nabla J$",
    )
    names = [Text("score function", "得分函数法"), Text("pathwise", "路径梯度")]
    yield unbiased(same, r.means, r.gradient, margin=0.02, at=names)
    grows = Text(
        r"There, from $\sigma=0.01$ to 0.001, the score function's variance grows over 50 times",
        r"该问题上，$\sigma$ 从 0.01 降到 0.001，得分函数法的方差增至 50 倍以上",
    )
    yield above(grows, r.growth[0], 50)
    stays = Text("The pathwise variance does not even double", "路径梯度的方差增幅不到一倍")
    yield below(stays, r.growth[1], 2)

    d2, v, at = r.mean**2, np.square(r.stds), [f"σ = {std:g}" for std in r.stds]
    plain = Text(
        r"For one action's mean, the variance with no baseline is $d^4/\sigma^2+14d^2+15\sigma^2$",
        r"对单个动作的均值，不用基线时方差为 $d^4/\sigma^2+14d^2+15\sigma^2$",
    )
    rest = 14 * d2 + 15 * v
    yield (score := equal(plain, r.variance[0], d2**2 / v + rest, margin=0.07, at=at))
    slower = Text(r"Its first term is $d^4/\sigma$", r"其首项为 $d^4/\sigma$")
    yield score.planted(slower, predicted=d2**2 / np.sqrt(v) + rest)
    exception = Text(
        r"With an exact baseline and no other noise, it stays bounded: $8d^2+10\sigma^2$",
        r"基线精确且没有其他噪声时，方差保持有界：$8d^2+10\sigma^2$",
    )
    yield equal(exception, r.variance[1], 8 * d2 + 10 * v, margin=0.08, at=at)
    small = Text(r"The pathwise variance is $4\sigma^2$", r"路径梯度的方差为 $4\sigma^2$")
    yield (pathwise := equal(small, r.variance[2], 4 * v, margin=0.015, at=at))
    alike = Text("The same mean brings the same variance", "期望相同，方差也相同")
    yield pathwise.planted(alike, predicted=8 * d2 + 10 * v)


@claim(
    "gaussian-weights",
    experiments.gaussian_weights,
    section="continuous",
    rank=3,
    title=Text("Importance weights between Gaussians", "高斯策略之间的重要性权重"),
    statement=Text(
        r"A shift $d$ of the mean gives $\mathbb{E}[W^2]=\exp(Td^2/\sigma^2)$, which is $(1+v)^T$. "
        r"$\mathbb{E}[W^2]$ is infinite once the target's variance reaches twice the behaviour's, "
        "and a gap in the gain can make it infinite at a finite $T$.",
        r"均值相差 $d$ 时，$\mathbb{E}[W^2]=\exp(Td^2/\sigma^2)$，即 $(1+v)^T$。"
        r"目标策略的方差一旦达到行为策略的两倍，$\mathbb{E}[W^2]$ 就是无穷大；"
        "反馈增益不同，也可能使它在有限的 $T$ 处变为无穷大。",
    ),
    assumptions=Text(
        "Both policies are Gaussian, with means that are linear in the state.",
        "两个策略都是高斯策略，均值是状态的线性函数。",
    ),
    expected=Text(
        r"Gaussian integrals. A step has $1+v=\exp(d^2/\sigma^2)$, or $1/\sqrt{c(2-c)}$ if the "
        r"variances have ratio $c$. With the two gains, the log from state $s$ is $Ps^2$ and a "
        r"constant. Each step back takes $P$ to $0.01+P/(1-2P)$, which fails once $P$ reaches 1/2.",
        r"由高斯积分得到。单步有 $1+v=\exp(d^2/\sigma^2)$；"
        r"若方差之比为 $c$，则为 $1/\sqrt{c(2-c)}$。"
        r"增益不同时，从状态 $s$ 出发的对数值是 $Ps^2$ 加一个常数；每往回推一步，$P$ 变为 "
        r"$0.01+P/(1-2P)$，$P$ 达到 1/2 时积分发散。",
    ),
    sampled=Text(
        r"Independent trajectories of the behaviour, where $\mathbb{E}[W^4]$ is finite. No sample "
        "can show an infinite moment, so the other rows are exact alone.",
        r"在 $\mathbb{E}[W^4]$ 有限之处，按行为策略独立采样轨迹。采样无法证实某个矩是无穷大，"
        "所以其余各行只有精确值。",
    ),
)
def gaussian_weights(r: experiments.GaussianWeights) -> Argument:
    yield Setup(
        Text(
            "The behaviour draws standard normal actions. The target shifts their mean by "
            "$d={d:g}$, or multiplies their variance by $c$.",
            "行为策略的动作服从标准正态分布。"
            "目标策略或者把均值平移 $d={d:g}$，或者把方差乘以 $c$。",
        ).format(d=r.shift)
    )
    yield Setup(
        Text(
            r"For the gains: $s_0$ is standard normal and $s_{t+1}=s_t+a_t$. The behaviour takes "
            r"$a=-0.2s+\epsilon$, and the target $a=-0.1s+\epsilon$.",
            r"增益不同的例子：$s_0$ 服从标准正态分布，$s_{t+1}=s_t+a_t$。"
            r"行为策略取 $a=-0.2s+\epsilon$，目标策略取 $a=-0.1s+\epsilon$。",
        )
    )
    logs, at = np.multiply(r.horizons, r.shift**2), [f"T = {T}" for T in r.horizons]
    linear = Text(
        r"A shift gives $\log\mathbb{E}[W^2]=Td^2/\sigma^2$",
        r"均值平移时 $\log\mathbb{E}[W^2]=Td^2/\sigma^2$",
    )
    yield (shifted := equal(linear, r.shifted, logs, margin=0.07, at=at))
    divergence = Text(
        r"It is the KL divergence, $Td^2/(2\sigma^2)$", r"它等于 KL 散度 $Td^2/(2\sigma^2)$"
    )
    yield shifted.planted(divergence, predicted=logs / 2)

    narrow, *wide = (-math.log(c * (2 - c)) / 2 if c < 2 else math.inf for c in VARIANCE_RATIOS)
    narrower = Text(
        r"A narrower target, $c=0.5$, gives $-\log\sqrt{c(2-c)}$",
        r"目标策略更窄（$c=0.5$）时，该对数为 $-\log\sqrt{c(2-c)}$",
    )
    yield equal(narrower, r.narrowed, narrow, margin=0.04)
    wider = Text(
        "So does a wider one, until it is infinite from $c=2$",
        "目标策略更宽时同样如此，从 $c=2$ 起为无穷大",
    )
    yield identity(wider, r.widened, wide, of=1, at=[f"c = {c:g}" for c in VARIANCE_RATIOS[1:]])

    early, *late = map(_log_second_moment_with_gains, GAIN_HORIZONS)
    follows = Text(
        "With the two gains, two steps follow the recursion", "增益不同时，两步的结果符合递推式"
    )
    yield equal(follows, r.early, early, margin=0.1)
    escapes = Text("It is finite at 10 steps, and infinite at 11", "10 步时有限，11 步时为无穷大")
    yield identity(escapes, r.late, late, of=1, at=[f"T = {T}" for T in GAIN_HORIZONS[1:]])


def _log_second_moment_with_gains(T: int) -> float:
    """Weighting by rho² moves the gain to 2 * target - behaviour, which is 0: a random walk."""
    P = total = 0.0
    for _ in range(T):
        P = (GAINS[0] - GAINS[1]) ** 2 + P / (1 - 2 * P)
        if P >= 1 / 2:
            return math.inf
        total -= math.log1p(-2 * P) / 2  # over the noise that led to this state
    return total

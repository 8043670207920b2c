"""Sections 7′ and 10: where bias comes from."""

from varsim.common.text import Text
from varsim.notes.bias import experiments
from varsim.notes.framework.tables.cells import SAMPLED, Contents
from varsim.notes.framework.tables.definition import table
from varsim.notes.framework.tradeoff import Tradeoffs

_DISCOUNT = Text("Discounting", "折扣")
_OFF_POLICY = Text("Off-policy data", "离策略数据")
_APPROXIMATION = Text("Approximation", "函数逼近")
_COUPLING = Text("Batch coupling", "批内耦合")
_WORDS = {
    "bootstrap": (
        Text("Bootstrapping", "自举"),
        Text(
            "V-trace puts a wrong $V$ in place of later rewards",
            "V-trace 用不准的 $V$ 代替之后的奖励",
        ),
    ),
    "myopia": (
        _DISCOUNT,
        Text(
            r"Another $\gamma$ misjudges what pays later", r"改变 $\gamma$，远期奖励的权重随之改变"
        ),
    ),
    "outer discount": (
        _DISCOUNT,
        Text(
            r"Without $\gamma^t$, late steps count too much", r"丢掉 $\gamma^t$，后期各步的权重过大"
        ),
    ),
    "uncorrected": (
        _OFF_POLICY,
        Text("Stale episodes are used as they are", "旧轨迹不加校正直接使用"),
    ),
    "capped": (
        _OFF_POLICY,
        Text("They are weighted, but each ratio is capped at 1", "加权校正，但每步比值截断在 1"),
    ),
    "wrong baseline": (
        _APPROXIMATION,
        Text("The wrong $V$ is only a baseline", "不准的 $V$ 只用作基线"),
    ),
    "wrong Q": (_APPROXIMATION, Text("A wrong $Q$ is the weight", "以不准的 $Q$ 为权重")),
    "surrogate": (
        Text("A surrogate", "代理目标"),
        Text("It keeps the old policy's visits and advantages", "沿用旧策略的状态占用度与优势"),
    ),
    "same batch": (
        _COUPLING,
        Text("The baseline is the batch's own mean return", "基线取本批的平均回报"),
    ),
    "standardised": (
        _COUPLING,
        Text("GRPO also divides by its standard deviation", "GRPO 还除以组内标准差"),
    ),
}


@table(
    experiments.bias_sources,
    section="7′",
    title=Text("The sources of bias", "偏差的来源"),
)
def bias_sources(result: experiments.BiasSources) -> Contents:
    """The notes' sources of bias, each with its size, and how far it is only a rescaling.

    Parameters
    ----------
    result : BiasSources
        The result of ``vs.experiments.bias_sources``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.bias_sources(horizon=4, rng=0, quick=True)
    >>> markdown = vs.tables.bias_sources(result).markdown()
    """
    finding = Text("The sources of bias, one at a time", "逐项看偏差的来源")
    if result.runs["bootstrap"].biased[0] and not result.runs["wrong baseline"].biased[0]:
        finding = Text(
            "A wrong $V$ biases a bootstrap, but not a baseline",
            "不准的 $V$ 用于自举会带来偏差，只作基线则不会",
        )
    return Contents(
        finding,
        header=[
            Text("Source", "来源"),
            Text("Mechanism", "机制"),
            Text("Exact bias, %", "相对偏差的精确值（%）"),
            SAMPLED,
            Text("Scale", "缩放倍数"),
            Text("Turn, °", "偏转角（°）"),
        ],
        rows=[
            [
                *_WORDS[name],
                None if bias.exact is None else round(100 * float(bias.exact), 7),
                100 * bias,
                float(f"{result.runs[name].scale.best[0]:.3g}"),
                round(result.runs[name].angle[0], 1),
            ]
            for name, bias in result.biases.items()
        ],
        note=Text(
            "{problem}. A bias is a share of the true gradient's length. The scale is the mean's "
            "part along the gradient; with a turn near 0°, the bias is only a rescaling. Both are "
            "sampled where the bias has no exact value. Critics are shrunk {error:.0%} to their "
            r"mean, $\lambda={lam:g}$, the other $\gamma$ is {discount:g}, the old policy is "
            "{lag:g} away in logits, and a batch has {batch} episodes.",
            "{problem}。相对偏差是偏差与真实梯度的长度之比。缩放倍数是期望沿真实梯度方向的分量；"
            "偏转角接近 0° 时，偏差只是缩放。没有精确值的行，这两列为采样值。"
            r"critic 向均值收缩 {error:.0%}，$\lambda={lam:g}$，$\gamma$ 改为 {discount:g}，"
            "旧策略的 logit 相差 {lag:g}，每批 {batch} 条轨迹。",
        ).format(problem=result.setting, error=result.critic_error, **vars(result)),
    )


_METHODS = {
    "REINFORCE": (
        Text("REINFORCE (Williams, 1992)", "REINFORCE（Williams，1992）"),
        Text(
            "A gradient without a model, from the score function",
            "借助得分函数，不用模型也能求梯度",
        ),
        Text("Every score carries the whole return", "每个得分项都乘上整条回报"),
    ),
    "theorem": (
        Text(
            "The policy gradient theorem (Sutton et al., 2000)", "策略梯度定理（Sutton 等，2000）"
        ),
        Text("The weight can be $Q$ itself", "权重可以就取 $Q$"),
        Text("$Q$ is exact here, but has to be learnt", "此处 $Q$ 是精确的，实际中要靠估计"),
    ),
    "reward-to-go": (
        Text("Reward-to-go", "因果性（后续回报）"),
        Text("Drops the rewards that came before the action", "删去动作之前的奖励"),
        Text("Later rewards are as noisy as ever", "之后的奖励噪声依旧"),
    ),
    "baseline": (
        Text("A baseline (Greensmith et al., 2004)", "基线（Greensmith 等，2004）"),
        Text("Subtracts $V_t(s)$, as a control variate", "减去 $V_t(s)$，作为控制变量"),
        Text("$V$ has to be learnt, and is not the best choice", "$V$ 需要估计，且并非最优"),
    ),
    "importance": (
        Text("Importance sampling", "重要性采样"),
        Text("Reuses an old policy's episodes", "复用旧策略的轨迹"),
        Text(
            "The weights' variance can grow exponentially with $T$", "权重的方差可随 $T$ 指数增长"
        ),
    ),
    "weighted likelihood": (
        Text("Weighted likelihood", "加权最大似然"),
        Text("Imitates its own actions, each by its advantage", "按优势加权，模仿自己的动作"),
        Text(
            "It is the estimator with a baseline, read another way",
            "它就是带基线的估计量，只是换了视角",
        ),
    ),
}


@table(experiments.methods, section="10", title=Text("The line of methods", "方法溯源"))
def methods(result: Tradeoffs) -> Contents:
    """The notes' line of methods, each with the variance that it leaves.

    Parameters
    ----------
    result : Tradeoffs
        The result of ``vs.experiments.methods``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.methods(rng=0, quick=True)
    >>> latex = vs.tables.methods(result, lang="zh").latex()
    """
    variance, bias = result.variance, result.bias_length.best * result.biased
    return Contents(
        finding=Text(
            "The methods aim at the same gradient, and differ in their variance",
            "这些方法估计的是同一个梯度，区别在于方差",
        ),
        header=[
            Text("Method", "方法"),
            Text("What it brings", "解决了什么"),
            Text("What it leaves", "留下了什么"),
            Text("Bias", "偏差"),
            Text("Variance", "方差"),
            SAMPLED,
        ],
        rows=[
            [*_METHODS[name], bias[i], variance.best[i], variance[i]]
            for i, name in enumerate(result.names)
        ],
        note=Text(
            "{problem}. The exact bias and total variance of one trajectory's estimate, and that "
            "variance from {n:,} trajectories. The authors are those whom the notes cite.",
            "{problem}。单条轨迹估计的精确偏差与总方差，以及由 {n:,} 条轨迹测得的方差。"
            "作者与年份依讲义所引。",
        ).format(problem=result.setting, n=result.n),
    )

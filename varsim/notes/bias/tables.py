"""Sections 7′ and 10: where bias comes from."""

from varsim.common.text import Text
from varsim.notes.bias import experiments
from varsim.notes.framework.tables.cells import SAMPLED, Contents
from varsim.notes.framework.tables.definition import table
from varsim.notes.framework.tradeoff import Tradeoffs

_DISCOUNT = Text("Discounting", "折扣")
_OFF_POLICY = Text("Off-policy data", "off-policy 数据")
_APPROXIMATION = Text("Approximation", "函数逼近")
_COUPLING = Text("Batch coupling", "批内耦合")
_WORDS = {
    "bootstrap": (
        Text("Bootstrapping", "自举"),
        Text("TD puts a wrong $V$ in place of later rewards", "TD 用不准的 $V$ 顶替之后的奖励"),
    ),
    "myopia": (
        _DISCOUNT,
        Text(r"A smaller $\gamma$ slights what pays later", r"调小 $\gamma$，看轻远期回报"),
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
        Text("The wrong $V$ is only a baseline, and harmless", "不准的 $V$ 只作 baseline，无害"),
    ),
    "wrong Q": (_APPROXIMATION, Text("A wrong $Q$ is the weight", "以不准的 $Q$ 为权重")),
    "surrogate": (
        Text("A surrogate", "代理目标"),
        Text("It keeps the old policy's visits and advantages", "沿用旧策略的状态占用度与优势"),
    ),
    "same batch": (
        _COUPLING,
        Text("The baseline is the batch's own mean return", "baseline 取本批的平均回报"),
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
def bias_sources(r: experiments.BiasSources) -> Contents:
    return Contents(
        finding=Text(
            "Bias is the price of a shortcut; a wrong baseline alone costs none",
            "偏差是走捷径的代价；仅仅 baseline 不准并不产生偏差",
        ),
        header=[
            Text("Source", "来源"),
            Text("Mechanism", "机制"),
            Text("Exact bias, %", "精确偏差 %"),
            SAMPLED,
        ],
        rows=[
            [
                *_WORDS[name],
                None if bias.exact is None else round(100 * float(bias.exact), 7),
                100 * bias,
            ]
            for name, bias in r.biases.items()
        ],
        note=Text(
            r"{problem}. A bias's length, as a share of the true gradient's. "
            r"Critics are shrunk {error:.0%} to their mean, the smaller $\gamma$ is {discount:g}, "
            "the old policy is {lag:g} away in logits, and a batch has {batch} episodes.",
            r"{problem}。表中是偏差长度占真实梯度长度的比例。"
            r"critic 向均值收缩了 {error:.0%}，调小后的 $\gamma$ 为 {discount:g}，"
            "旧策略的 logit 相差 {lag:g}，每批 {batch} 条轨迹。",
        ).format(
            problem=r.setting, error=r.critic_error, discount=r.discount, lag=r.lag, batch=r.batch
        ),
    )


_METHODS = {
    "REINFORCE": (
        Text("REINFORCE", "REINFORCE"),
        Text(
            "A gradient without a model, from the score function",
            "借助得分函数，不用模型也能求梯度",
        ),
        Text("Every score carries the whole return", "每个得分项都乘上整条回报"),
    ),
    "theorem": (
        Text("The policy gradient theorem", "策略梯度定理"),
        Text("The weight can be $Q$ itself", "权重可以就取 $Q$"),
        Text("$Q$ is exact here, but has to be learnt", "此处 $Q$ 是精确的，实际中要靠估计"),
    ),
    "reward-to-go": (
        Text("Reward-to-go", "因果性（reward-to-go）"),
        Text("Drops the rewards that came before the action", "删去动作之前的奖励"),
        Text("Later rewards are as noisy as ever", "之后的奖励噪声依旧"),
    ),
    "baseline": (
        Text("A baseline", "Baseline"),
        Text("Subtracts $V(s)$, as a control variate", "减去 $V(s)$，作为控制变量"),
        Text("$V$ has to be learnt, and is not the best choice", "$V$ 需要估计，且并非最优"),
    ),
    "importance": (
        Text("Importance sampling", "重要性采样"),
        Text("Reuses an old policy's episodes", "复用旧策略的轨迹"),
        Text("The variance is exponential in $T$", "方差随 $T$ 指数增长"),
    ),
    "weighted likelihood": (
        Text("Weighted likelihood", "加权最大似然"),
        Text("Imitates its own actions, each by its advantage", "按优势加权，模仿自己的动作"),
        Text("The advantages, exact here, have to be learnt", "此处优势是精确的，实际中要靠估计"),
    ),
}


@table(experiments.methods, section="10", title=Text("The line of methods", "方法溯源"))
def methods(r: Tradeoffs) -> Contents:
    variance, bias = r.variance, r.bias.best.round(9)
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
            for i, name in enumerate(r.names)
        ],
        note=Text(
            "{problem}. The exact bias and total variance of one trajectory's estimate, and that "
            "variance from {n:,} trajectories.",
            "{problem}。单条轨迹估计的精确偏差与总方差，以及由 {n:,} 条轨迹测得的方差。",
        ).format(problem=r.setting, n=r.n),
    )

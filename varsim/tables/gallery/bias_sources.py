"""The notes' sources of bias, each on its own and with its size."""

from varsim.common.text import Text
from varsim.experiments import bias_accounts
from varsim.tables import SAMPLED, Contents, table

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
    bias_accounts.bias_sources,
    section="7′",
    title=Text("The sources of bias", "偏差的来源"),
)
def bias_sources(r: bias_accounts.BiasSources) -> Contents:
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

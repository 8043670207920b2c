"""Section 5.4's comparison, over many seeds."""

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.experiments import value_network
from varsim.figures import Panel, figure

_CURVES = (  # algorithm, with the baseline, label, series, where the label goes
    (0, 1, Text("note's loss, $V(s)$", "讲义的损失，$V(s)$"), 0, 0.3),
    (1, 1, Text("unbiased, $V(s)$", "无偏形式，$V(s)$"), 3, 0.7),
    (1, 0, Text("unbiased, none", "无偏形式，无基线"), 4, 0.7),
    (0, 0, Text("note's loss, none", "讲义的损失，无基线"), 1, 0.7),
)
_BASELINES = (
    (Text("no baseline", "无基线"), 1),
    (Text("best constant", "最优常数"), 2),
    (Text("learned $V(s)$", "学到的 $V(s)$"), 0),
)
_ALGORITHMS = (Text("The note's loss", "讲义的损失"), Text("The unbiased form", "无偏形式"))


@figure(
    value_network.cartpole,
    section="5.4",
    title=Text("CartPole: learning curves and gradient variance", "CartPole：学习曲线与梯度方差"),
)
def cartpole(
    r: value_network.CartPole, curves: Panel, note: Panel, unbiased: Panel
) -> tuple[Text, Text]:
    curves.axes(
        Text("Episode", "回合"),
        Text("Steps balanced", "坚持的步数"),
        title=Text(
            "The note's loss ends at {value:.0f} steps with $V(s)$, {none:.0f} without",
            "讲义的损失：有 $V(s)$ 最终坚持 {value:.0f} 步，无基线 {none:.0f} 步",
        ).format(none=r.final.value[0, 0], value=r.final.value[0, 1]),
    )
    for algorithm, baseline, label, series, along in _CURVES:
        curve = r.curves[algorithm, baseline]
        curves.line(
            r.episodes, curve.value, label, series=series, band=curve.interval(), along=along
        )
    curves.ax.set_ylim(0, 560)

    for algorithm, panel in enumerate((note, unbiased)):
        panel.axes(
            Text("Episodes before freezing", "冻结前训练的回合数"),
            Text("Total variance of one estimate", "单次梯度估计的总方差"),
            title=Text(
                "{name}: $V(s)$ leaves {percent}% of the variance",
                "{name}：$V(s)$ 使方差降至 {percent}%",
            ).format(
                name=_ALGORITHMS[algorithm],
                percent=number(100 * r.value_over_none.value[algorithm], 2),
            ),
            ylog=bool(r.variance.value[algorithm].min() > 0),
        )
        for baseline, (label, series) in enumerate(_BASELINES):
            variance = r.variance[algorithm, baseline]
            panel.line(r.frozen_at, variance.value, label, series=series, along=0.7)
            panel.points(r.frozen_at, variance, series=series)

    setting = Text(
        r"CartPole-v1, $\gamma={gamma:g}$, each variant at its own tuned step size. Means of "
        "{runs:,} seeds with 95% bands; {diverged:,} of the {all:,} runs diverged and are "
        "included. Variances: means over {frozen:,} runs with 95% intervals; percentages are a "
        "typical run's. The constant is fitted to each frozen policy, on separate episodes.",
        r"CartPole-v1，$\gamma={gamma:g}$，各变体使用各自调好的步长。"
        "曲线为 {runs:,} 个随机种子的均值，附 95% 区间；"
        "{all:,} 次训练中有 {diverged:,} 次发散，均已计入。"
        "方差为 {frozen:,} 次训练的均值，附 95% 区间；百分比取典型的一次训练。"
        "常数基线用另外的回合对每个冻结策略分别拟合。",
    )
    return _finding(r), setting.format(
        gamma=r.gamma,
        runs=r.runs,
        all=4 * r.runs,
        diverged=sum(map(len, r.diverged.values())),
        frozen=r.frozen_runs,
    )


def _finding(r: value_network.CartPole) -> Text:
    faster = ((r.score[:, 1] - r.score[:, 0]).interval()[0] > 0).all()
    if not (faster and (r.value_over_none.interval()[1] < 1).all()):
        return Text("CartPole with and without a value network", "CartPole：有无价值网络的对比")
    if (r.value_over_constant.value < 1).any():
        return Text(
            "A value network cuts the variance and speeds up learning",
            "价值网络降低了方差，也加快了学习",
        )
    return Text(
        "A value network speeds up learning, but cuts variance no more than the best constant",
        "价值网络加快了学习，但降方差的效果并不胜过最优常数",
    )

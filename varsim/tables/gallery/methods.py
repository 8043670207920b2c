"""The notes' line of methods, each with the variance that it leaves."""

from varsim.common.text import Text
from varsim.experiments import bias_accounts
from varsim.experiments.tradeoff import Tradeoffs
from varsim.tables import SAMPLED, Contents, table

_WORDS = {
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


@table(bias_accounts.methods, section="10", title=Text("The line of methods", "方法溯源"))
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
            [*_WORDS[name], bias[i], variance.best[i], variance[i]]
            for i, name in enumerate(r.names)
        ],
        note=Text(
            "{problem}. The exact bias and total variance of one trajectory's estimate, and that "
            "variance from {n:,} trajectories.",
            "{problem}。单条轨迹估计的精确偏差与总方差，以及由 {n:,} 条轨迹测得的方差。",
        ).format(problem=r.setting, n=r.n),
    )

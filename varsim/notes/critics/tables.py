"""The notes' table of what is unbiased when, with the error on each side of each condition."""

import numpy as np

from varsim.common.text import Text
from varsim.notes.critics import experiments
from varsim.notes.framework.tables.cells import Contents
from varsim.notes.framework.tables.definition import table
from varsim.notes.framework.tradeoff import lengths
from varsim.statistics.estimate import Estimate

_GRADIENT = Text("The policy gradient", "策略梯度")
_RETURN = Text("$Q$, by the return $G_t$", "$Q$ 的蒙特卡洛估计 $G_t$")


@table(
    experiments.estimands,
    experiments.critics,
    experiments.compatible_critic,
    section="5",
    title=Text("What is unbiased, and when", "估计对象、无偏条件与误差来源"),
)
def estimands(
    result: experiments.Estimands, critics: experiments.Critics, fit: experiments.CompatibleFit
) -> Contents:
    """What is unbiased and when, with the error on each side of each condition.

    Parameters
    ----------
    result : Estimands
        The result of ``vs.experiments.estimands``.
    critics : Critics
        The result of ``vs.experiments.critics``.
    fit : CompatibleFit
        The result of ``vs.experiments.compatible_critic``.

    Examples
    --------
    >>> import varsim as vs
    >>> results = [run(rng=0, quick=True) for run in vs.tables.estimands.experiments]
    >>> html = vs.tables.estimands(*results).html()
    """

    def off(estimate: Estimate, truth: np.ndarray) -> Estimate:
        return lengths(Estimate.stack([estimate - truth]))[0] / (np.linalg.norm(truth) or 1.0)

    rows = [
        (
            _GRADIENT,
            Text("On-policy, with any baseline $b(s)$", "同策略，基线取任意 $b(s)$"),
            result.gradient.bias[0],
            Text("Stale episodes, without weights", "旧轨迹不加权直接使用"),
            result.gradient.bias[1],
        ),
        (
            _RETURN,
            Text("The episode runs from $t$ to the end", "轨迹从 $t$ 起一直到结束"),
            off(result.reward_to_go, result.Q),
            Text("Past rewards are counted in", "把过去的奖励也算进来"),
            off(result.whole_return, result.Q),
        ),
        (
            _RETURN,
            Text("A cut is bootstrapped with the exact $V$", "截断处用精确的 $V$ 自举"),
            off(result.bootstrapped, result.Q),
            Text("A cut without a bootstrap", "截断而不自举"),
            off(result.cut_short, result.Q),
        ),
        (
            Text("$A$, by $G_t-b$", "$A$ 的估计 $G_t-b$"),
            Text("The baseline is $V_t(s)$", "基线恰为 $V_t(s)$"),
            off(result.minus_value, result.A),
            Text("The baseline is {b:g}", "基线取常数 {b:g}").format(b=result.baseline),
            off(result.minus_baseline, result.A),
        ),
        (
            Text("The gradient, by GAE", "用 GAE 优势的梯度"),
            Text(r"An exact critic, or $\lambda=1$", r"critic 精确，或 $\lambda=1$"),
            critics.exact_critic.bias[-1],
            Text("A critic shrunk {e:.0%} to its mean", "critic 向均值收缩了 {e:.0%}").format(
                e=critics.critic_error
            ),
            critics.wrong_critic.bias[-1],
        ),
        (
            Text("The gradient, by a fitted advantage", "用拟合优势的梯度"),
            Text("Least squares on the scores", "在得分函数上做最小二乘（相容 critic）"),
            fit.critics.bias[0],
            Text("Least squares on other features", "在其他特征上做最小二乘"),
            fit.critics.bias[1],
        ),
    ]
    error = Text("Error, % (95%)", "误差 %（95%）")
    return Contents(
        finding=Text(
            "Each estimate is unbiased under a condition of its own", "每种估计各有自己的无偏条件"
        ),
        header=[
            Text("Estimate of", "估计对象"),
            Text("Unbiased if", "何时无偏"),
            error,
            Text("Not assured if", "何时没有保证"),
            Text("Its error, % (95%)", "此时的误差 %（95%）"),
        ],
        rows=[
            [what, holds, 100 * right, fails, 100 * wrong]
            for what, holds, right, fails, wrong in rows
        ],
        note=Text(
            "{problem}. An error is the length of the sampled mean less the truth, as a share of "
            "the truth's; $Q$ and $A$ are taken at $t={t}$. "
            "An interval that holds 0 shows no bias.",
            "{problem}。误差是采样均值与真值之差的长度占真值长度的比例；$Q$ 与 $A$ 取在 $t={t}$。"
            "置信区间包含 0 表示未测出偏差。",
        ).format(problem=result.gradient.setting, t=result.step),
    )

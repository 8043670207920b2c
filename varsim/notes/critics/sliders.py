"""GAE's trade between bias and variance, against lambda and the critic's error."""

from functools import cache

import numpy as np

import varsim as vs
from varsim.common.arrays import Floats
from varsim.common.text import Text
from varsim.notes.framework.demo import Axis, Frame, Slider, along, demo
from varsim.statistics.bias import is_biased

_LAMBDAS, _BATCH = (np.arange(21) / 20).tolist(), 16
_PARTS = (Text("Squared bias", "偏差的平方"), Text("Variance", "方差"), Text("MSE", "均方误差"))


@cache
def _errors(critic_error: float) -> Floats:
    """``[part, lambda]``, over the gradient's squared length."""
    mdp = vs.problems.chain(3, slip=0.1, horizon=10)
    policy = vs.Softmax(np.zeros(mdp.shape))
    critic = (1 - critic_error) * vs.values(mdp, policy).V
    solved = [vs.exact(mdp, policy, vs.GAE(critic, lam), batch=_BATCH) for lam in _LAMBDAS]
    size = np.linalg.norm(solved[0].gradient)
    bias = np.array([np.linalg.norm(each.bias) for each in solved])
    squared, variance = bias**2 * is_biased(bias, size), [each.total_variance for each in solved]
    return np.array([squared, variance, squared + variance]) / size**2


@demo(
    section="7′",
    title=Text("GAE: bias against variance", "GAE：偏差与方差的权衡"),
    problem=Text(
        "Three states in a row, 10 steps from the first, and a uniform policy. Going back returns "
        "to the first and pays 0.1; going forward pays 1 in the last. One move in ten slips to the "
        "other. The critic is $(1-e)V_t(s)$. Errors are of a batch of 16, over the gradient's "
        "squared length.",
        "三个状态排成一行，从第一个出发走 10 步，策略均匀。后退回到第一个状态，得 0.1；"
        "在最后一个状态前进得 1。每步有 0.1 的概率执行成另一个动作。critic 为 "
        "$(1-e)V_t(s)$。误差按批量 16 计算，并除以梯度模长的平方。",
    ),
    hint=Text(
        r"Find the best $\lambda$. Then spoil the critic, and find it again.",
        r"找出最好的 $\lambda$；加大 critic 的误差，再找一次。",
    ),
    sliders={
        "lam": Slider(Text(r"$\lambda$", r"$\lambda$"), _LAMBDAS, 0.5),
        "error": Slider(
            Text("Critic's error $e$", "critic 的误差 $e$"), (np.arange(11) / 10).tolist(), 0.5
        ),
    },
    charts=[(Axis(Text("λ", "λ"), (0, 1)), Axis(Text("Relative error", "相对误差"), (0, 0.8)))],
)
def gae(lam: float, error: float) -> Frame:
    curves = dict(zip(_PARTS, _errors(error), strict=True))
    return along(_LAMBDAS, curves, lam)

"""The distribution of an importance weight, and the effective sample size."""

from functools import cache

import numpy as np

import varsim as vs
from varsim import closed_forms
from varsim.common.text import Text
from varsim.notes.framework.demo import Axis, Frame, Series, Slider, demo
from varsim.notes.framework.variations import policies_apart
from varsim.problems import toys

_HORIZONS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
_EFFECTIVE = Text("Effective share of a large sample", "大样本下的有效样本比例")


@cache
def _effective_share(v: float, T: int) -> float:
    return vs.importance_weights(toys.pure_noise(horizon=T), *policies_apart(v)).ess_fraction


@demo(
    section="9",
    title=Text("Importance weights", "重要性权重"),
    problem=Text(
        r"At each of $T$ steps the ratio of the two policies is $1+\sqrt{v}$ or $1-\sqrt{v}$, "
        "with equal chance. A trajectory's weight $W$ is their product, and has mean 1.",
        r"在 $T$ 步中的每一步，两个策略的概率比以相等的概率取 $1+\sqrt{v}$ 或 $1-\sqrt{v}$。"
        "轨迹的权重 $W$ 是各步之积，期望为 1。",
    ),
    hint=Text(
        "Lengthen the horizon until the trajectories that you would draw and those that carry the "
        "weight are no longer the same ones.",
        "逐步加长时域，直到常被采到的轨迹与承载权重的轨迹不再是同一批。",
    ),
    sliders={
        "v": Slider(Text("Ratio's variance $v$", "单步比值的方差 $v$"),
                    (0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.5), 0.1),
        "T": Slider(Text("Horizon $T$", "时域 $T$"), _HORIZONS, 10),
    },
    charts=[
        (Axis(Text("log₁₀ W", "log₁₀ W")), Axis(Text("Share", "占比"))),
        (
            Axis(Text("Horizon T", "时域 T"), (1, 1000), log=True),
            Axis(Text("Effective share", "有效样本比例"), (0, 1)),
        ),
    ],
)  # fmt: skip
def weights(v: float, T: int) -> Frame:
    log_W, chance, weight = closed_forms.weight_distribution(T, v)
    log10_W, share = log_W / np.log(10), _effective_share(v, T)
    readouts = {
        Text(r"$\mathbb{E}[W^2]$", r"$\mathbb{E}[W^2]$"): 1 / share,
        _EFFECTIVE: share,
        Text("Share of trajectories with $W<1$", "$W<1$ 的轨迹比例"): chance[log_W < 0].sum(),
    }
    shares = {
        Text("Share of the trajectories", "占轨迹的比例"): chance,
        Text("Share of the total weight", "占总权重的比例"): weight,
    }
    visible = np.maximum(chance, weight) > 1e-4
    spread = [Series(name, log10_W[visible], y[visible], "dots") for name, y in shares.items()]
    collapse = [
        Series(_EFFECTIVE, _HORIZONS, [_effective_share(v, each) for each in _HORIZONS]),
        Series(_EFFECTIVE, T, share, "point"),
    ]
    return Frame(readouts, [spread, collapse])

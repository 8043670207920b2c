"""The notes' table of the batch size that each horizon needs."""

import numpy as np

from varsim import experiments
from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.experiments.scaling import REFERENCE_HORIZON, Batch
from varsim.tables import CLOSED_FORM, EXACT, Contents, table

_PRINTED = {10: 1, 100: 92, 1000: 9100}  # for rewards of mean 0


@table(
    experiments.batch,
    section="8",
    title=Text("The batch size that a horizon needs", "各时域所需的批量"),
)
def batch(result: Batch) -> Contents:
    T, needed = np.array(result.horizons), result.needed_closed_form
    printed = _PRINTED if np.allclose(needed, T * (T + 1) / 110) else {}
    target = number(result.single_closed_form[0] / needed[0])
    return Contents(
        finding=Text(
            "Holding the variance at {target} takes a batch of {B} at $T={T}$",
            "要把方差压回 {target}，$T={T}$ 时需要 {B} 的批量",
        ).format(target=target, B=number(np.ceil(needed[-1] - 1e-9)), T=T[-1]),
        header=[
            formula("T"),
            Text("Sampled variance (95%)", "单条轨迹方差（95%）"),
            Text("$B$ in the notes", "讲义中的 $B$"),
            CLOSED_FORM,
            EXACT,
            Text("Derived (95%)", "推算值（95%）"),
            Text("Steps, $TB$", "总步数 $TB$"),
        ],
        rows=[
            [steps, result.single[i], printed.get(steps), B, each.exact, each, steps * B]
            for i, (steps, B) in enumerate(zip(result.horizons, needed, strict=True))
            for each in [result.needed[i]]
        ],
        note=Text(
            "$B$ trajectories bring the variance down to {target}, which one has at $T={T}$ with "
            "rewards of mean 0. The derived $B$ is one trajectory's sampled variance over "
            "{target}; no batch of that size was drawn.",
            "$B$ 条轨迹的批平均把方差压回 {target}，即奖励均值为零时 $T={T}$ 的单条轨迹方差。"
            "推算值是采样得到的单条轨迹方差除以 {target}，并未真的采样这么大的批。",
        ).format(target=target, T=REFERENCE_HORIZON),
    )

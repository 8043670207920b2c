"""A comparison, and how it reads in a terminal and in a notebook."""

import math
import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.grids import escape, html_table, text_table
from varsim.common.results import Result, plain
from varsim.common.text import Text
from varsim.common.typeset import plain_number, printable
from varsim.problems import MDP
from varsim.statistics import Moments, SampledMoments

DISAGREEMENT = 5.0  # standard errors that chance does not explain
_LINE, _NAME = 80, 24  # widths in a terminal


@dataclass(frozen=True, eq=False, repr=False)
class CrossCheck(Result):
    """An exact row, sampled too. ``agrees`` is None where the standard errors cannot tell."""

    shown = ("variance", "variance_se", "agrees")

    variance: float  # per trajectory, as in EstimatorRow
    variance_se: float
    agrees: bool | None  # in the mean and in the total variance
    trajectories: int
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, exact: Moments, sampled: SampledMoments, cost: int) -> Self:
        from scipy.special import ndtr, stdtrit

        variance, se = exact.total_variance, sampled.total_variance_se
        size = math.sqrt(variance + np.sum(exact.mean**2))  # the sampler works in float32
        mean_error = DISAGREEMENT * math.sqrt(variance / sampled.n) + 1e-5 * size
        variance_error = -stdtrit(max(sampled.dof, 1), ndtr(-DISAGREEMENT)) * se + 1e-5 * size**2
        close = np.linalg.norm(sampled.mean - exact.mean) <= mean_error
        close &= abs(sampled.total_variance - variance) <= variance_error
        agrees = bool(close) if sampled.reliable and math.isfinite(variance) else None
        measured = sampled.total_variance * cost, se * cost
        return cls(*measured, agrees, sampled.trajectories, sampled.warnings)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EstimatorRow(Result):
    """One estimator. A bias that rounding or sampling noise explains counts as 0."""

    shown = ("name", "method", "bias", "scale", "cosine", "variance", "mse", "batch")
    exported = (
        *shown,
        *("cost", "total_variance", "bias_se", "variance_se", "cross_check"),
        *("why_sampled", "trajectories", "warnings"),
    )

    name: str
    cost: int  # trajectories in one draw
    bias: float  # the length of (mean - gradient)
    bias_se: float  # the typical length of the sampled mean's error; 0 if exact
    scale: float | None
    cosine: float | None
    variance: float  # the total variance of a draw, times its cost
    variance_se: float
    mse: float  # of an estimate from the comparison's budget of trajectories
    batch: float  # trajectories that reach the signal-to-noise ratio; infinite if none do
    _moments: Moments
    cross_check: CrossCheck | None = None
    why_sampled: str | None = None
    trajectories: int = 0  # that were sampled in place of an exact answer
    warnings: tuple[str, ...] = ()

    @property
    def moments(self) -> Moments:
        """Those of one draw, component by component."""
        return self._moments

    @property
    def total_variance(self) -> float:
        return self._moments.total_variance

    @property
    def method(self) -> str:
        return "exact" if self.why_sampled is None else "sampled"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """A row for each estimator, by position or name: ``comparison["GRPO(8)"].scale``."""

    J: float
    gradient: Floats
    estimators: tuple[EstimatorRow, ...]
    budget: int
    snr: float
    seed: int
    _mdp: MDP

    def __getitem__(self, key: int | str) -> EstimatorRow:
        if not isinstance(key, str):
            return self.estimators[key]
        by_name = {row.name: row for row in self.estimators}
        return by_name[checks.choice("estimator", key, by_name)]

    def __len__(self) -> int:
        return len(self.estimators)

    def to_dict(self) -> dict[str, Any]:
        about = ("shape", "horizon", "gamma", "state_names", "action_names")
        return super().to_dict() | {"problem": {k: plain(getattr(self._mdp, k)) for k in about}}

    @property
    def setting(self) -> Text:
        """The problem in a line."""
        mdp, (S, A) = self._mdp, self._mdp.shape
        length = "no horizon" if mdp.horizon is None else f"horizon {mdp.horizon:,}"
        size = f"{S:,} state{'s' * (S > 1)}, {A:,} action{'s' * (A > 1)}"
        steps = "不限步数" if mdp.horizon is None else f"最多 {mdp.horizon:,} 步"
        return Text(
            f"{size}, {length}, gamma {mdp.gamma:g}",
            f"{S:,} 个状态，{A:,} 个动作，{steps}，折扣 {mdp.gamma:g}",
        )

    def __repr__(self) -> str:
        header, *rows = self._table()
        rows = [[textwrap.fill(row[0], _NAME, subsequent_indent="  "), *row[1:]] for row in rows]
        notes = (textwrap.fill(note, _LINE, subsequent_indent="  ") for note in self._notes())
        return "\n".join([*self._heading(), "", text_table(header, rows), "", *notes])

    def _repr_html_(self) -> str:
        header, *rows = self._table()
        above, below = ("<br>".join(map(escape, x)) for x in (self._heading(), self._notes()))
        return f"<div><p>{above}</p>{html_table(header, rows)}<p><small>{below}</small></p></div>"

    def _heading(self) -> list[str]:
        length = np.linalg.norm(self.gradient)
        lines = [self.setting.en, f"J = {self.J:.6g}, |gradient| = {length:.4g}"]
        if length and self.gradient.ndim == 2:
            place = np.unravel_index(self.gradient.argmax(), self.gradient.shape)
            lines[1] += f", with its highest entry at {self._mdp.describe(*map(int, place))}"
        return lines

    def _table(self) -> list[list[str]]:
        table = [["estimator", "bias", "scale", "cosine", "variance", "MSE", "batch"]]
        for row in self.estimators:
            name = printable(row.name) + " *" * (row.method == "sampled")
            if row.bias_se and not row.bias:
                bias = [f"< {2 * DISAGREEMENT * row.bias_se:.2g}", "?", "?"]
            else:
                digits = 2 if row.bias_se else 4
                bias = [plain_number(x, digits) for x in (row.bias, row.scale, row.cosine)]
            variance = _with_error(row.variance, row.variance_se)
            batch = "never" if row.batch == math.inf else plain_number(row.batch, 3)
            table.append([name, *bias, variance, plain_number(row.mse, 4), batch])
        if any(row.cross_check for row in self.estimators):
            table[0] += ["sampled variance", "agrees"]
            for cells, row in zip(table[1:], self.estimators, strict=True):
                check, words = row.cross_check, {True: "yes", False: "NO", None: "?"}
                sampled = _with_error(check.variance, check.variance_se) if check else ""
                cells += [sampled, words[check.agrees] if check else ""]
        return table

    def _notes(self) -> list[str]:
        notes = [
            "bias: |mean - gradient|. Scale and cosine split it into rescaling and turning.",
            f"variance: total, per trajectory. MSE: from {self.budget:,} trajectories.",
            f"batch: the trajectories needed for a signal-to-noise ratio of {self.snr:g}.",
        ]
        if any("'value'" in row.name for row in self.estimators):
            notes.append(
                "'value' is the exact value function; a learned critic only approaches it."
            )
        if not self.gradient.any():
            notes.append("The gradient is 0 here, to rounding, so there is no signal to find.")
        about: dict[str, list[EstimatorRow]] = defaultdict(list)
        for row in self.estimators:
            if row.why_sampled is not None:
                reason = re.split("[.;] [Uu]se simulate", row.why_sampled)[0]
                about[f"* Sampled, on {row.trajectories:,} trajectories: {reason}."].append(row)
            for warning in (row.cross_check or row).warnings:
                about[f"Warning: {warning}"].append(row)
        for note, rows in about.items():
            names = ", ".join(printable(row.name) for row in rows)
            everyone = len(rows) == len(self) or note.startswith("*")
            notes.append(note if everyone else f"{note} ({names})")
        if any(row.bias_se and not row.bias for row in self.estimators):
            notes.append("< bounds a bias that sampling did not find; MSE and batch take it as 0.")
        if any(row.variance_se or row.cross_check for row in self.estimators):
            notes.append(f"± is one standard error. The seed is {self.seed}.")
        return notes


def _with_error(x: float, se: float) -> str:
    return f"{plain_number(x, 4)} ± {plain_number(se, 2)}" if se else plain_number(x, 4)

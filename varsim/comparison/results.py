"""A comparison, and how it reads in a terminal and in a notebook."""

import math
import textwrap
from collections import defaultdict
from typing import Any

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.grids import escape, html_table, text_table
from varsim.common.results import Result, plain
from varsim.common.text import Text
from varsim.common.typeset import plain_number, printable
from varsim.comparison.policy_files import PolicyFromFile
from varsim.comparison.rows import EstimatorRow, length
from varsim.comparison.sources import Remedies, percent
from varsim.estimators.forms import Estimand
from varsim.lqg import LQG, Gaussian
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.problems.origin import FileReading
from varsim.solving.split import SOURCES

_LINE, _NAME = 80, 24  # widths in a terminal
_MARKS = {"exact": "", "sampled": " *", "failed": " !"}

_Table = list[list[str]]  # the header first


class Comparison(Result, kw_only=True):
    """What `compare` found. It prints as a table, and gives its rows by position or by name.

    Attributes
    ----------
    J : float
    gradient : ndarray
        The true values.
    estimand : {"gradient", "J"}
        Which of the two the estimators aim at.
    estimators : tuple of EstimatorRow
    remedies : Remedies or None
        The ``shares`` of plain reward-to-go's variance, the fraction that is ``removable`` by a
        state baseline, and ``advice`` in words. None where the variance cannot be split exactly.
    budget : int
    snr : float
    seed : int
        As given to `compare`.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.compare(vs.MDP.bandit([1, 0]), vs.Softmax([[0, 0]]), [vs.RLOO(2)])
    >>> result["RLOO(2)"].variance
    0.25
    >>> result.remedies.advice
    "The best state baseline removes all of RewardToGo()'s variance."
    """

    J: float
    gradient: Floats
    estimand: Estimand
    estimators: tuple[EstimatorRow, ...]
    remedies: Remedies | None
    budget: int
    snr: float
    seed: int
    _mdp: MDP | LQG
    _policies: tuple[Softmax | Gaussian, ...]  # the target, and then any behaviour

    def __getitem__(self, key: int | str) -> EstimatorRow:
        if not isinstance(key, str):
            return self.estimators[key]
        by_name = {row.name: row for row in self.estimators}
        return by_name[checks.choice("estimator", key, by_name)]

    def __len__(self) -> int:
        return len(self.estimators)

    def to_dict(self) -> dict[str, Any]:
        about = ("shape", "horizon", "gamma", "start", "state_names", "action_names")
        problem = {name: getattr(self._mdp, name, None) for name in about}
        problem["start_note"] = self._mdp.describe_start()
        return super().to_dict() | plain({"problem": problem, "files": self._files})

    @property
    def setting(self) -> Text:
        """The problem in a line."""
        return self._mdp.setting

    def __repr__(self) -> str:
        parts = ["\n".join(map(printable, self._heading()))]
        for (header, *rows), notes in self._sections():
            rows = [[_wrapped(name, _NAME), *rest] for name, *rest in rows]
            parts.append(text_table(header, rows) if rows else "")
            parts.append("\n".join(_wrapped(printable(note), _LINE) for note in notes))
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        def paragraph(lines: list[str]) -> str:
            return f"<p>{'<br>'.join(map(escape, lines))}</p>"

        parts = [paragraph(self._heading())]
        for (header, *rows), notes in self._sections():
            parts += [html_table(header, rows) if rows else "", paragraph(notes)]
        return f"<div>{''.join(parts)}</div>"

    def _sections(self) -> list[tuple[_Table, list[str]]]:
        """Each table, with the notes that follow it."""
        shares = [
            [printable(row.name), *map(percent, row.shares.values())]
            for row in self.estimators
            if row.shares
        ]
        return [
            (self._table(), [*self._legend(), *self._remarks()]),
            (
                [["variance from", *SOURCES], *shares],
                [self.remedies.advice] if self.remedies else [],
            ),
        ]

    @property
    def _files(self) -> list[FileReading]:
        own = self._mdp.origin.file if isinstance(self._mdp, MDP) else None
        others = (policy.file for policy in self._policies if isinstance(policy, PolicyFromFile))
        return [file for file in (own, *others) if file]

    @property
    def _has_signal(self) -> bool:
        return bool(self.J if self.estimand == "J" else self.gradient.any())

    def _heading(self) -> list[str]:
        mdp, truth = self._mdp, f"J = {self.J:.6g}"
        lines = [self.setting.en, mdp.describe_start()]
        lines += [note for file in self._files for note in file.notes()]
        if self.estimand == "J":
            return [*lines, f"{truth}, to be estimated from the behaviour policy's trajectories"]
        truth += f", |gradient| = {length(self.gradient):.4g}"
        if isinstance(mdp, LQG):
            lines.append(f"The policy is {self._policies[0]!r}.")
        if self._has_signal and (isinstance(mdp, LQG) or self.gradient.ndim == 2):
            place = np.unravel_index(self.gradient.argmax(), self.gradient.shape)
            truth += f", with its highest entry at {mdp.describe(*map(int, place))}"
        return [*lines, truth]

    def _table(self) -> _Table:
        lines = [self._cells(row) for row in self.estimators]
        hidden = ["scale", "cosine"] if self.estimand == "J" else ["mean"]
        if not any(row.cross_check for row in self.estimators):
            hidden += ["sampled variance", "agrees"]
        header = [title for title in lines[0] if title not in hidden]
        return [header, *([line[title] for title in header] for line in lines)]

    def _cells(self, row: EstimatorRow) -> dict[str, str]:
        def figure(x: float | None, se: float | None = 0.0, *, defined: bool = True) -> str:
            if x is None:
                return "?" if defined and not row.failure else "-"
            if not se or se < 1e-6 * abs(x):
                return plain_number(x)
            digits = math.floor(math.log10(abs(x) or se)) - math.floor(math.log10(se)) + 1
            return f"{plain_number(x, min(max(digits, 2), 6))} ± {plain_number(se, 1)}"

        signal, check, sampled = self._has_signal, row.cross_check, row.method == "sampled"
        bounded = row.bias is None and row.bias_bound is not None
        mean = row.moments.mean if self.estimand == "J" and row.variance is not None else None
        cosine = plain_number(row.cosine, 2) if sampled and row.cosine is not None else None
        return {
            "estimator": printable(row.name) + _MARKS[row.method],
            "mean": figure(mean, row.bias_se),
            "bias": f"< {_rounded_up(row.bias_bound)}"
            if bounded
            else figure(row.bias, row.bias_se),
            "scale": figure(row.scale, row.scale_se, defined=signal),
            "cosine": cosine or figure(row.cosine, defined=signal and sampled),
            "variance": figure(row.variance, row.variance_se),
            "MSE": figure(row.mse),
            "batch": "never" if row.batch == math.inf else figure(row.batch, defined=signal),
            "sampled variance": figure(check.variance, check.variance_se) if check else "",
            "agrees": {True: "yes", False: "NO", None: "?"}[check.agrees] if check else "",
        }

    def _legend(self) -> list[str]:
        if self.estimand == "J":
            notes = ["bias: |mean - J|."]
        else:
            notes = [
                "bias: |mean - gradient|. Scale and cosine split it into rescaling and turning."
            ]
        notes += [
            f"variance: total, per trajectory. MSE: from {self.budget:,} trajectories.",
            f"batch: the trajectories needed for a signal-to-noise ratio of {self.snr:g}.",
        ]
        names = " ".join(row.name for row in self.estimators)
        if "'value'" in names:
            notes.append(
                "'value' is the exact value function; a learned critic only approaches it."
            )
        if self.estimand == "J" and "doubly robust marginal" in names:
            notes.append(
                "Doubly robust is given the exact Q, and marginal the true probabilities of each "
                "state; a learner has only estimates of these."
            )
        if not self._has_signal:
            what = "J" if self.estimand == "J" else "The gradient"
            notes.append(f"{what} is 0 here, to rounding, so there is no signal to find.")
        return notes

    def _remarks(self) -> list[str]:
        """What is to be said of some rows, once for all that it is true of."""
        about: dict[tuple[str, str], list[str]] = defaultdict(list)
        for row in self.estimators:
            if row.failure:
                about["! Failed", row.failure].append(row.name)
            if row.why_sampled:
                about[f"* Sampled, on {row.trajectories:,} trajectories", row.why_sampled].append(
                    row.name
                )
            for warning in (row.cross_check or row).warnings:
                about["Warning", warning].append(row.name)
        notes = []
        for (what, why), names in about.items():
            obvious = len(names) == len(self) or all(name in why for name in names)
            who = "" if obvious else f", for {', '.join(names)}"
            notes.append(f"{what}{who}: {why.removesuffix('.')}.")
        cells = "".join(cell for _, *line in self._table()[1:] for cell in line)
        if "<" in cells:
            notes.append("< bounds a bias whose length the sample could not measure.")
        if "?" in cells:
            notes.append("? is what the sample left open. sample= or --sample sets its size.")
        if any(row.why_sampled or row.cross_check for row in self.estimators):
            notes.append(f"± is one standard error. The seed is {self.seed}.")
        return notes


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(
        text, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )


def _rounded_up(bound: Any) -> str:
    unit = 10.0 ** (math.floor(math.log10(bound or 1)) - 1)
    return plain_number(math.ceil(bound / unit) * unit, 2)

"""A policy from a file that says whether it holds logits or probabilities."""

import json
from pathlib import Path

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats, Ints
from varsim.policies import Softmax
from varsim.problems import MDP, labels
from varsim.problems.csv_table import CsvTable, FilePath, read_text, rescaled
from varsim.problems.graph import reachable


def read_policy(path: FilePath, mdp: MDP, *, encoding: str | None = None) -> Softmax:
    """A tabular policy for ``mdp``.

    A CSV file has the columns state, action, and either probability or logit. A JSON file is
    ``{"probabilities": [[...], ...]}`` or ``{"logits": [[...], ...]}``, shaped ``[S, A]``.
    """
    checks.instance("mdp", mdp, MDP)
    read = _from_json if Path(path).suffix.lower() == ".json" else _from_csv
    logits = np.where(mdp.available, read(path, mdp, encoding), -np.inf)

    # A state may be left out if it offers no choice, or if the policy never comes there.
    silent, o = (logits == -np.inf).all(1), mdp.outcomes
    logits[silent] = 0
    taken = o.take((logits[o.state, o.action] > -np.inf) & ~o.terminated)
    visited = reachable(taken.state, taken.next_state, mdp.start > 0)
    if (needed := silent & visited & (mdp.available.sum(1) > 1)).any():
        where = mdp.describe(int(needed.argmax()))
        raise ValueError(f"{path} gives no action for {where}, which an episode can reach")
    return Softmax(logits)


def _from_csv(path: FilePath, mdp: MDP, encoding: str | None) -> Floats:
    table = CsvTable(path, ("state", "action"), ("probability", "logit"), encoding)
    if ("probability" in table.columns) == ("logit" in table.columns):
        raise ValueError(f"{path} must have either a column probability or a column logit")
    S, A = mdp.shape
    state = _indices(table, "state", mdp.state_names, S)
    action = _indices(table, "action", mdp.action_names, A)
    repeated = np.ones(len(state), bool)
    repeated[np.unique(state * A + action, return_index=True)[1]] = False
    if repeated.any():
        table.fail(int(repeated.argmax()), "an earlier row has the same state and action")
    table.check_decimal_marks(("probability", "logit"))

    logits = np.full((S, A), np.nan)
    if "probability" in table.columns:
        p = table.numbers("probability")
        allowed = mdp.available[state, action] | mdp.terminal[state] | (p == 0)
        table.require(allowed, "probability", "the action is not available in that state")
        with np.errstate(divide="ignore"):
            logits[state, action] = np.log(rescaled(table, "probability", p, state, "this state"))
    else:
        logits[state, action] = table.numbers("logit", minus_infinity=True)
        if (gap := (np.isnan(logits) & mdp.available)[state]).any():
            row, missing = np.argwhere(gap)[0]
            where = mdp.describe(state[row], missing)
            table.fail(row, f"there is no logit for {where}; give -inf if it is never taken")
    return np.where(np.isnan(logits), -np.inf, logits)


def _indices(table: CsvTable, column: str, names: tuple[str, ...] | None, size: int) -> Ints:
    index = {name: i for i, name in enumerate(names or map(str, range(size)))}
    cells, codes = table.columns[column]
    found = np.array([index.get(labels.name_in(cell), -1) for cell in cells])[codes]
    if (found < 0).any():
        cell = table.cell(column, row := int(found.argmin()))
        hint = labels.nearest(cell, index) if names else f" They run from 0 to {size - 1}."
        table.fail(row, f"the problem has no {column} {cell!r:.60}.{hint}")
    return found


def _from_json(path: FilePath, mdp: MDP, encoding: str | None) -> Floats:
    text = read_text(path, encoding)
    try:
        content = json.loads(text)
        fields = content.items() if isinstance(content, dict) else ()
        tables = [(k.lower(), v) for k, v in fields if k.lower() in ("logits", "probabilities")]
        if len(tables) != 1:
            raise ValueError(
                'it must be {"logits": [[...], ...]} or {"probabilities": [[...], ...]}'
            )
        kind, table = tables[0][0], checks.floats(*tables[0])
        checks.shaped(kind, table, {"[S, A]": mdp.shape})
        if kind == "logits":
            return Softmax(table).logits
        allowed = mdp.available | mdp.terminal[:, None] | (table == 0)
        checks.require(allowed, kind, table, "the action is not available in that state")
        with np.errstate(divide="ignore"):
            return np.log(checks.distribution(kind, table, where=abs(table).sum(1) != 0))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} holds no policy for this problem: {error}") from None

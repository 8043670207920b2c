"""A policy from a file that says whether it holds logits or probabilities."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats, Ints
from varsim.lqg import LQG, Gaussian
from varsim.policies import Softmax
from varsim.problems import MDP, labels
from varsim.problems.csv_table import CsvTable
from varsim.problems.graph import reachable
from varsim.problems.origin import FilePath, FileReading, read_text


class PolicyFromFile(Softmax):
    """A ``Softmax`` that remembers how its file was read, for ``compare`` to say."""

    file: FileReading


def read_policy(
    path: FilePath, mdp: MDP, *, encoding: str | None = None, ignore: Collection[str] = ()
) -> Softmax:
    """A tabular policy from a file.

    Parameters
    ----------
    path : str or path
        A CSV file with the columns state, action, and either probability or logit. Or a JSON file,
        ``{"probabilities": [[...], ...]}`` or ``{"logits": [[...], ...]}``, shaped ``[S, A]``.
    mdp : MDP
        The problem whose states and actions the file names.
    encoding : str, optional
    ignore : collection of str
        Both as in `MDP.from_csv`.

    Returns
    -------
    Softmax

    Examples
    --------
    >>> import pathlib, tempfile, varsim as vs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "policy.csv")
    ...     _ = path.write_text("state,action,probability\\n0,0,3/4\\n0,1,1/4\\n")
    ...     read_policy(path, vs.MDP.bandit([1, 0])).probabilities()
    array([[0.75, 0.25]])
    """
    checks.instance("mdp", mdp, MDP)
    if Path(path).suffix.lower() == ".json":
        text, reading = read_text(path, encoding)
        logits = _from_json(path, text, mdp)
    else:
        table = CsvTable(path, ("state", "action"), ("probability", "logit"), encoding, ignore)
        logits, reading = _from_csv(table, mdp), table.reading
    logits = np.where(mdp.available, logits, -np.inf)

    # A state may be left out if it offers no choice, or if the policy never comes there.
    silent, o = (logits == -np.inf).all(1), mdp.outcomes
    logits[silent] = 0
    taken = o.take((logits[o.state, o.action] > -np.inf) & ~o.terminated)
    visited = reachable(taken.state, taken.next_state, mdp.start > 0)
    if (needed := silent & visited & (mdp.available.sum(1) > 1)).any():
        where = mdp.describe(int(needed.argmax()))
        raise ValueError(f"{path} gives no action for {where}, which an episode can reach")
    vars(policy := PolicyFromFile(logits)).update(file=reading)
    return policy


def read_gaussian(path: FilePath, problem: LQG, encoding: str | None = None) -> Gaussian:
    """A policy from a JSON file that holds the arguments of ``Gaussian``."""
    text, _ = read_text(path, encoding)
    with _blaming(path):
        content = json.loads(text) if text.lstrip().startswith("{") else {}
        if "gain" not in content or set(content) - {"gain", "offset", "log_std"}:
            raise ValueError('it must be JSON, as {"gain": [[...]], "offset": 0, "log_std": 0}')
        return Gaussian(**content).on(problem)


def _from_csv(table: CsvTable, mdp: MDP) -> Floats:
    if ("probability" in table.titles) == ("logit" in table.titles):
        raise ValueError(f"{table.path} must have either a column probability or a column logit")
    S, A = mdp.shape
    table.check_comments([*(mdp.state_names or ()), *(mdp.action_names or ())])
    state = _indices(table, "state", mdp.state_names, S)
    action = _indices(table, "action", mdp.action_names, A)
    repeated = np.ones(len(state), bool)
    repeated[np.unique(state * A + action, return_index=True)[1]] = False
    if repeated.any():
        table.fail(int(repeated.argmax()), "an earlier row has the same state and action")
    table.check_decimal_marks(("probability", "logit"))

    logits = np.full((S, A), np.nan)
    if "probability" in table.titles:
        p = table.numbers("probability")
        allowed = mdp.available[state, action] | mdp.terminal[state] | (p == 0)
        table.require(allowed, "probability", "the action is not available in that state")
        with np.errstate(divide="ignore"):
            logits[state, action] = np.log(
                table.probabilities("probability", p, state, "this state")
            )
    else:
        logits[state, action] = table.numbers("logit", minus_infinity=True)
        if (gap := (np.isnan(logits) & mdp.available)[state]).any():
            row, missing = np.argwhere(gap)[0]
            where = mdp.describe(state[row], missing)
            table.fail(row, f"there is no logit for {where}; give -inf if it is never taken")
    return np.where(np.isnan(logits), -np.inf, logits)


def _indices(table: CsvTable, column: str, names: tuple[str, ...] | None, size: int) -> Ints:
    index = {name: i for i, name in enumerate(names or map(str, range(size)))}
    cells, codes = table.coded(column)
    found = np.array([index.get(labels.name_in(cell), -1) for cell in cells])[codes]
    if (found < 0).any():
        cell = table.cell(column, row := int(found.argmin()))
        hint = labels.nearest(cell, index) if names else f" They run from 0 to {size - 1}."
        table.fail(row, f"the problem has no {column} {cell!r:.60}.{hint}")
    return found


def _from_json(path: FilePath, text: str, mdp: MDP) -> Floats:
    with _blaming(path):
        content = json.loads(text, parse_float=_float, parse_int=_float)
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


def _float(text: str) -> float:
    """Python code in the parser's loop lets Ctrl-C through."""
    return float(text)


@contextmanager
def _blaming(path: FilePath) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} holds no policy for this problem: {error}") from None

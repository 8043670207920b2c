"""A problem as a CSV file, with one outcome in each row."""

import csv
import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Bools, Floats, Ints
from varsim.common.output import write_files
from varsim.common.spreadsheet import csv_bytes
from varsim.problems import labels
from varsim.problems.csv_table import CsvTable, FilePath, rescaled
from varsim.problems.outcomes import Outcomes

_REQUIRED = ("state", "action", "next_state", "probability", "reward")
_OPTIONAL = ("terminated", "reward_std", "start")


class _Numbering(NamedTuple):
    index_of: dict[str, int]
    size: int
    names: list[str] | None  # None where the file's numbers are the indices


def read_arguments(
    path: FilePath, start: ArrayLike | str | None, encoding: str | None
) -> dict[str, Any]:
    """A file's problem, as arguments of ``MDP.from_outcomes``."""
    table = CsvTable(path, _REQUIRED, _OPTIONAL, encoding)
    for column in ("state", "action"):
        table.require(_filled(table, column), column, "every row needs one")
    terminated, arrives = table.flags("terminated"), _filled(table, "next_state")
    table.require(arrives | terminated, "next_state", "the row is not terminated")
    table.check_decimal_marks(("probability", "reward", "reward_std", "start"))
    probability, reward = table.numbers("probability"), table.numbers("reward")
    reward_std = table.numbers("reward_std", empty=0)
    table.require(reward_std >= 0, "reward_std", "it cannot be negative")

    # Numbering rows in the order that they are stored in makes a written file read back the same.
    by_state = np.argsort(table.columns["state"].codes, kind="stable")
    actions = _number(table, {"action": by_state})
    action = _indices(table, "action", actions)
    by_pair = np.lexsort((action, table.columns["state"].codes))
    states = _number(table, {"state": by_state, "next_state": by_pair[arrives[by_pair]]})
    state = _indices(table, "state", states)
    next_state = np.where(arrives, _indices(table, "next_state", states), state)

    has_rows = np.bincount(state, minlength=states.size) > 0
    if (lost := ~has_rows[next_state] & ~terminated).any():
        name = table.cell("next_state", row := int(lost.argmax()))
        hint = labels.nearest(name, table.columns["state"].cells)
        table.fail(
            row, f"next_state {name!r:.60} has no rows, but this row is not terminated.{hint}"
        )
    pair = np.unique(state * actions.size + action, return_inverse=True)[1]
    return {
        "state": state,
        "action": action,
        "probability": rescaled(table, "probability", probability, pair, "this state and action"),
        "next_state": next_state,
        "reward": reward,
        "reward_std": reward_std,
        "terminated": terminated,
        "start": _start(table, state, states, start),
        "shape": (states.size, actions.size),
        "state_names": states.names,
        "action_names": actions.names,
    }


def write(path: FilePath, o: Outcomes, start: Floats, shape: tuple[int, int], *names: Any) -> None:
    """Write a file that ``read_arguments`` reads back."""
    states, actions = (np.array(cells, object) for cells in map(labels.cells_for, names, shape))
    columns: dict[str, Any] = {
        "state": states[o.state],
        "action": actions[o.action],
        "next_state": states[o.next_state],
        "probability": o.probability,
        "reward": o.reward,
        "terminated": np.array(["false", "true"], object)[o.terminated.astype(int)],
    }
    if o.reward_std.any():
        columns["reward_std"] = o.reward_std
    if start[o.state[0]] < 1:
        first = np.diff(o.state, prepend=-1) > 0
        columns["start"] = np.where(first, start.astype(object)[o.state], "")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))
    for s in np.setdiff1d(np.flatnonzero(start), o.state):
        # Only a row can carry `start`. This one has no choice and no reward, so it changes nothing.
        idle = states[s], actions[o.action[0]], states[s], 1, 0, "true", 0, float(start[s])
        cells = dict(zip(_REQUIRED + _OPTIONAL, idle, strict=True))
        writer.writerow(cells[name] for name in columns)
    write_files(Path(path).parent, {Path(path).name: csv_bytes(text.getvalue())})


def _filled(table: CsvTable, column: str) -> Bools:
    cells, codes = table.columns[column]
    return np.array(list(map(bool, cells)))[codes]


def _number(table: CsvTable, rows_of: dict[str, Ints]) -> _Numbering:
    """Number the names in some rows of some columns, in order of first appearance.

    Where the first column holds only whole numbers, the numbers come first, ascending.
    """
    first_seen: dict[str, tuple[str, int]] = {}
    for column, rows in rows_of.items():
        cells, codes = table.columns[column]
        for row in rows[np.sort(np.unique(codes[rows], return_index=True)[1])].tolist():
            first_seen.setdefault(cells[codes[row]], (column, row))
    name_in = {cell: labels.name_in(cell) for cell in first_seen}

    spelling: dict[str, str] = {}
    for cell, name in name_in.items():
        other = name if labels.is_quoted(cell) else spelling.setdefault(labels.likeness(name), name)
        if other != name:
            column, row = first_seen[cell]
            advice = "spell them alike, or put one in 'single quotes' if they do differ"
            table.fail(row, f"{column} {name!r:.60} looks like {other!r:.60}; {advice}")

    names = list(dict.fromkeys(name_in.values()))
    if all(map(labels.is_whole, table.columns[next(iter(rows_of))].cells)):
        numbers = sorted({int(name) for cell, name in name_in.items() if labels.is_whole(cell)})
        if len(numbers) == len(names) and labels.are_indices(numbers):
            return _Numbering({str(number): number for number in numbers}, numbers[-1] + 1, None)
        names = list(dict.fromkeys([*map(str, numbers), *names]))
    return _Numbering({name: i for i, name in enumerate(names)}, len(names), names)


def _indices(table: CsvTable, column: str, numbering: _Numbering) -> Ints:
    cells, codes = table.columns[column]
    return np.array([numbering.index_of.get(labels.name_in(cell), 0) for cell in cells])[codes]


def _start(
    table: CsvTable, state: Ints, states: _Numbering, given: ArrayLike | str | None
) -> ArrayLike:
    if given is None:
        return _start_column(table, state, states.size) if "start" in table.columns else state[0]
    if isinstance(given, str | int | np.integer):
        if (name := labels.name_in(str(given))) in states.index_of:
            return states.index_of[name]
        if isinstance(given, str) or all(map(labels.is_whole, states.index_of)):
            hint = labels.nearest(name, states.index_of)
            raise ValueError(f"start is {given!r:.60}, which is no state in {table.path}.{hint}")
    return given


def _start_column(table: CsvTable, state: Ints, S: int) -> Floats:
    """A state's probability stands on one of its rows, or is the same on several."""
    typed, start = table.numbers("start", empty=0), np.zeros(S)
    table.require(typed >= 0, "start", "it cannot be negative")
    np.maximum.at(start, state, typed)
    table.require((typed == 0) | (typed == start[state]), "start", "this state has another too")
    once = np.zeros(len(state))
    rows = np.lexsort((-typed, state))
    rows = rows[np.diff(state[rows], prepend=-1) > 0]
    once[rows] = typed[rows]
    return np.bincount(state, rescaled(table, "start", once, 0 * state, "all states"), S)  # type: ignore[return-value]

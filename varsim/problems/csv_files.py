"""A problem as a CSV file, with one outcome in each row."""

import csv
import io
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Floats, Ints, sum_by
from varsim.common.output import write_files
from varsim.common.spreadsheet import csv_bytes
from varsim.problems import headers, labels
from varsim.problems.csv_table import CsvTable
from varsim.problems.origin import GIVEN, MAX_BYTES, FilePath, Origin
from varsim.problems.outcomes import Outcomes, check_size

_REQUIRED = ("state", "action", "next_state", "probability", "reward")
_OPTIONAL = ("terminated", "reward_std", "start")
_WRITTEN_AT_ONCE = 10**4  # rows
_NEVER = np.iinfo(np.int64).max


class _Numbering(NamedTuple):
    index_of: dict[str, int]  # by cell
    size: int
    names: list[str] | None  # None where the file's numbers are the indices

    def of(self, table: CsvTable, column: str) -> Ints:
        cells, codes = table.coded(column)
        return np.array([self.index_of.get(cell, 0) for cell in cells], np.int32)[codes]


def read(
    path: FilePath, start: ArrayLike | str | None, encoding: str | None, ignore: Collection[str]
) -> tuple[dict[str, Any], Origin]:
    """A file's problem, as arguments of ``MDP.from_outcomes``."""
    table = CsvTable(path, _REQUIRED, _OPTIONAL, encoding, ignore)
    table.check_comments(table.coded("next_state").cells)
    _check_unknown_columns(table, start_is_given=start is not None)
    for column in ("state", "action"):
        table.require(~table.among(column, [""]), column, "every row needs one")
    terminated, arrives = table.flags("terminated"), ~table.among("next_state", [""])
    table.require(arrives | terminated, "next_state", "the row is not terminated")
    table.check_decimal_marks(("probability", "reward", "reward_std", "start"))
    probability, reward = table.numbers("probability"), table.numbers("reward")
    reward_std = table.numbers("reward_std", empty=0)
    table.require(reward_std >= 0, "reward_std", "it cannot be negative")

    # Names are met in the order that rows are stored in, so a written file reads back the same.
    group = table.coded("state").codes.astype(np.int64)
    actions = _numbering(table, {"action": group})
    action = actions.of(table, "action")
    check_size(len(set(table.coded("state").cells)), actions.size, f"{path}: ")
    by_pair = np.where(arrives, group * actions.size + action, -1)
    states = _numbering(table, {"state": group, "next_state": by_pair})
    check_size(states.size, actions.size, f"{path}: ")
    state = states.of(table, "state")
    next_state = np.where(arrives, states.of(table, "next_state"), state)

    lost = (np.bincount(state, minlength=states.size) == 0)[next_state] & ~terminated
    if headers.key(table.titles["next_state"]) == "idstateto":
        terminated |= lost  # in the craam format, a state without rows is terminal
    elif lost.any():
        name = table.cell("next_state", row := int(lost.argmax()))
        hint = labels.nearest(name, table.coded("state").cells)
        table.fail(
            row, f"next_state {name!r:.60} has no rows, but this row is not terminated.{hint}"
        )
    pair = state * actions.size + action
    probability = table.probabilities("probability", probability, pair, "this state and action")
    start, reason = _start(table, state, states, start)
    outcomes = Outcomes(state, action, probability, next_state, reward, reward_std, terminated)
    arguments = outcomes._asdict() | {"start": start, "shape": (states.size, actions.size)}
    names = {"state_names": states.names, "action_names": actions.names}
    return arguments | names, Origin(reason, table.reading)


def write(path: FilePath, o: Outcomes, start: Floats, shape: tuple[int, int], *names: Any) -> None:
    """Write a file that ``read`` reads back. ``names`` are the states' and the actions'."""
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
    blocks = [_text([list(columns)])]
    for i in range(0, len(o.state), _WRITTEN_AT_ONCE):
        cells = (column[i : i + _WRITTEN_AT_ONCE].tolist() for column in columns.values())
        blocks.append(_text(zip(*cells, strict=True)))
        if sum(map(len, blocks)) > MAX_BYTES:
            raise ValueError(f"{path} would pass the limit of {MAX_BYTES // 10**6} MB")
    has_rows = np.bincount(o.state, minlength=len(start)) > 0
    for s in np.flatnonzero((start > 0) & ~has_rows):
        # Only a row can carry `start`. This one has no choice and no reward, so it changes nothing.
        idle = states[s], actions[o.action[0]], states[s], 1, 0, "true", 0, float(start[s])
        row = dict(zip(_REQUIRED + _OPTIONAL, idle, strict=True))
        blocks.append(_text([[row[name] for name in columns]]))
    write_files(Path(path).parent, {Path(path).name: csv_bytes("".join(blocks))})


def _text(rows: Iterable[Iterable[Any]]) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def _check_unknown_columns(table: CsvTable, *, start_is_given: bool) -> None:
    """Refuse a column that may mean termination, the start or noise, by its name or its flags."""
    open_meanings = [x for x in _OPTIONAL if x not in table.titles]
    if start_is_given and "start" in open_meanings:
        open_meanings.remove("start")
    terminated = table.flags("terminated")
    for place, title in table.unknown.items():
        hinted, flags = headers.possible_meanings(title, _OPTIONAL), table.holds_only_flags(place)
        says_nothing = table.repeats(place, np.zeros(len(table), bool))
        says_the_same = "start" not in hinted and table.repeats(place, terminated)
        if (says_nothing or says_the_same) and not headers.is_negated(title):
            continue
        # A second column of endings, such as `truncated`, would change the problem too.
        if meanings := [x for x in hinted if x in open_meanings or (flags and x == "terminated")]:
            table.refuse_column(place, "is unknown", meanings)
        if flags and not hinted and (meanings := [x for x in open_meanings if x != "reward_std"]):
            table.refuse_column(place, "holds only flags", meanings)
        for word in sorted(table.few_words(place)) if "terminated" in open_meanings else ():
            is_a_name = any(word in table.coded(x).cells for x in ("state", "action", "next_state"))
            if headers.possible_meanings(word, ["terminated"]) and not is_a_name:
                table.refuse_column(place, f"holds {word!r:.60}", ["terminated"])


def _numbering(table: CsvTable, groups: dict[str, Ints]) -> _Numbering:
    """Number the names in some columns as they first appear, group of rows by group.

    Rows of group -1 do not count. Where the first column holds only whole numbers, the numbers
    come first, ascending.
    """
    name_in: dict[str, str] = {}
    for column, group in groups.items():
        cells, codes = table.coded(column)
        first = np.full(len(cells), _NEVER)
        position = np.where(group >= 0, group * len(table) + np.arange(len(table)), _NEVER)
        np.minimum.at(first, codes, position)
        for code in first.argsort()[: np.sum(first < _NEVER)].tolist():
            if (cell := cells[code]) not in name_in:
                name_in[cell] = labels.name_in(cell)
    whole = {cell: int(name) for cell, name in name_in.items() if labels.is_whole(cell)}
    numbers = sorted(set(whole.values()))
    if len(whole) < len(name_in):
        _check_spelling(table, list(groups), name_in)

    index: dict[str, int] = {}
    if all(cell in whole for cell in table.coded(next(iter(groups))).cells):
        index = {str(number): i for i, number in enumerate(numbers)}
        if labels.are_indices(numbers) and all(name in index for name in name_in.values()):
            return _Numbering({x: int(name) for x, name in name_in.items()}, numbers[-1] + 1, None)
    index_of = {cell: index.setdefault(name, len(index)) for cell, name in name_in.items()}
    return _Numbering(index_of, len(index), list(index))


def _check_spelling(table: CsvTable, columns: list[str], name_in: dict[str, str]) -> None:
    spelling: dict[str, str] = {}
    for cell, name in name_in.items():
        other = name if labels.is_quoted(cell) else spelling.setdefault(labels.likeness(name), name)
        if other != name:
            column = next(x for x in columns if cell in table.coded(x).cells)
            cells, codes = table.coded(column)
            row = int((codes == cells.index(cell)).argmax())
            advice = "spell them alike, or put one in 'single quotes' if they do differ"
            table.fail(row, f"{column} {name!r:.60} looks like {other!r:.60}; {advice}")


def _start(
    table: CsvTable, state: Ints, states: _Numbering, given: ArrayLike | str | None
) -> tuple[ArrayLike | str, str]:
    """Where episodes start, and why."""
    if given is None and "start" in table.titles:
        reason = f"as the column {table.titles['start']!r:.60} says"
        return _start_column(table, state, states.size), reason
    if given is None:
        return state[0], "because it is on the file's first row; start= or --start changes that"
    if isinstance(given, str | int | np.integer):
        index = {labels.name_in(cell): i for cell, i in states.index_of.items()}
        if (name := labels.name_in(str(given))) in index:
            return index[name], GIVEN
        if isinstance(given, str) or all(map(labels.is_whole, index)):
            hint = labels.nearest(name, index)
            raise ValueError(f"start is {given!r:.60}, which is no state in {table.path}.{hint}")
    return given, GIVEN


def _start_column(table: CsvTable, state: Ints, S: int) -> Floats:
    """A state's probability stands on one of its rows, or is the same on several.

    States that are marked true are equally likely.
    """
    if table.holds_only_flags("start") and any(map(str.isalpha, table.coded("start").cells)):
        marked = np.bincount(state, table.flags("start"), S) > 0
        if not marked.any():
            table.fail(0, "start is true on no row")
        return marked / marked.sum()
    typed, start = table.numbers("start", empty=0), np.zeros(S)
    table.require(typed >= 0, "start", "it cannot be negative")
    np.maximum.at(start, state, typed)
    table.require((typed == 0) | (typed == start[state]), "start", "this state has another too")
    row_of, once = np.zeros(S, np.intp), np.zeros(len(state))
    row_of[state[typed > 0]] = np.flatnonzero(typed)
    once[row_of[start > 0]] = start[start > 0]
    return sum_by(state, table.probabilities("start", once, 0 * state, "all states"), S)

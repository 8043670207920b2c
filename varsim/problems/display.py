"""A problem's outcomes as a table in a notebook."""

from collections.abc import Sequence
from itertools import islice

from varsim.common.grids import html_table
from varsim.common.typeset import plain_number
from varsim.problems.outcomes import Outcomes

_ROWS_SHOWN = 60


def outcomes_html(o: Outcomes, states: Sequence[object], actions: Sequence[object]) -> str:
    rows = [
        [
            str(states[s]),
            str(actions[a]),
            plain_number(p, 6),
            "(the episode ends)" if ends else str(states[reached]),
            plain_number(reward, 6) + f" + noise of sd {plain_number(std, 6)}" * bool(std),
        ]
        for s, a, p, reached, reward, std, ends in islice(zip(*o, strict=True), _ROWS_SHOWN)
    ]
    table = html_table(["state", "action", "probability", "next state", "reward"], rows)
    more = len(rows) < len(o.state)
    return table + f"<p>These are the first {len(rows)} of {len(o.state):,} outcomes.</p>" * more

"""A problem whose four actions move between the cells of a grid, drawn as that grid."""

from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Ints
from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.common.wrapping import width
from varsim.plotting.panel import Panel
from varsim.plotting.problems.outline import END, Outline
from varsim.plotting.style import FAINT, GREY, INK
from varsim.problems import MDP

_MOST_CELLS = 144


class Places(NamedTuple):
    cells: Ints  # [S, 2]: column and row
    directions: Ints  # [4, 2]: where each action mostly goes


def find_map(mdp: MDP) -> Places | None:
    """A grid, numbered row by row, on which nearly every move is to a neighbour."""
    (S, A), o = mdp.shape, mdp.outcomes
    if A != 4 or S > _MOST_CELLS or not (moving := o.state != o.next_state).any():
        return None
    for columns in (c for c in range(2, S // 2 + 1) if S % c == 0):
        cells = np.column_stack(np.divmod(np.arange(S), columns)[::-1])
        steps = cells[o.next_state] - cells[o.state]
        near = abs(steps).sum(1) == 1
        drift = np.zeros((A, 2))
        np.add.at(drift, o.action[near], (o.probability[:, None] * steps)[near])
        directions = np.sign(drift).astype(int) * np.eye(2, dtype=int)[abs(drift).argmax(1)]
        compass = {*map(tuple, directions.tolist())} == {(0, 1), (1, 0), (0, -1), (-1, 0)}
        elsewhere = moving & ~near & ~o.terminated & (mdp.start[o.next_state] < 1)
        if compass and not elsewhere.any():  # but a fall may lead back to the start
            return Places(cells, directions)
    return None


def draw_map(panel: Panel, outline: Outline, places: Places) -> Text:
    from matplotlib.collections import PolyCollection

    panel.blank()
    ax, o, (cells, directions) = panel.ax, outline.mdp.outcomes, places
    counts = cells.max(0) + 1
    side = min(panel.ems / counts)  # of a cell, in ems
    walked = outline.start > 0
    for _ in cells:  # spread to every cell in which a step can be taken
        walked[o.next_state[walked[o.state] & ~o.terminated]] = True
    real = o.take(walked[o.state])

    shades = []
    for s, (x, y) in enumerate(cells):
        pay = np.unique(real.reward[real.next_state == s])
        ends = len(pay) > 0 and not walked[s]
        shades.append((panel.look(1).colour, 0.25) if ends else "white" if walked[s] else FAINT)
        word = END if ends else Text("start", "起点") if outline.start[s] else ""
        paid = " / ".join(number(r, 3) for r in np.unique(pay[[0, -1]])) if len(pay) else ""
        for text, dy, colour in ((panel.text(word), -0.37, GREY), (paid, 0.38 * (not ends), INK)):
            size = min(0.9, side / (3 if ends else 4.6), 0.92 * side / max(width(text), 1))
            font = panel.font(size, colour)
            ax.text(x, y + dy, text, ha="center", va="center", in_layout=False, **font)
    corners = cells[:, None] + 0.5 * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
    ax.add_collection(PolyCollection(corners, facecolors=shades, edgecolors=GREY))

    states, actions = np.nonzero(outline.mdp.available & walked[:, None])
    chances = outline.pi[states, actions]
    arrows = directions[actions] * (0.27 * chances / outline.pi.max(1)[states])[:, None]
    ax.quiver(
        *cells[states].T, *arrows.T, color=panel.look(0).colour, angles="xy", scale_units="xy",
        scale=1, units="xy", width=0.03, headwidth=3.5, headlength=3.5, headaxislength=3.2,
    )  # fmt: skip
    ax.set(xlim=(-0.52, counts[0] - 0.48), ylim=(counts[1] - 0.48, -0.52), aspect="equal")

    meant = (cells[real.next_state] - cells[real.state] == directions[real.action]).all(1)
    odds = {number(p, 3) for p in real.probability[meant]}
    slip = Text(" A move goes its way with chance {p}.", "每一步以 {p} 的概率朝所选方向移动。")
    return Text(
        r"Arrows: the policy, longer for a cell's likelier actions. "
        "Numbers: the reward for reaching a cell, or its least and most.{slip}",
        "箭头：策略，同一格中概率越大越长；数字：到达该格的奖励（不唯一时为最小值和最大值）。"
        "{slip}",
    ).format(slip=slip.format(p=min(odds)) if len(odds) == 1 else "")

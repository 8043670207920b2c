"""A few states in a row, with an arch for each transition: onward above, and back below."""

from typing import Any

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.common.wrapping import width
from varsim.plotting.panel import Panel
from varsim.plotting.problems.outline import Outline
from varsim.plotting.style import FAINT, GREY

Levels = dict[tuple[int, int, int], int]  # by state, action and next state; a loop's is 0

_HALF = 0.9  # of a state's box's height, in ems


def arches(outline: Outline) -> Levels | None:
    """How many arches high each transition passes, or None if a graph would be too crowded."""
    mdp, moves = outline.mdp, outline.moves
    if not 1 < len(_nodes(outline)) <= 6 or mdp.horizon == 1 or mdp.available.sum(1).max() > 3:
        return None
    levels: Levels = {}
    for s, a, z in sorted(np.argwhere(moves).tolist(), key=lambda move: abs(move[0] - move[2])):
        beneath = [
            level
            for (s2, _, z2), level in levels.items()
            if (z2 - s2) * (z - s) > 0 and min(s, z) < max(s2, z2) and min(s2, z2) < max(s, z)
        ]
        levels[s, a, z] = 0 if s == z else 1 + max(beneath, default=0)
    loops = np.bincount([s for s, _, z in levels if s == z], minlength=1)
    return levels if loops.max() <= 2 and sum(_extent(levels)) <= 10 else None


def draw_graph(panel: Panel, outline: Outline, levels: Levels) -> Text:
    from matplotlib.patches import FancyBboxPatch

    panel.blank()
    ax, nodes, (across, down) = panel.ax, _nodes(outline), panel.ems
    column = across / len(nodes)
    x = {s: (i + 0.5) * column for i, s in enumerate(nodes)}
    names = {s: panel.text(outline.state(s)) for s in nodes}
    half = min(max(1.7, *(width(name) / 2 + 0.5 for name in names.values())), 0.25 * column)

    captions = {s: _captions(panel, outline, s, column) for s in nodes if s < len(outline.start)}
    lines = [line for caption in captions.values() for line, _ in caption]
    fit = min(0.9, 0.95 * column / max(map(width, lines)))
    above, below = _extent(levels)
    words = 1.35 * fit * max(map(len, captions.values())) + 0.8
    rise = min(2.2, (down - words - 2 * _HALF - 1) / max(above + below, 1))
    floor = -_HALF - rise * below - 1.3

    for s in nodes:
        corner = x[s] - half, -_HALF
        ax.add_patch(
            FancyBboxPatch(
                corner, 2 * half, 2 * _HALF, "round,pad=0,rounding_size=0.5", fc=FAINT, ec=GREY
            )
        )
        size = min(1.15, 1.8 * half / max(width(names[s]), 1))
        _write(panel, x[s], 0, names[s], panel.font(size))
        for i, (line, colour) in enumerate(captions.get(s, ())):
            _write(panel, x[s], floor - 1.35 * fit * i, line, panel.font(fit, colour))

    looped = set()
    for (s, a, z), level in levels.items():
        if s == z:  # beside its state: the first to the left, and the second to the right
            side = 1 if s in looped else -1
            looped.add(s)
            edge, reach = x[s] + side * half, side * min(3.2, 0.9 * (column / 2 - half))
            points = [(edge, 0.5), (edge + reach, 1.5), (edge + reach, -1.5), (edge, -0.5)]
            at = edge + 0.75 * reach, 0.0
        else:  # a higher arch stands further back on its states, and so clears the lower
            side = 1 if z > s else -1
            inset = side * half * (0.9 - 0.8 * level / (above if z > s else below))
            start, end, top = x[s] + inset, x[z] - inset, side * (_HALF + rise * level / 0.75)
            points = [(start, side * _HALF), (start, top), (end, top), (end, side * _HALF)]
            at = (start + end) / 2, side * (_HALF + rise * level)
        _arrow(panel, points, a, outline.moves[s, a, z], at, min(0.85, 0.75 * rise))
    top = _HALF + rise * above + 0.7
    spare = max(down - (top - floor + words - 1.3), 0) / 2
    ax.set(xlim=(0, across), ylim=(floor - words + 1.3 - spare, top + spare))
    return Text(
        r"Arrows: each action's transitions, with their chances. $\pi$: the policy; "
        "$r$: the mean reward.",
        r"箭头：各动作的状态转移及其概率；$\pi$：策略；$r$：平均奖励。",
    )


def _nodes(outline: Outline) -> list[int]:
    acting = np.append(outline.mdp.available.any(1), outline.moves[..., -1].any())
    return np.flatnonzero(acting).tolist()


def _extent(levels: Levels) -> tuple[int, int]:
    """The highest level above the states, and below."""
    above = max((level for (s, _, z), level in levels.items() if z > s), default=0)
    return above, max((level for (s, _, z), level in levels.items() if z < s), default=0)


def _captions(panel: Panel, outline: Outline, s: int, space: float) -> list[tuple[str, str]]:
    """The lines under a state, with their colours."""
    start = Text("start: {p}", "初始概率 {p}").format(p=number(outline.start[s], 3))
    lines = []
    for a in np.flatnonzero(outline.mdp.available[s]).tolist():
        name, colour = panel.text(outline.action(a)), panel.look(a).colour
        numbers = f"π = {number(outline.pi[s, a], 3)}, r = {number(outline.reward[s, a], 3)}"
        whole = f"{name}: {numbers}"
        lines += [(part, colour) for part in ([whole] if space > 9 else [name, numbers])]
    return lines + [(panel.text(start), GREY)] * bool(outline.start[s])


def _arrow(
    panel: Panel, points: Any, action: int, chance: float, at: tuple[float, float], size: float
) -> None:
    from matplotlib.patches import FancyArrowPatch
    from matplotlib.path import Path

    look = panel.look(action)
    path = Path(points, [Path.MOVETO, *[Path.CURVE4] * 3])
    style: dict[str, Any] = {"color": look.colour, "linewidth": panel.stroke * (0.8 + 1.8 * chance)}
    panel.ax.add_patch(
        FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=panel.type_size, **style)
    )
    box = {"facecolor": panel.ax.get_facecolor(), "linewidth": 0, "pad": 1}
    _write(panel, *at, number(chance, 3), panel.font(size, look.colour) | {"bbox": box})


def _write(panel: Panel, x: float, y: float, text: str, font: dict[str, Any]) -> None:
    panel.ax.text(x, y, text, ha="center", va="center_baseline", in_layout=False, **font)

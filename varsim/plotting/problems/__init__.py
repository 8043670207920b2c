"""A problem with its rewards and a policy: as a graph, a map, a list, or a grid of colours."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.plotting.columns import draw_columns
from varsim.plotting.panel import Panel
from varsim.plotting.problems.graph import arches, draw_graph
from varsim.plotting.problems.maps import draw_map, find_map
from varsim.plotting.problems.outline import Outline
from varsim.policies import Softmax
from varsim.problems import MDP

MOST_PAIRS = 2000
_MOST_LISTED = 14


def check_drawable(mdp: MDP) -> None:
    """Raise if ``mdp`` is too large for a picture."""
    if mdp.available.size > MOST_PAIRS:
        S, A = mdp.shape
        raise ValueError(
            f"the problem has {S:,} states and {A:,} actions, "
            f"but a picture holds at most {MOST_PAIRS:,} pairs of them"
        )


def draw_problem(panel: Panel, mdp: MDP, policy: Softmax) -> Text:
    """Draw the problem in the way that suits it, and return a sentence on how to read that."""
    check_drawable(mdp)
    outline = Outline(mdp, policy)
    for s, a in outline.pairs:
        series = outline.state(s) + Text(", ", ", ") + outline.action(a)
        panel.record(series, "policy", None, outline.pi[s, a])
        panel.record(series, "reward", None, outline.reward[s, a])
    if places := find_map(mdp):
        key = draw_map(panel, outline, places)
    elif levels := arches(outline):
        key = draw_graph(panel, outline, levels)
    elif len(outline.pairs) <= _MOST_LISTED and (outline.moves > 0).sum(-1).max() <= 6:
        key = _draw_list(panel, outline)
    else:
        key = _draw_colours(panel, outline)
    least, most = (number(f(mdp.outcomes.reward_std), 3) for f in (np.min, np.max))
    noise = Text(" Rewards have noise of σ = {std}.", "奖励带有 σ = {std} 的噪声。")
    spread = most if least == most else f"{least}–{most}"
    return key if most == "0" else key + noise.format(std=spread)


def _draw_list(panel: Panel, outline: Outline) -> Text:
    header = [
        Text("State", "状态"),
        Text("Start", "初始概率"),
        Text("Action", "动作"),
        Text(r"Policy $\pi$", r"策略 $\pi$"),
        Text("Reward $r$", "奖励 $r$"),
        Text("Next state (its chance)", "下一状态（概率）"),
    ]
    rows, last = [[panel.text(heading) for heading in header]], None
    for s, a in outline.pairs:
        state = (
            [panel.text(outline.state(s)), number(outline.start[s], 3)] if s != last else [""] * 2
        )
        reached = ", ".join(
            f"{panel.text(outline.state(z))} ({number(outline.moves[s, a, z], 3)})"
            for z in np.flatnonzero(outline.moves[s, a]).tolist()
        )
        numbers = number(outline.pi[s, a], 3), number(outline.reward[s, a], 3)
        rows.append([*state, panel.text(outline.action(a)), *numbers, reached])
        last = s
    draw_columns(panel, rows, [False, True, False, True, True, False])
    return Text("$r$ is an action's mean reward.", "$r$ 是动作的平均奖励。")


def _draw_colours(panel: Panel, outline: Outline) -> Text:
    ax, usable = panel.ax, outline.mdp.available
    panel.axes(Text("State", "状态"), Text("Action", "动作"))
    reach = abs(outline.reward).max() or 1
    rewards = np.where(usable, outline.reward, np.nan).T
    image = ax.imshow(rewards, "RdBu", aspect="auto", vmin=-reach, vmax=reach, alpha=0.75)
    cell = panel.type_size * min(*(panel.ems / usable.shape), 3)  # points
    states, actions = usable.nonzero()
    ax.scatter(states, actions, (0.7 * cell) ** 2 * outline.pi[usable], "black", linewidths=0)
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]
    ax.grid(False)
    ax.figure.colorbar(image, ax.inset_axes((1.01, 0, 0.02, 1)))
    return Text(
        r"Colour: the mean reward. A dot's area is $\pi(a|s)$. "
        "The transitions are too many to draw.",
        r"颜色：平均奖励；圆点的面积表示 $\pi(a|s)$。状态转移太多，未画出。",
    )

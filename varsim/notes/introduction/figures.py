"""The problem itself, variance as a picture, and section 2's question of credit."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.notes.framework import phrases
from varsim.notes.introduction import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel
from varsim.plotting.problems import draw_problem
from varsim.plotting.problems.outline import name_of

_CLOUD = 400  # estimates; more would hide each other
_WEIGHTS = (
    (Text("Whole return", "整条回报"), "R"),
    (Text("Reward-to-go", "后续回报"), "{discount}G_t"),
    (Text("With a baseline", "再减去基线"), "{discount}{left}G_t-{V}{right}"),
)


@figure(experiments.problem, section="2", title=Text("The problem and the policy", "问题与策略"))
def problem(result: experiments.PosedProblem, panel: Panel) -> tuple[Text, Text]:
    """A problem, with its rewards and the policy.

    A few states are drawn as a graph, moves between cells as a map, a bandit as a list, and
    anything larger as a grid of states by actions.

    Parameters
    ----------
    result : PosedProblem
        The result of ``vs.experiments.problem``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.problem(mdp=vs.problems.gridworld())
    >>> ax = vs.figures.problem(result)
    """
    return result.setting, draw_problem(panel, result.mdp, result.policy)


@figure(
    experiments.estimates,
    section="2",
    title=Text("Variance itself: single estimates of the gradient", "方差的样子：单次梯度估计"),
)
def estimates(
    result: experiments.SingleEstimates, cloud: Panel, histogram: Panel
) -> tuple[Text, Text]:
    """A cloud of single estimates around the true gradient, and their histogram.

    Parameters
    ----------
    result : SingleEstimates
        The result of ``vs.experiments.estimates``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.estimates(horizon=5, rng=0)
    >>> ax = vs.figures.estimates(result, panel=1, lang="zh", style="slides")
    """
    n, baseline = result.estimates.shape[1], "V(s)" if result.mdp.horizon is None else "V_t(s)"
    labels = phrases.NO_BASELINE, Text("baseline ${V}$", "基线 ${V}$").format(V=baseline)
    setting = Text(
        "{problem}. Each estimate is reward-to-go on {B}.", "{problem}。每次估计用{B}的后续回报。"
    ).format(
        problem=result.setting,
        B=Text("a batch of {B} episodes", " {B} 条轨迹").format(B=result.batch)
        if result.batch > 1
        else Text("one episode", "一条轨迹"),
    )
    x, *y = (_component(result, place) for place in result.components)
    cloud.axes(
        x,
        y[0] if y else Text("The estimate's number", "估计的序号"),
        title=Text("Each dot is one estimate", "每个点是一次估计"),
        foot=setting,
    )
    for label, series, draws in zip(labels, (1, 0), result.estimates[:, :_CLOUD], strict=True):
        cloud.cloud(draws[:, 0], draws[:, 1] if y else np.arange(len(draws)), label, series=series)
    cloud.ax.margins(0.12, 0.15)
    if y:
        cloud.mark(result.gradient[0], result.gradient[1], phrases.TRUE_GRADIENT)
    else:
        cloud.rule(phrases.TRUE_GRADIENT, x=result.gradient[0])

    first, spread = result.estimates[..., 0], np.sqrt(result.variance[:, 0])
    title = Text("The distribution of {n:,} estimates", "{n:,} 次估计的分布")
    if abs(result.gradient[0]) > 1e-9 * spread.max():
        title = Text(
            "Wrong sign: {none:.0%} without a baseline, {value:.0%} with",
            "符号估反的比例：无基线 {none:.0%}，有基线 {value:.0%}",
        )
    histogram.axes(
        x,
        Text("Share of {n:,} estimates", "在 {n:,} 次估计中的占比").format(n=n),
        title=title.format(n=n, none=result.wrong_sign[0], value=result.wrong_sign[1]),
        foot=setting,
    )
    edges = np.histogram_bin_edges(first, 60)
    for label, series, draws in zip(labels, (1, 0), first, strict=True):
        histogram.steps(edges, np.histogram(draws, edges)[0] / n, label, series=series)
    histogram.rule(phrases.TRUE_GRADIENT, x=result.gradient[0])
    histogram.ax.set_ylim(0, None)

    finding = Text("Single estimates, with and without a baseline", "有无基线时的单次梯度估计")
    if spread[0] > 1.1 * spread[1] or spread[1] > 1.1 * spread[0]:
        finding = Text(
            "Both average to the gradient; the baseline takes the standard deviation "
            "from {none} to {value}",
            "两者的期望都是真实梯度；基线使标准差从 {none} 变为 {value}",
        ).format(none=number(spread[0], 3), value=number(spread[1], 3))
    which = Text(
        "{setting} Standard deviations are exact, and of the horizontal component.",
        "{setting}标准差是横轴分量的精确值。",
    )
    return finding, which.format(setting=setting)


def _component(result: experiments.SingleEstimates, place: tuple[int, ...]) -> Text:
    if len(place) == 1:
        return Text("Estimate for parameter {i}", "对参数 {i} 的梯度估计").format(i=place[0])
    return Text("Estimate for the logit of {a} in {s}", "对 {s} 中 {a} 的 logit 的梯度估计").format(
        s=name_of("s", place[0], result.mdp.state_names),
        a=name_of("a", place[1], result.mdp.action_names),
    )


@figure(
    experiments.credit,
    section="2",
    title=Text("Credit: a bad action in a good episode", "信用分配：好轨迹里的坏动作"),
)
def credit(
    result: experiments.Credit, whole: Panel, to_go: Panel, centred: Panel
) -> tuple[Text, Text]:
    """The weight of each action in a good episode that holds a bad action.

    The panels weigh by the whole return, by the reward-to-go, and by that minus a baseline.

    Parameters
    ----------
    result : Credit
        The result of ``vs.experiments.credit``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.credit(rng=0)
    >>> ax = vs.figures.credit(result, panel=2)
    """
    bad, mdp = result.advantages < 0, result.mdp
    steps = [
        Text("{t}: {s}, {a}, r = {r}", "{t}：{s}，{a}，r = {r}").format(
            t=f"t = {t}",
            s=name_of("s", s, mdp.state_names),
            a=name_of("a", a, mdp.action_names),
            r=number(round(reward, 2) or reward, 3),
        )
        for t, (s, a, reward) in enumerate(
            zip(result.states, result.actions, result.rewards, strict=True)
        )
    ]
    setting = Text(
        "{problem}. A good episode: its return, {R}, is above $J$ = {J}. "
        "Hatched: bad actions, of negative advantage. ",
        "{problem}。一条好轨迹：回报 {R} 高于 $J$ = {J}。斜线：坏动作（优势为负）。",
    ).format(problem=result.setting, R=number(result.weights[0, 0], 3), J=number(result.J, 3))
    chosen = Text(
        "{setting}This one was chosen to be clear; in all good episodes of {n:,}, "
        "{shares} of bad actions are pushed up.",
        "{setting}这条轨迹是特意挑选的；在 {n:,} 条轨迹的全部好轨迹中，被拉高的坏动作占 {shares}。",
    ).format
    symbols = {"discount": r"\gamma^t" * (mdp.gamma < 1), "V": "V_t(s)" if mdp.horizon else "V(s)"}
    symbols |= {"left": "(" * (mdp.gamma < 1), "right": ")" * (mdp.gamma < 1)}
    up = (result.weights[:, bad] > 1e-9 * abs(result.weights).max()).sum(1)
    panels = whole, to_go, centred
    for i, (panel, (name, latex)) in enumerate(zip(panels, _WEIGHTS, strict=True)):
        panel.axes(
            Text("Weight, {w}", "权重 {w}").format(w=formula(latex.format(**symbols))),
            title=Text(
                "{name}: {up} of {bad} bad actions pushed up",
                "{name}：{bad} 个坏动作中 {up} 个被拉高",
            ).format(name=name, up=up[i], bad=bad.sum()),
            foot=chosen(setting=setting, n=result.n, shares=f"{result.pushed_up[i]:.0%}"),
        )
        panel.bars(steps, result.weights[i], series=bad.astype(int), same_rows=True)
    limits = [panel.ax.get_xlim() for panel in panels]
    for panel in panels:
        panel.ax.set_xlim(np.min(limits), np.max(limits))

    finding = Text("The weight of each action in one good episode", "一条好轨迹里各动作的权重")
    if up[0] == bad.sum() and up[2] < up[0] and result.pushed_up[2] < result.pushed_up[0]:
        finding = Text(
            "A good episode pushes up its bad actions too; with a baseline, fewer are",
            "好轨迹里的坏动作也被拉高；减去基线后，这种情况变少",
        )
    shares = " / ".join(f"{share:.0%}" for share in result.pushed_up)
    return finding, chosen(setting=setting, n=result.n, shares=shares)

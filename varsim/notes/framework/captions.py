"""A problem and a policy in a few words, for a caption."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.framework.setting import chosen_setting, standard_setting
from varsim.policies import Softmax
from varsim.problems import MDP, chain, two_steps


def describe(mdp: MDP, policy: Softmax | None = None, *, horizon: bool = True) -> Text:
    """The problem and the policy in a few words, for a caption. The ``horizon`` may be left out."""
    name, pi = name_problem(mdp), Text("", "") if policy is None else _describe_policy(mdp, policy)
    if mdp.horizon == mdp.shape[0] == 1:  # a bandit
        return name + pi
    steps = Text("$T={T}$, ", "$T={T}$，").format(T=mdp.horizon or r"\infty") if horizon else ""
    words = Text(r"{name}; {T}$\gamma={gamma:g}${pi}", r"{name}；{T}$\gamma={gamma:g}${pi}")
    return words.format(name=name, T=steps, gamma=mdp.gamma, pi=pi)


def name_problem(mdp: MDP) -> Text:
    """The tiniest problems in full, the usual ones by their names, and any other by its size."""
    (S, A), o = mdp.shape, mdp.outcomes
    if (S, mdp.horizon) == (1, 1) and len(o.reward) == A <= 6 and np.ptp(o.reward_std) == 0:
        return Text(
            r"Arms that pay ({r}) with noise $\sigma={std:g}$",
            r"各臂的平均奖励为 ({r})，噪声 $\sigma={std:g}$",
        ).format(r=", ".join(number(r, 7) for r in o.reward), std=o.reward_std[0])
    if len(o.reward) == 4 and mdp.horizon == 2 and _same(mdp, two_steps(*o.reward.reshape(2, 2))):
        first, second = (", ".join(map(number, pay)) for pay in o.reward.reshape(2, 2))
        words = Text("Two steps that pay ({a}) and then ({b})", "两步，奖励依次为 ({a}) 和 ({b})")
        return words.format(a=first, b=second)
    if mdp.action_names == ("back", "forward") and _same(mdp, chain(S)):
        return Text("The catalogue's chain of {S} states", "{S} 个状态的链").format(S=S)
    if (stay := _stay_of(mdp)) is None:
        return Text("{S:,} {states}, {A:,} actions", "{S:,} 个{states}，{A:,} 个动作").format(
            S=S, A=A, states=Text("states" if S > 1 else "state", "状态")
        )
    sticky = Text(", staying put with chance {stay:g}", "（每步以 {stay:g} 的概率原地不动）")
    extra = o.reward[0] - standard_setting()[0].outcomes.reward[0]
    raised = Text(", with {extra} added to each reward", "（每步奖励加 {extra}）")
    return Text("The three-state problem{stay}{extra}", "三状态问题{stay}{extra}").format(
        stay=sticky.format(stay=stay) if stay else "",
        extra=raised.format(extra=number(extra)) if extra else "",
    )


def _describe_policy(mdp: MDP, policy: Softmax) -> Text:
    pi, (S, A) = policy.probabilities(mdp.available), mdp.shape
    if np.allclose((pi * mdp.available.sum(1, keepdims=True))[mdp.available], 1):
        return Text(", the uniform policy", "，均匀策略")
    if S == 1 and A <= 6:
        words, listed = Text(r", $\pi$ = ({p})", r"，$\pi$ = ({p})"), pi[0]
    elif A == 2 and S <= 6:
        words, listed = Text(r", $\pi(a_0|s)$ = ({p})", r"，$\pi(a_0|s)$ = ({p})"), pi[:, 0]
    else:
        return Text(", a policy of your own", "，自定策略")
    return words.format(p=", ".join(f"{each:.3g}" for each in listed))


def _stay_of(mdp: MDP) -> float | None:
    """The ``stay`` at which this is the standard problem, perhaps with raised rewards."""
    o, usual = mdp.outcomes, standard_setting()[0].outcomes
    if mdp.shape != (3, 2) or o.probability[0] < usual.probability[0] - 1e-9:
        return None
    stay = round((o.probability[0] - usual.probability[0]) / (1 - usual.probability[0]), 9) + 0.0
    like = chosen_setting(None, None, stay=stay, reward_mean=o.reward[0] - usual.reward[0])[0]
    return stay if _same(mdp, like) else None


def _same(mdp: MDP, other: MDP) -> bool:
    pairs = zip((*mdp.outcomes, mdp.start), (*other.outcomes, other.start), strict=True)
    return all(a.shape == b.shape and np.allclose(a, b, 0, 1e-8) for a, b in pairs)

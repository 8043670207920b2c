"""The problem behind a check, set out so that a reader can recompute it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Floats, sum_by
from varsim.common.text import Language, Text
from varsim.common.typeset import formula, number, wording
from varsim.policies import Softmax
from varsim.problems import MDP

_END = Text("end", "结束")
_START = Text("Episodes start in state {states}. ", "初始状态：{states}。")
_NOISE = Text(
    "Each reward has Gaussian noise of standard deviation {std}. ",
    "每个奖励都带有标准差为 {std} 的高斯噪声。",
)
_TABULAR = Text(
    "The policy is a softmax, and each row has a logit of its own.",
    "策略是 softmax，每一行各有一个 logit 作为参数。",
)
_FEATURES = Text(
    r"The policy is a softmax of the logits $\theta^\top\phi$, at $\theta$ = {theta}.",
    r"策略是 softmax，logit 为 $\theta^\top\phi$，其中 $\theta$ = {theta}。",
)


@dataclass(frozen=True, eq=False)
class Setup:
    """A problem that a claim shows beside its checks.

    Parameters
    ----------
    label : Text
        What the problem is, or which checks it serves.
    mdp : MDP, optional
        A small problem, to show as a table with a row for each state and action.
    policy : Softmax, optional
        The policy on it.
    columns : mapping of Text to array_like, optional
        More columns by their headings, such as a baseline. Each broadcasts to ``[S, A]``.

    Examples
    --------
    >>> import varsim as vs
    >>> from varsim.common.text import Text
    >>> arms = vs.claims.Setup(Text("Two arms", "两个臂"), vs.MDP.bandit([1, 0]))
    >>> arms.table("en")
    [['action', 'reward'], ['0', '1'], ['1', '0']]
    """

    label: Text
    mdp: MDP | None = None
    policy: Softmax | None = None
    columns: Mapping[Text, ArrayLike] = field(default_factory=dict)

    def table(self, language: Language) -> list[list[str]]:
        """The header, and a row for each state and action. Without ``mdp`` it is empty."""
        if (mdp := self.mdp) is None:
            return []
        o, pairs = mdp.outcomes, np.argwhere(mdp.available)
        outcomes = [o.take((o.state == s) & (o.action == a)) for s, a in pairs]

        def by_pair(values: ArrayLike) -> list[str]:
            return [_vector(x) for x in np.broadcast_to(values, mdp.shape)[mdp.available]]

        several = mdp.shape[0] > 1
        columns = {Text("state", "状态"): [str(s) for s, _ in pairs]} if several else {}
        columns[Text("action", "动作")] = [str(a) for _, a in pairs]
        if self.policy is not None:
            columns[formula(r"\pi")] = by_pair(self.policy.probabilities(mdp.available))
            if self.policy.features is not None:
                columns[formula(r"\phi")] = [*map(_vector, self.policy.features[mdp.available])]
        columns[Text("reward", "奖励")] = [
            _chances(each.reward, each.probability, language) for each in outcomes
        ]
        if mdp.horizon != 1 and (several or o.terminated.any()):
            columns[Text("next state", "下一状态")] = [
                _chances(
                    np.where(each.terminated, np.inf, each.next_state), each.probability, language
                )
                for each in outcomes
            ]
        columns |= {heading: by_pair(values) for heading, values in self.columns.items()}
        header = [wording(heading, language) for heading in columns]
        return [header, *map(list, zip(*columns.values(), strict=True))]

    def rules(self, language: Language) -> str:
        """What the table leaves out: the horizon, the discount, the start, noise and parameters."""
        if (mdp := self.mdp) is None:
            return ""
        parts = []
        if mdp.horizon != 1:
            length = Text(r"$T={T}$, $\gamma={gamma:g}$. ", r"$T={T}$，$\gamma={gamma:g}$。")
            parts.append(length.format(T=mdp.horizon or r"\infty", gamma=mdp.gamma))
        if mdp.shape[0] > 1:
            states = np.flatnonzero(mdp.start)
            parts.append(_START.format(states=_chances(states, mdp.start[states], language)))
        if (noise := np.unique(mdp.outcomes.reward_std)).any():
            parts.append(_NOISE.format(std=_vector(noise)))
        if self.policy is not None:
            tabular, theta = self.policy.features is None, self.policy.parameters
            parts.append(_TABULAR if tabular else _FEATURES.format(theta=_vector(theta)))
        return "".join(part[language] for part in parts).strip()


def _vector(values: ArrayLike) -> str:
    entries = [number(x, 6) for x in np.ravel(values).tolist()]
    return entries[0] if len(entries) == 1 else f"({', '.join(entries)})"


def _chances(values: ArrayLike, probabilities: Floats, language: Language) -> str:
    """``0 (80%), 1 (20%)``, or a certain value alone. Infinity stands for the episode's end."""
    distinct, index = np.unique(values, return_inverse=True)
    names = [_END[language] if x == np.inf else number(x, 8) for x in distinct.tolist()]
    shares = 100 * sum_by(index, probabilities, len(names))
    pairs = (f"{name} ({number(share, 3)}%)" for name, share in zip(names, shares, strict=True))
    return names[0] if len(names) == 1 else ("、" if language == "zh" else ", ").join(pairs)

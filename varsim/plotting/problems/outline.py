"""What a picture shows of a problem and a policy."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import formula
from varsim.plotting.wording import verbatim
from varsim.policies import Softmax
from varsim.problems import MDP

END = Text("end", "结束")
_LONGEST_NAME = 24


class Outline:
    """Dense tables of a small problem. State S stands for the episode's end."""

    def __init__(self, mdp: MDP, policy: Softmax) -> None:
        o, (S, A) = mdp.outcomes, mdp.shape
        self.mdp, self.start = mdp, mdp.start
        self.pi = policy.probabilities(mdp.available)
        self.pairs: list[list[int]] = np.argwhere(mdp.available).tolist()
        self.moves, self.reward = np.zeros((S, A, S + 1)), np.zeros((S, A))
        reached = np.where(o.terminated | (mdp.horizon == 1), S, o.next_state)
        np.add.at(self.moves, (o.state, o.action, reached), o.probability)
        np.add.at(self.reward, (o.state, o.action), o.probability * o.reward)
        self.reward[abs(self.reward) < 1e-12 * abs(o.reward).max()] = 0

    def state(self, s: int) -> Text:
        return END if s == len(self.start) else name_of("s", s, self.mdp.state_names)

    def action(self, a: int) -> Text:
        return name_of("a", a, self.mdp.action_names)


def name_of(symbol: str, index: int, names: tuple[str, ...] | None) -> Text:
    """A state's or an action's name, or else its symbol and number."""
    if names is None:
        return formula(f"{symbol}_{{{index}}}")
    name = names[index]
    return verbatim(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…")

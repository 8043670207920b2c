"""Problems small enough to write out episode by episode, and the arrays that they become."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from varsim.auditing.objectives import Objective
from varsim.common.arrays import Bools, Floats, Ints

WIDTH = 9  # L. It is odd and B is even, so a broadcast along the wrong axis cannot pass unseen.
MANY_ROWS = 128  # a batch or a row longer than this fills the usual micro-batches and chunks
LAM = 0.75  # unlike every gamma of the battery, so that mixing the two up shows
SETTINGS = FRESH, UNEVEN, STALE, KL = "fresh samples", "uneven lengths", "stale samples", "KL term"


@dataclass(frozen=True)
class Logit:
    """One parameter of the policy: a choice whose answer is yes with probability ``p``."""

    name: str
    p: float = 0.5
    old: float | None = None  # under the policy that drew the samples, where they are stale
    ref: float | None = None  # under the reference policy, where that is another

    def yes(self, reward: float = 0.0) -> "Step":
        return Step(reward, self.name, 1 - self.p, self.p, self.old or self.p, self.ref or self.p)

    def no(self, reward: float = 0.0) -> "Step":
        old, ref = self.old or self.p, self.ref or self.p
        return Step(reward, self.name, -self.p, 1 - self.p, 1 - old, 1 - ref)


class Step(NamedTuple):
    """A step or token. By default the policy has no other choice, so its score is 0."""

    reward: float = 0.0
    logit: str | None = None
    score: float = 0.0
    p: float = 1.0
    old: float = 1.0
    ref: float = 1.0
    masked: bool = False


# A model gives log-probabilities to tokens that it did not choose, too.
TOOL_OUTPUT = Step(0.0, "masked tokens", 0.7, 0.3, 0.3, 0.2, masked=True)


class Episode(NamedTuple):
    name: str
    steps: Sequence[Step]
    luck: float = 1.0  # the share of its probability that is not the policy's doing
    tail: float | None = None  # where a time limit cuts it, the value of the state reached

    @property
    def length(self) -> int:
        return sum(not step.masked for step in self.steps)


@dataclass(frozen=True)
class Problem:
    name: str
    story: str
    prompts: Sequence[Sequence[Episode]]  # for each, every episode that can follow
    gamma: float = 1.0

    @property
    def episodes(self) -> list[Episode]:
        return [episode for prompt in self.prompts for episode in prompt]

    @property
    def steps(self) -> list[Step]:
        return [step for episode in self.episodes for step in episode.steps]

    @property
    def lengths(self) -> set[int]:
        return {episode.length for episode in self.episodes}

    @property
    def stale(self) -> bool:
        return any(step.old != step.p for step in self.steps)

    @property
    def masked(self) -> bool:
        return any(step.masked for step in self.steps)

    @property
    def cut(self) -> bool:
        return any(episode.tail is not None for episode in self.episodes)

    @property
    def pass_or_fail(self) -> bool:
        """Whether every return is 0 or 1."""
        returns = {sum(step.reward for step in episode.steps) for episode in self.episodes}
        return returns <= {0, 1} and self.gamma == 1 and not self.cut

    @property
    def setting(self) -> str:
        """The line of the report's headline that this problem counts towards."""
        if any(step.ref != step.p and not step.masked for step in self.steps):
            return KL
        return STALE if self.stale else UNEVEN if len(self.lengths) > 1 else FRESH


@dataclass(frozen=True)
class Rows:
    """Episodes as rows: arrays ``[B, L]`` by name, from which each kind takes its arguments."""

    arrays: dict[str, Floats]
    group_ids: Ints
    gamma: float
    lam: float = LAM

    @property
    def mask(self) -> Bools:
        return self.arrays["mask"] > 0

    def rows(self, index: Ints) -> "Rows":
        arrays = {name: array[index] for name, array in self.arrays.items()}
        return replace(self, arrays=arrays, group_ids=self.group_ids[index])

    def columns(self, index: Ints) -> "Rows":
        return replace(self, arrays={name: a[:, index] for name, a in self.arrays.items()})

    def bootstrapped(self) -> "Rows":
        """With gamma V added to the reward at each time limit."""
        arrays = self.arrays
        tails = arrays["truncated"] * (1 - arrays["terminated"]) * arrays["next_values"]
        return self.having(rewards=arrays["rewards"] + self.gamma * tails)

    def having(self, **arrays: Floats) -> "Rows":
        return replace(self, arrays=self.arrays | arrays)


class EpisodeTable:
    """A problem's episodes, one row each, with their probabilities, scores and true gradient.

    The KL term enters as a reward of -kl_coef * log(p / ref) on each step, which has the same
    gradient. ``loss`` says that the function, not the audit, applies gamma^t and the mask.
    """

    def __init__(
        self,
        problem: Problem,
        kl_coef: float = 0.0,
        objective: Objective | None = None,
        *,
        loss: bool = False,
    ) -> None:
        self.problem = problem
        self.episodes = episodes = problem.episodes
        prompt = np.repeat(np.arange(len(problem.prompts)), [len(p) for p in problem.prompts])
        self.by_prompt = [np.flatnonzero(prompt == i) for i in range(len(problem.prompts))]
        padding = TOOL_OUTPUT._replace(old=0.5 if problem.stale else TOOL_OUTPUT.p)
        grid = [[*e.steps, *[padding] * (WIDTH - len(e.steps))] for e in episodes]
        rewards, score, p, old, ref, masked = (
            np.array([[getattr(step, name) for step in row] for row in grid], dtype=float)
            for name in ("reward", "score", "p", "old", "ref", "masked")
        )
        mask = 1 - masked

        luck = np.array([e.luck for e in episodes])
        self.probability: Floats = luck * (old**mask).prod(1)  # of being sampled
        on_policy = luck * (p**mask).prod(1)
        self.ratio: Floats = on_policy / self.probability

        self.logits = list(
            dict.fromkeys(s.logit for s in problem.steps if s.logit and (loss or not s.masked))
        )
        owner = np.array([[[s.logit == name for name in self.logits] for s in row] for row in grid])
        self.psi: Floats = owner * (score * mask)[..., None]  # [episode, step, logit]
        discount = problem.gamma ** (mask.cumsum(1) - mask)
        self.discounted_psi = discount[..., None] * self.psi
        self.scores: Floats = owner * score[..., None] if loss else self.discounted_psi

        self.rewards: Floats = rewards - kl_coef * mask * np.log(p / ref)
        tails = np.array([e.tail or 0.0 for e in episodes]) * problem.gamma ** mask.sum(1)
        to_go = ((discount * self.rewards)[:, ::-1].cumsum(1)[:, ::-1] + tails[:, None]) / discount
        self.returns: Floats = to_go[:, 0]
        share = on_policy / len(problem.prompts)
        self.reach = float(np.abs(to_go).max())
        worth = to_go.copy()
        for rows in self.by_prompt:
            passed = rewards[rows].sum(1)
            if objective and passed.min() < passed.max():  # a pass is worth f'(p), in place of 1
                slope = objective.slope(float(on_policy[rows] @ passed))
                worth[rows] += (slope - 1) * passed[:, None]
        gradient = np.einsum("e,et,etk->k", share, worth, self.discounted_psi)
        self.gradient: Floats = np.where(np.abs(gradient) > 1e-14 * self.reach, gradient, 0.0)

        values = _critic(episodes, prompt, on_policy, to_go)
        last = np.arange(WIDTH) == np.array([[len(e.steps) - 1] for e in episodes])
        cut = np.array([[e.tail is not None] for e in episodes])
        arrays = {
            "rewards": rewards,
            "mask": mask,
            "values": values[:, :-1],
            "next_values": values[:, 1:],
            "terminated": 1.0 * (last & ~cut),
            "truncated": 1.0 * (last & cut),
            "log_probs": np.log(p),
            "old_log_probs": np.log(old),
            "ref_log_probs": np.log(ref),
        }
        self.all = Rows(arrays, prompt, problem.gamma)

    def mixed(self, size: int, first: int = 0) -> Rows:
        """A batch whose groups hold their prompt's episodes in turn."""
        groups = [np.resize(np.roll(rows, first), size) for rows in self.by_prompt]
        return self.all.rows(np.concatenate(groups))

    def with_wrong_critic(self, lam: float = LAM) -> "EpisodeTable":
        """With V / 2 + 1 for V. The value at a time limit stays: it is part of the truth."""
        table, arrays = copy.copy(self), self.all.arrays
        following = arrays["next_values"]
        table.all = replace(self.all, lam=lam).having(
            values=arrays["values"] / 2 + 1,
            next_values=np.where(arrays["truncated"], following, following / 2 + 1),
        )
        return table


def _critic(episodes: list[Episode], prompt: Ints, probability: Floats, to_go: Floats) -> Floats:
    """``[episode, WIDTH + 1]``: the mean return to go over the episodes that share a past."""
    values = np.empty((len(episodes), WIDTH + 1))
    for i, episode in enumerate(episodes):
        values[i] = 3.0 + 2 * i  # a network's output past the end means nothing
        for t in range(len(episode.steps)):
            same_past = [list(other.steps[:t]) == list(episode.steps[:t]) for other in episodes]
            alike = (prompt == prompt[i]) & same_past
            values[i, t] = np.average(to_go[alike, t], weights=probability[alike])
        if episode.tail is not None:
            values[i, len(episode.steps)] = episode.tail
    return values

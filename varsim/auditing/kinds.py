"""The kinds of function: what each is given, and how its output weighs the scores."""

from collections.abc import Callable, Collection
from typing import ClassVar

import numpy as np

from varsim.auditing import advantages, battery
from varsim.auditing.episodes import EpisodeTable, Problem, Rows
from varsim.auditing.objectives import Objective
from varsim.common.arrays import Floats

_OFF_POLICY = ("log_probs", "old_log_probs", "ratios", "log_ratios")
_BUFFER = ("episode_starts", "last_values", "last_dones")


def sees_staleness(takes: Collection[str]) -> bool:
    """Whether these arguments tell a function that its samples came from another policy."""
    return "ratios" in takes or "log_ratios" in takes or {*_OFF_POLICY[:2]} <= {*takes}


class Kind:
    """Rows of tokens, as they are in ``Rows``. The other kinds say how they differ."""

    name: ClassVar[str] = "tokens"
    arguments: ClassVar[tuple[str, ...]] = ("rewards", "mask", "group_ids")
    extras: ClassVar[tuple[str, ...]] = ("values", "gamma", "lam", *_OFF_POLICY, "ref_log_probs")
    estimate: ClassVar[str] = "the sum of advantage × score over unmasked tokens, divided by B"
    budget: ClassVar[int] = 1000  # the most calls on one problem, where there is a choice
    grouped: ClassVar[bool] = True  # whether episodes come in groups that share a prompt
    padded: ClassVar[bool] = True
    loss: ClassVar[bool] = False

    def problems(self, takes: Collection[str]) -> list[Problem]:
        """The battery, for a function that takes these arguments."""
        return [problem for problem in battery.everything() if self.expresses(problem, takes)]

    def expresses(self, problem: Problem, takes: Collection[str]) -> bool:
        return (
            (problem.gamma == 1 or {"gamma", "rewards"} <= {*takes})
            and (not problem.stale or sees_staleness(takes))
            and (self.padded or not (problem.masked or len(problem.prompts) > 1))
            and not (self.grouped and problem.cut)
        )

    def table(
        self, problem: Problem, kl_coef: float = 0.0, objective: Objective | None = None
    ) -> EpisodeTable:
        problem = battery.filled(problem) if self.padded else problem
        return EpisodeTable(problem, kl_coef, objective, loss=self.loss)

    def give(self, name: str, batch: Rows) -> Floats:
        """One of the batch's arrays, laid out as the function wants it."""
        if name == "ratios":
            return np.exp(self.give("log_ratios", batch))
        if name == "log_ratios":
            return self.give("log_probs", batch) - self.give("old_log_probs", batch)
        if name == "dones":
            return np.maximum(self.give("terminated", batch), self.give("truncated", batch))
        if name == "episode_starts":
            dones = self.give("dones", batch)
            return np.concatenate([np.ones_like(dones[:1]), dones[:-1]])
        if name in ("last_values", "last_dones"):
            return self.give("dones" if name == "last_dones" else "next_values", batch)[-1, ...]
        return self._laid_out(name, batch)

    def _laid_out(self, name: str, batch: Rows) -> Floats:
        return batch.arrays[name]

    def weights(self, output: Floats, batch: Rows) -> Floats:
        """``[B, L]``: the weight on each score, from an output laid out like the rewards."""
        return np.where(batch.mask, output, 0.0)


class GroupKind(Kind):
    name = "group"
    arguments = ("rewards",)
    estimate = "the mean of advantage × score over the group"
    budget = 7000
    padded = False

    def expresses(self, problem: Problem, takes: Collection[str]) -> bool:
        return problem.lengths == {1} and super().expresses(problem, takes)

    def _laid_out(self, name: str, batch: Rows) -> Floats:
        if name == "values":
            return batch.arrays[name][:, 0]
        return (batch.arrays[name] * batch.arrays["mask"]).sum(1)

    def weights(self, output: Floats, batch: Rows) -> Floats:
        return np.where(batch.mask, output[:, None], 0.0)


class StepsKind(Kind):
    name = "steps"
    arguments = ("rewards", "values", "next_values", "terminated", "truncated", "gamma")
    extras = ("lam", "dones", *_BUFFER, *_OFF_POLICY, "ref_log_probs")
    estimate = "the sum of gamma^t × advantage × score, divided by the number of episodes"
    grouped = padded = False

    def problems(self, takes: Collection[str]) -> list[Problem]:
        undiscounted = [] if "gamma" in takes else battery.time_limits(1.0)
        return super().problems(takes) + undiscounted

    def _laid_out(self, name: str, batch: Rows) -> Floats:
        return batch.arrays[name][batch.mask]

    def weights(self, output: Floats, batch: Rows) -> Floats:
        weights = np.zeros(batch.mask.shape)
        weights[batch.mask] = output
        return weights


class RolloutKind(StepsKind):
    """An environment to each episode. After it come episodes of one step, with no choice."""

    name = "rollout"

    def _laid_out(self, name: str, batch: Rows) -> Floats:
        array, worth = batch.arrays[name], batch.arrays["values"].round() + 2
        filler = {"values": worth, "rewards": worth + array, "next_values": array}
        return np.where(batch.mask, array, filler.get(name, float(name == "terminated"))).T

    def weights(self, output: Floats, batch: Rows) -> Floats:
        return np.where(batch.mask, output.T, 0.0)


class LossKind(Kind):
    name = "loss"
    arguments = ("log_probs", "rewards", "mask", "group_ids")
    extras = ("advantages", "values", "gamma", "lam", "old_log_probs", "ref_log_probs")
    estimate = "minus the gradient of the loss"
    budget = 700
    loss = True

    def __init__(self, rule: Callable[[Floats], Floats] = advantages.rloo) -> None:
        self.rule = rule  # from a group's returns to the advantages that a loss is handed

    def _laid_out(self, name: str, batch: Rows) -> Floats:
        arrays = batch.arrays
        if name == "advantages" and name not in arrays:
            return advantages.by_group(
                self.rule, arrays["rewards"], arrays["mask"], batch.group_ids
            )
        return arrays[name]

    def weights(self, output: Floats, batch: Rows) -> Floats:
        """``output`` is the loss's gradient in ``log_probs``; -B times it is an advantage."""
        return -len(output) * output


KINDS: dict[str, Kind] = {
    kind.name: kind for kind in (GroupKind(), Kind(), StepsKind(), RolloutKind(), LossKind())
}

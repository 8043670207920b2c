"""The four kinds of function: what each is given, and how its output weighs the scores."""

from collections.abc import Collection
from typing import ClassVar

import numpy as np

from varsim.auditing import battery
from varsim.auditing.episodes import EpisodeTable, Problem, Rows
from varsim.common.arrays import Floats

# Any function may ask for these by name.
BY_NAME = ("values", "gamma", "lam", "old_log_probs", "ref_log_probs")


class Kind:
    """Rows of tokens, as they are in a ``Rows``. The other kinds say how they differ."""

    name: ClassVar[str] = "tokens"
    arguments: ClassVar[tuple[str, ...]] = ("rewards", "mask", "group_ids")
    estimate: ClassVar[str] = "the sum of advantage × score over unmasked tokens, divided by B"
    budget: ClassVar[int] = 1000  # the most calls on one problem, where there is a choice
    grouped: ClassVar[bool] = True  # whether episodes come in groups that share a prompt
    padded: ClassVar[bool] = True
    loss: ClassVar[bool] = False

    def problems(self, takes: Collection[str]) -> list[Problem]:
        """The battery, for a function that takes these arguments."""
        discounted = battery.discounted() if "gamma" in takes else []
        return battery.one_step() + battery.several_steps() + battery.responses() + discounted

    def table(self, problem: Problem, kl_coef: float = 0.0) -> EpisodeTable:
        problem = battery.filled(problem) if self.padded else problem
        return EpisodeTable(problem, kl_coef, loss=self.loss)

    def give(self, name: str, batch: Rows) -> Floats:
        """One of the batch's arrays, laid out as the function wants it."""
        return batch.arrays[name]

    def weights(self, output: Floats, batch: Rows) -> Floats:
        """``[B, L]``: the weight on each score, from an output laid out like the rewards."""
        return np.where(batch.mask, output, 0.0)


class Group(Kind):
    name = "group"
    arguments = ("rewards",)
    estimate = "the mean of advantage × score over the group"
    budget = 7000
    padded = False

    def problems(self, takes: Collection[str]) -> list[Problem]:
        return battery.one_step()

    def give(self, name: str, batch: Rows) -> Floats:
        if name == "values":
            return batch.arrays[name][:, 0]
        return (batch.arrays[name] * batch.arrays["mask"]).sum(1)

    def weights(self, output: Floats, batch: Rows) -> Floats:
        return np.where(batch.mask, output[:, None], 0.0)


class Steps(Kind):
    name = "steps"
    arguments = ("rewards", "values", "next_values", "terminated", "truncated", "gamma")
    estimate = "the sum of gamma^t × advantage × score, divided by the number of episodes"
    grouped = padded = False

    def problems(self, takes: Collection[str]) -> list[Problem]:
        undiscounted = battery.one_step() + battery.several_steps()
        if "gamma" in takes:
            return undiscounted + battery.discounted() + battery.time_limits(0.9)
        return undiscounted + battery.time_limits(1.0)

    def give(self, name: str, batch: Rows) -> Floats:
        return batch.arrays[name][batch.mask]

    def weights(self, output: Floats, batch: Rows) -> Floats:
        weights = np.zeros(batch.mask.shape)
        weights[batch.mask] = output
        return weights


class Loss(Kind):
    name = "loss"
    arguments = ("log_probs", "rewards", "mask", "group_ids")
    estimate = "minus the gradient of the loss"
    budget = 700
    loss = True

    def problems(self, takes: Collection[str]) -> list[Problem]:
        return super().problems(takes) + (battery.stale() if "old_log_probs" in takes else [])

    def weights(self, output: Floats, batch: Rows) -> Floats:
        """``output`` is the loss's gradient in ``log_probs``; -B times it is an advantage."""
        return -len(output) * output


KINDS: dict[str, Kind] = {kind.name: kind for kind in (Group(), Kind(), Steps(), Loss())}

"""Random inputs on which to compare two functions, and simpler ones like them."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from varsim.auditing.episodes import FRESH, KL, MANY_ROWS, STALE, UNEVEN, WIDTH, Rows
from varsim.auditing.kinds import Kind, sees_staleness
from varsim.common.arrays import Bools, Floats

# How far a log-ratio strays: GSPO clips at 0.0003, PPO at 0.2 and a dual clip at 3.
_DRIFTS = (0.001, 0.1, 0.25, 0.25, 0.6, 1.2)
_SMALLEST_GROUP = 2
_MOST_TOPS, _MOST_LEFTS = 12, 60  # rows and columns at which a smaller block may start


@dataclass(frozen=True)
class Inputs:
    """For two functions that between them take ``takes``."""

    kind: Kind
    size: int
    takes: Collection[str]
    shared: Collection[str]  # what both take
    held: dict[str, float]  # gamma or lam, where it is not to vary
    padded: bool

    def usual(self) -> list[Rows]:
        """In the shape that an audit uses, which every function must accept."""
        return list(self._batches(0, [(2, WIDTH)] * 240))

    def unusual(self) -> list[Rows]:
        """Fewer and more prompts, shorter and longer rows."""
        large = [(MANY_ROWS // self.size + 1, 4), (1, MANY_ROWS + 3)]
        return list(self._batches(1, [(1, 4), (2, 1), (3, 20)] * 32 + large * 4))

    def with_token_advantages(self, batches: list[Rows]) -> list[Rows]:
        rng = np.random.default_rng(2)
        return [
            self.tidy(b.having(advantages=rng.integers(-16, 17, b.mask.shape) / 8)) for b in batches
        ]

    def setting(self, batch: Rows) -> str:
        def apart(name: str) -> bool:
            return bool((batch.arrays[name] != batch.arrays["log_probs"])[batch.mask].any())

        if apart("ref_log_probs") or apart("old_log_probs"):
            return KL if apart("ref_log_probs") else STALE
        if self.kind.grouped:
            return UNEVEN if np.ptp(batch.mask.sum(1)) else FRESH
        return UNEVEN if _ends(batch)[:, :-1].any() else FRESH

    def tidy(self, batch: Rows) -> Rows:
        """Make the arrays agree: no reward on padding, and within an episode V' is the next V."""
        arrays = batch.arrays
        following = np.append(arrays["values"][:, 1:], arrays["next_values"][:, -1:], axis=1)
        batch = batch.having(
            rewards=arrays["rewards"] * arrays["mask"],
            next_values=np.where(_ends(batch), arrays["next_values"], following),
        )
        if "advantages" in arrays and "mask" not in self.shared:
            return batch.having(advantages=arrays["advantages"] * arrays["mask"])
        return batch

    def smaller(self, batch: Rows) -> Iterator[Rows]:
        """Blocks of adjacent rows and columns, the smallest first."""
        height, width = batch.mask.shape
        needs_groups = self.kind.grouped and "rewards" in self.takes and self.size > 1
        shapes = itertools.product(range(1, height + 1), range(1, width + 1))
        for h, w in sorted(shapes, key=np.prod)[:-1]:
            if h in (1, 2, 3, self.size, height) and w in (1, 2, 3, 4, 6, width):
                tops, lefts = range(height - h + 1), range(width - w + 1)
                for top, left in itertools.product(tops[:_MOST_TOPS], lefts[:_MOST_LEFTS]):
                    block = batch.rows(top + np.arange(h)).columns(left + np.arange(w))
                    _, ids, sizes = np.unique(
                        block.group_ids, return_inverse=True, return_counts=True
                    )
                    if block.mask[:, 0].all() and sizes.min() >= _SMALLEST_GROUP * needs_groups:
                        yield self.tidy(replace(block, group_ids=ids))

    def plainer(self, batch: Rows, name: str, where: Bools) -> Iterator[Rows]:
        """With the plainest numbers in one array at ``where``."""
        array = batch.arrays[name]
        plain: dict[str, list[ArrayLike]] = {
            "mask": [1],
            "terminated": [0],
            "truncated": [0],
            "old_log_probs": [batch.arrays["log_probs"]],
            "ref_log_probs": [batch.arrays["log_probs"]],
        }
        for value in plain.get(name, [0, np.sign(array), array.round()]):
            changed = np.where(where, value, array)
            if np.array_equal(changed, array):
                return
            yield self.tidy(batch.having(**{name: changed}))

    def _batches(self, seed: int, shapes: list[tuple[int, int]]) -> Iterator[Rows]:
        rng = np.random.default_rng(seed)
        for prompts, width in shapes:
            rows = {"group": self.size, "steps": 1, "rollout": self.size + prompts - 2}.get(
                self.kind.name, prompts * self.size
            )
            width = {"group": 1, "steps": prompts * width}.get(self.kind.name, width)
            yield self.tidy(self._batch(rng, max(rows, 1), width))

    def _batch(self, rng: np.random.Generator, rows: int, width: int) -> Rows:
        def sometimes(chance: float) -> bool:
            return bool(rng.random() < chance)

        def eighths(most: int, shape: tuple[int, int] = (rows, width)) -> Floats:
            """Sums of these are exact in float32, so that equal rewards stay equal."""
            return rng.integers(-8 * most, 8 * most + 1, shape) / 8

        mask, flags = np.ones((rows, width), bool), np.zeros((2, rows, width), bool)
        if self.padded and sometimes(0.75):
            mask = np.arange(width) < rng.integers(1, width + 1, (rows, 1))
            if sometimes(0.4):
                mask[:, 1:] &= rng.random((rows, width - 1)) < 0.7
        if not self.kind.grouped:
            flags = rng.random((2, rows, width)) < rng.choice([0, 0.1, 0.2])
            if sometimes(0.8):  # or else the rollout stops in mid-episode
                flags[rng.integers(2), :, -1] = True

        last = mask & (mask.cumsum(1) == mask.sum(1, keepdims=True)) | flags.any(0)
        scale = rng.choice([1, 1, 1, 1, 2**-7, 256])
        rewards = [last * rng.integers(2, size=(rows, 1)), last * eighths(3), eighths(2)]
        log_probs = -rng.integers(1, 30, (rows, width)) / 10

        def near(drift: float) -> Floats:
            digits = 2 - int(np.floor(np.log10(drift)))
            return np.minimum(log_probs + rng.normal(0, drift, (rows, width)).round(digits), -0.01)

        stale = sees_staleness(self.takes) and sometimes(0.7)
        diverges = "ref_log_probs" in self.takes and sometimes(0.35)
        arrays = {
            "rewards": scale * rewards[rng.integers(3)],
            "mask": mask,
            "values": scale * eighths(2),
            "next_values": scale * eighths(2),
            "terminated": flags[0],
            "truncated": flags[1],
            "log_probs": log_probs,
            "old_log_probs": near(rng.choice(_DRIFTS)) if stale else log_probs,
            "ref_log_probs": near(0.5) if diverges else log_probs,
        }
        for name in ("old_log_probs", "ref_log_probs"):
            arrays[name] = np.where(mask, arrays[name], near(0.5))
        if "advantages" in self.shared:
            arrays["advantages"] = scale * eighths(2, (rows, 1)) * np.ones(width)
        return Rows(
            {name: array.astype(float) for name, array in arrays.items()},
            np.arange(rows) // self.size * self.kind.grouped,
            self.held.get("gamma", float(rng.choice([1, 0.9, 0.5]))),
            self.held.get("lam", float(rng.choice([0.75, 0.75, 1, 0]))),
        )


def _ends(batch: Rows) -> Bools:
    return batch.arrays["terminated"] + batch.arrays["truncated"] > 0

"""Faults in an importance ratio. A clip is biased on purpose, so the verdict would hide them."""

from collections.abc import Sequence

import numpy as np

from varsim.auditing.calling import Subject
from varsim.auditing.episodes import EpisodeTable, Rows
from varsim.auditing.probes import differ
from varsim.auditing.results import Finding
from varsim.common.arrays import Floats


def check_ratios(subject: Subject, tables: Sequence[EpisodeTable], size: int) -> Finding | None:
    """For a function that can form a ratio. ``tables`` starts with a fresh problem of one step."""
    found = _on_fresh(subject, tables[0].mixed(size)) if "advantages" in subject.takes else None
    return found or _unused(subject, [table.mixed(size) for table in tables if table.problem.stale])


def _unused(subject: Subject, stale: Sequence[Rows]) -> Finding | None:
    pairs = [(batch, batch.having(old_log_probs=batch.arrays["log_probs"])) for batch in stale]
    weights = [(subject(batch), subject(fresh)) for batch, fresh in pairs]
    if not pairs or not all(np.isfinite(a).all() and np.array_equal(a, b) for a, b in weights):
        return None
    message = "The policy that drew the samples has no effect, however stale they are."
    return subject.finding("ratio", message, *pairs[0])


def _on_fresh(subject: Subject, batch: Rows) -> Finding | None:
    """Every ratio is 1 there, which is inside any clip, whatever the log-probabilities are."""
    advantages = subject.kind.give("advantages", batch)

    def pull(batch: Rows) -> Floats:
        """What the advantages add to the weights, so that an entropy or KL term drops out."""
        return subject(batch) - subject(batch.having(advantages=0 * advantages))

    own = pull(batch)
    for word, where in (("positive", advantages > 0), ("negative", advantages < 0)):
        if not own[where].any():
            message = f"A fresh sample with a {word} advantage gets no gradient from it."
            return subject.finding("no gradient", message, batch)
    names = ("log_probs", "old_log_probs", "ref_log_probs")
    rarer = batch.having(**{name: batch.arrays[name] - 1 for name in names})
    if not differ(own, pull(rarer)):
        return None
    message = "Lowering old and new log-probabilities alike keeps the ratio, but not the gradient."
    return subject.finding("ratio", message, batch, rarer)

"""What the audit's tests share."""

import pytest

from varsim.auditing.calling import Subject
from varsim.auditing.enumeration import Nature, measure
from varsim.auditing.episodes import EpisodeTable
from varsim.auditing.kinds import KINDS
from varsim.auditing.libraries import Convention
from varsim.auditing.signatures import Signature
from varsim.auditing.watchdog import Watchdog


def on(problem, fn, kind, size, kl_coef=0.0, wrong_critic=False):
    """The function on one problem as it stands, with no second prompt to fill the batch."""
    convention = Convention("torch" if kind == "loss" else "numpy", tensor_ids=True)
    signature = fn if isinstance(fn, Signature) else Signature(fn, KINDS[kind])
    subject = Subject(signature, convention, Watchdog(20))
    table = EpisodeTable(problem, kl_coef, loss=kind == "loss")
    table = table.with_wrong_critic() if wrong_critic else table
    return measure(subject, table, size, Nature.ORDERED, 7000)


def named(items, name):
    return next(item for item in items if item.name == name)


def close(value):
    return pytest.approx(value, rel=5e-5, abs=1e-12)


def names(report):
    return [finding.name for finding in report.findings]

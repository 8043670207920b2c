"""The notes' claims: for each, a statement, its experiments, and the checks that judge it."""

from varsim.notes.framework.claim import Claim, Correction, Judgement, all_claims, claim
from varsim.notes.framework.evidence import (
    Check,
    Verdict,
    above,
    aside,
    below,
    differs,
    equal,
    identity,
    unbiased,
    worst,
)
from varsim.notes.framework.sections import SECTIONS
from varsim.notes.framework.setup import Setup
from varsim.notes.report.checking import Explanation, check

__all__ = [
    "SECTIONS",
    "Check",
    "Claim",
    "Correction",
    "Explanation",
    "Judgement",
    "Setup",
    "Verdict",
    "above",
    "all_claims",
    "aside",
    "below",
    "check",
    "claim",
    "differs",
    "equal",
    "identity",
    "unbiased",
    "worst",
]

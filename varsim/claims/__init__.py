"""The notes' claims: for each, a statement, its experiments, and the checks that judge it."""

from varsim.notes.framework.claim import Claim, Correction, Outcome, all_claims, claim
from varsim.notes.framework.evidence import (
    Check,
    Verdict,
    above,
    aside,
    below,
    differs,
    equal,
    identity,
    worst,
)
from varsim.notes.framework.sections import SECTIONS

__all__ = [
    "SECTIONS",
    "Check",
    "Claim",
    "Correction",
    "Outcome",
    "Verdict",
    "above",
    "all_claims",
    "aside",
    "below",
    "claim",
    "differs",
    "equal",
    "identity",
    "worst",
]

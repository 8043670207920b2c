"""The notes' claims: ``check`` judges one, and the rest is for writing one."""

from varsim.notes.framework.claim import Claim as Claim
from varsim.notes.framework.claim import Correction as Correction
from varsim.notes.framework.claim import Judgement as Judgement
from varsim.notes.framework.claim import all_claims as all_claims
from varsim.notes.framework.claim import claim as claim
from varsim.notes.framework.evidence import above as above
from varsim.notes.framework.evidence import aside as aside
from varsim.notes.framework.evidence import below as below
from varsim.notes.framework.evidence import differs as differs
from varsim.notes.framework.evidence import equal as equal
from varsim.notes.framework.evidence import identity as identity
from varsim.notes.framework.evidence import unbiased as unbiased
from varsim.notes.framework.sections import SECTIONS as SECTIONS
from varsim.notes.framework.setup import Setup as Setup
from varsim.notes.framework.verdict import Check as Check
from varsim.notes.framework.verdict import Verdict as Verdict
from varsim.notes.framework.verdict import worst as worst
from varsim.notes.report.checking import Explanation as Explanation
from varsim.notes.report.checking import check as check

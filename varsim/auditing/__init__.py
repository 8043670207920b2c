"""Is a user's advantage function or loss biased? List every batch, call it, and add up.

Whatever its kind, such a function puts a weight on each step's score. ``kinds`` and ``calling``
get those weights out of it; ``enumeration`` averages them over the problems of the ``battery``;
``verdict`` holds the averages against the truth; ``probes`` tries what must not matter.
"""

from varsim.auditing.auditor import audit
from varsim.auditing.report import Audit

__all__ = ["Audit", "audit"]

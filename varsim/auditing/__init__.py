"""Is a user's advantage function or loss biased? List every batch, call it, and add up.

Whatever its kind, such a function puts a weight on each step's score.

- ``signatures``, ``libraries``, ``kinds`` and ``calling`` get those weights out of it.
- ``enumeration`` averages them over the problems of the ``battery``, and ``verdict`` holds the
  averages against the truth. ``large_batches`` asks whether a bias lasts, and ``growth`` how large
  it is then.
- ``probes``, ``edge_cases``, ``critics`` and ``ratios`` look for faults that the verdict hides.
- ``comparing`` holds it against another function, or one of the ``references``.

Start at ``entry.audit`` and ``auditor.Auditor.run``. ``headline`` and ``report`` write the text.
"""

from varsim.auditing.entry import audit
from varsim.auditing.report import Audit

__all__ = ["Audit", "audit"]

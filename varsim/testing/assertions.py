"""The audit as an assertion, for users' own test suites."""

from collections.abc import Callable
from typing import Any

from varsim.auditing import Audit, audit


def assert_unbiased(
    fn: Callable[..., Any],
    kind: str,
    *,
    up_to_scale: bool = False,
    size: int = 4,
    kl_coef: float = 0.0,
) -> Audit:
    """Raise ``AssertionError``, with the whole report, unless ``vs.audit`` finds ``fn`` unbiased.

    With ``up_to_scale``, one positive constant times the gradient passes too. An inconclusive
    audit does not pass. The report is returned, so that a test can go on to its ``findings``.
    """
    __tracebackhide__ = True
    report = audit(fn, kind=kind, size=size, kl_coef=kl_coef)
    if not report.passed(up_to_scale=up_to_scale):
        raise AssertionError(str(report))
    return report

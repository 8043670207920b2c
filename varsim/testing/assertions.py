"""The audit as assertions, for users' own test suites."""

from collections.abc import Callable, Iterable
from typing import Any

from varsim.auditing import Audit, audit
from varsim.auditing.entry import TIMEOUT


def assert_unbiased(
    fn: Callable[..., Any],
    kind: str,
    *,
    up_to_scale: bool = False,
    ignore: str | Iterable[str] = (),
    size: int = 4,
    kl_coef: float = 0.0,
    objective: Callable[[float], float] | str | None = None,
    timeout: float = TIMEOUT,
) -> Audit:
    """Fail unless ``vs.audit`` finds that E[estimate] is the gradient, and has no finding.

    Parameters
    ----------
    fn : callable
        An advantage function or a loss.
    kind : {"group", "tokens", "steps", "rollout", "loss"}
        What it takes and returns; see ``vs.audit``.
    up_to_scale : bool, default False
        Let one positive constant times the gradient pass too.
    ignore : str or iterable of str
        The names of findings that are not to fail the test, such as "group of one".
    size, kl_coef, objective, timeout
        As in ``vs.audit``.

    Returns
    -------
    Audit
        The report, with the ignored findings too.

    Raises
    ------
    AssertionError
        With the whole report. An inconclusive audit does not pass.

    Examples
    --------
    >>> import varsim as vs
    >>> def rloo(rewards):
    ...     return rewards - (rewards.sum() - rewards) / (len(rewards) - 1)
    >>> vs.testing.assert_unbiased(rloo, kind="group", ignore=["group of one"]).verdict
    'unbiased'
    """
    __tracebackhide__ = True
    report = audit(fn, kind=kind, size=size, kl_coef=kl_coef, objective=objective, timeout=timeout)
    if not report.passed(up_to_scale=up_to_scale, ignore=ignore):
        raise AssertionError(str(report))
    return report


def assert_same(
    fn: Callable[..., Any],
    other: Callable[..., Any] | str,
    kind: str,
    *,
    size: int = 4,
    kl_coef: float = 0.0,
    timeout: float = TIMEOUT,
) -> Audit:
    """Fail unless two functions agree on random inputs. Losses are compared by their gradients.

    Parameters
    ----------
    fn : callable
        An advantage function or a loss.
    other : callable or str
        A function of the same kind, or a shipped reference such as "ppo".
    kind : {"group", "tokens", "steps", "rollout", "loss"}
        What they take and return; see ``vs.audit``.
    size, kl_coef, timeout
        As in ``vs.audit``.

    Returns
    -------
    Audit
        The report, whose verdict is "same".

    Raises
    ------
    AssertionError
        With the smallest input on which they differ.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.testing.assert_same(lambda r: r - r.mean(), "dr_grpo", kind="group").verdict
    'same'
    """
    __tracebackhide__ = True
    if other is None:
        raise TypeError("other must be a function or a reference's name, not None")
    report = audit(fn, kind=kind, size=size, kl_coef=kl_coef, against=other, timeout=timeout)
    if not report.passed():
        raise AssertionError(str(report))
    return report

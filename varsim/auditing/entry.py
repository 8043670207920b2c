"""``audit``: check the request, and hand it to the auditor or to the comparison."""

from collections.abc import Callable
from typing import Any

from varsim.auditing.auditor import Auditor, report_on
from varsim.auditing.calling import Failure, Subject, with_fitting_types
from varsim.auditing.comparing import compare_functions
from varsim.auditing.episodes import Rows
from varsim.auditing.kinds import KINDS
from varsim.auditing.objectives import objective_of
from varsim.auditing.references import Reference
from varsim.auditing.report import Audit
from varsim.auditing.results import Call
from varsim.auditing.signatures import Signature
from varsim.auditing.watchdog import Hang, Watchdog
from varsim.common import checks

MAX_SIZE = 64
TIMEOUT = 20.0


def audit(
    fn: Callable[..., Any],
    *,
    kind: str,
    size: int = 4,
    kl_coef: float = 0.0,
    against: Callable[..., Any] | str | None = None,
    objective: Callable[[float], float] | str | None = None,
    timeout: float = TIMEOUT,
) -> Audit:
    """Find what an advantage function or a loss estimates, or whether it equals another.

    The function is called on every batch that a battery of tiny problems can produce. The sum of
    P(batch) × estimate(batch) is its expected estimate, which is held against the true gradient.

    Parameters
    ----------
    fn : callable
        In NumPy, PyTorch or JAX. A parameter with a usual name, such as ``response_mask``,
        ``old_log_prob``, ``advantages`` or ``gae_lambda``, gets that argument. The other required
        ones get the rest of their kind's arguments in order.
    kind : {"group", "tokens", "steps", "rollout", "loss"}
        - "group": ``(rewards[G]) -> advantages[G]``.
        - "tokens": ``(token_rewards[B, L], mask[B, L], group_ids[B]) -> advantages[B, L]``.
        - "steps": ``(rewards[T], values[T], next_values[T], terminated[T], truncated[T], gamma)
          -> advantages[T]``, on episodes packed end to end.
        - "rollout": the same, shaped ``[T, N]`` for N environments side by side.
        - "loss": ``(log_probs[B, L], token_rewards, mask, group_ids) -> loss``. It may call
          ``backward`` itself.
    size : int, default 4
        The responses to one prompt, at most 64. For "steps" and "rollout", a batch's episodes.
    kl_coef : float, default 0
        The objective loses this times the KL to the reference policy.
    against : callable or str, optional
        Compare ``fn`` with this function of the same kind on random inputs, in place of judging
        its bias. The shipped references are "ppo", "dual_clip", "gspo", "cispo", "grpo", "dr_grpo",
        "rloo", "gae" and "vtrace", with any settings in brackets: ``"ppo(clip_high=0.28)"``.
    objective : str or callable, optional
        "pass@k" for 1 - (1 - p)^k, "log" for log p, or your own function of a prompt's pass rate
        p. It takes the place of the expected return, on the problems whose rewards are 0 or 1.
    timeout : float, default 20
        The seconds that one call may take. Past that, the verdict is "failed".

    Returns
    -------
    Audit
        With the ``verdict``, the ``findings`` and the evidence. Print it for the whole report.

    Examples
    --------
    >>> import varsim as vs
    >>> report = vs.audit(lambda rewards: rewards - rewards.mean(), kind="group")
    >>> report.verdict, round(report.scale, 6)
    ('rescaled', 0.75)
    >>> vs.audit(lambda rewards: rewards - rewards.mean(), kind="group", against="dr_grpo").verdict
    'same'
    """
    signature = Signature(fn, KINDS[checks.choice("kind", kind, KINDS)])
    size = checks.count("size", size, 1, MAX_SIZE)
    kl_coef = checks.number("kl_coef", kl_coef, 0, 1e6)
    watchdog = Watchdog(checks.number("timeout", timeout, 0.001))
    if against is not None and objective is not None:
        raise ValueError("give against or objective, not both: a comparison has no objective")
    target = None if objective is None else objective_of(objective)
    other: Signature | Reference | None = None
    if isinstance(against, str):
        other = Reference(against, signature, kl_coef)
    elif callable(against):
        other = Signature(against, signature.kind)
    elif against is not None:
        raise TypeError(f"against must be a function or a reference's name, not {against!r:.60}")

    def work() -> Audit:
        if other is not None:
            return compare_functions(signature, other, watchdog, size, kl_coef)
        return with_fitting_types(
            signature, watchdog, lambda s: Auditor(s, size, kl_coef, target).run(), size
        )

    def failed(subject: Subject, batch: Rows, what: str) -> Audit:
        who = (
            "it"
            if subject.signature is signature
            else f"the function compared with {signature.name}"
        )
        call = Call(subject.inputs(batch), None)
        summary = f"On the input below {who} {what}."
        return report_on(subject, size, kl_coef, "failed", summary, failure=call)

    try:
        return watchdog.run(work)
    except Failure as failure:
        return failed(failure.subject, failure.batch, str(failure))
    except Hang as hang:
        subject, batch = hang.call
        return failed(subject, batch, f"did not return within the timeout of {timeout:g} seconds")

"""``varsim audit``."""

import operator
import pkgutil
import runpy
import sys
from contextlib import redirect_stdout
from json import dumps
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from varsim import auditing
from varsim.auditing.entry import TIMEOUT
from varsim.cli import FAULT, INCONCLUSIVE
from varsim.cli.plot import check_plot, write_plot
from varsim.common import checks

_Flag = Annotated[bool, Parameter(negative="")]


def audit(
    function: str,
    /,
    *,
    kind: Literal["group", "tokens", "steps", "rollout", "loss"],
    size: int = 4,
    kl_coef: float = 0.0,
    against: str | None = None,
    objective: str | None = None,
    up_to_scale: _Flag = False,
    ignore: Annotated[tuple[str, ...], Parameter(negative="")] = (),
    timeout: float = TIMEOUT,
    plot: Path | None = None,
    json: _Flag = False,
) -> int | None:
    """Find out whether your own advantage function or loss is biased, or equals a reference.

    The exit status is 0 if it is unbiased with no findings, or the same as the reference; 1 if it
    is not; and 3 if samples left that open.

    Parameters
    ----------
    function
        FILE.py:NAME or package.module:NAME, in NumPy, PyTorch or JAX. The file is run.
    kind
        `group` takes (rewards); `tokens` (token_rewards, mask, group_ids); `steps` (rewards,
        values, next_values, terminated, truncated, gamma); `rollout` the same for environments side
        by side; `loss` (log_probs, token_rewards, mask, group_ids).
    size
        The responses to one prompt, or for `steps` and `rollout` the episodes in a batch.
    kl_coef
        The objective loses this times the KL to the reference policy.
    against
        Compare it with FILE.py:NAME, or with ppo, dual_clip, gspo, cispo, grpo, dr_grpo, rloo, gae
        or vtrace. Settings go in brackets, as in "ppo(clip_high=0.28)".
    objective
        Judge it against pass@K, log, or FILE.py:NAME for your own function of the pass rate.
    up_to_scale
        Exit with 0 for one positive constant times the gradient, too.
    ignore
        The name of a finding that is not to fail the audit. May be repeated.
    timeout
        The seconds that one call may take.
    plot
        Also draw a prompt's weight against its pass rate in this PNG, PDF or SVG file.
    json
        Print JSON in place of the report.
    """
    if plot is not None:
        if against is not None:
            raise ValueError(
                "--plot draws the weight of a prompt, which --against does not measure"
            )
        if kind in ("steps", "rollout"):
            raise ValueError(
                f"--plot draws the weight of a prompt, and kind {kind!r} has no prompts"
            )
        check_plot(plot)
    with redirect_stdout(sys.stderr):  # what the user's code prints is no part of the result
        fn = _load(function)
        other, target = (_load(x) if x and ":" in x else x for x in (against, objective))
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # on tensors this small, threads only wait for each other
        report = auditing.audit(
            fn,
            kind=kind,
            size=size,
            kl_coef=kl_coef,
            against=other,
            objective=target,
            timeout=timeout,
        )
    print(dumps(report.to_dict()) if json else report)

    if plot is not None and report.prompt_weights:
        from varsim.figures.prompt_weights import prompt_weights as figure

        write_plot(plot, figure, report)
    elif plot is not None:
        print(f"varsim: no plot, since the verdict is {report.verdict}", file=sys.stderr)
    if report.verdict == "inconclusive" and all(each.name in ignore for each in report.findings):
        return INCONCLUSIVE
    return None if report.passed(up_to_scale=up_to_scale, ignore=ignore) else FAULT


def _load(target: str) -> Any:
    place, _, name = target.rpartition(":")
    if not place or not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"{target!r:.80} names no function; write it as FILE.py:NAME")
    dotted = all(part.isidentifier() for part in place.split(".")) and not place.endswith(".py")
    if not (dotted or Path(place).is_file()):
        raise FileNotFoundError(f"there is no file '{place}'")
    sys.path.append(str(Path.cwd()))
    try:
        module = _run(Path(place)) if Path(place).is_file() else pkgutil.resolve_name(place)
    except (Exception, SystemExit) as error:
        raise ImportError(f"importing {place!r} raised {error!r:.300}") from error
    try:
        return operator.attrgetter(name)(module)
    except AttributeError:
        own = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        return checks.choice(f"function in {place!r}:", name, own)


def _run(path: Path) -> SimpleNamespace:
    """A file sees the modules beside it, and a file inside a package sees the package."""
    path = path.resolve()
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    sys.path[:] = [str(root), *sys.path, str(path.parent)]
    # Under a name of its own, a file called random.py or test.py displaces no other module.
    name = ".".join([*path.parent.relative_to(root).parts, "_audited"])
    return SimpleNamespace(**runpy.run_path(str(path), run_name=name))

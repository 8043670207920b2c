"""``varsim compare``."""

import inspect
import re
from json import dumps
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

from varsim import comparison
from varsim.cli import FAULT
from varsim.cli.plot import check_plot, write_plot
from varsim.policies import Softmax
from varsim.problems import CATALOGUE, MDP, labels

_Many = Annotated[list[str] | None, Parameter(alias="-e", consume_multiple=True, negative="")]


def compare(
    problem: str,
    /,
    *,
    horizon: Annotated[str | None, Parameter(alias="-T")] = None,
    gamma: float | None = None,
    start: str | None = None,
    policy: str = "uniform",
    estimators: _Many = None,
    budget: float = 64,
    snr: float = 1.0,
    sample: float | None = None,
    seed: int = 0,
    plot: Path | None = None,
    json: Annotated[bool, Parameter(negative="")] = False,
    encoding: str | None = None,
) -> int | None:
    """Each estimator's bias, variance, MSE and the batch size that it needs.

    Args:
        problem: A name from `varsim list`, a Gymnasium id such as FrozenLake-v1, or a CSV file.
        horizon: The most steps in an episode, or `none`. By default the problem's own, if any.
        gamma: The discount. By default the problem's own, or 1.
        start: The state that episodes start in, by name or number.
        policy: `uniform`, or a CSV or JSON file of probabilities or logits.
        estimators: Calls such as `"GAE(value, lam=0.5)"`, or any of the standard ones: reinforce,
            reinforce-mean, reinforce-optimal, reward-to-go, value-baseline, optimal-baseline,
            no-outer-discount, gae, td, rloo, dr-grpo, grpo.
        budget: The trajectories in the estimate whose MSE is shown.
        snr: The signal-to-noise ratio for which the batch size is shown.
        sample: Cross-check each estimator on this many sampled trajectories, such as 1e6.
        seed: The seed of whatever is sampled.
        plot: Also draw the comparison in this PNG, PDF or SVG file.
        json: Print JSON in place of the table.
        encoding: That of the files, where it is none of UTF-8, UTF-16, GBK and Windows-1252.
    """
    if plot is not None:
        check_plot(plot)
    changes: dict[str, Any] = {} if gamma is None else {"gamma": gamma}
    if horizon is not None:
        changes["horizon"] = _steps(horizon)
    mdp = _problem(problem, changes, start, encoding)
    uniform = Softmax(np.zeros(mdp.shape))
    acting = (
        uniform if policy == "uniform" else comparison.read_policy(policy, mdp, encoding=encoding)
    )
    chosen = [
        comparison.parse_estimator(text, {"uniform": uniform})
        for listed in estimators or ()
        for text in ([listed] if "(" in listed else listed.split(","))
    ]
    options: dict[str, Any] = {"budget": budget, "snr": snr, "sample": sample, "rng": seed}
    result = comparison.compare(mdp, acting, chosen or None, **options)

    print(dumps(result.to_dict()) if json else result)
    if plot is not None:
        from varsim.figures.side_by_side import comparison as figure

        write_plot(plot, figure, result)
    checked = (row.cross_check.agrees for row in result.estimators if row.cross_check)
    return FAULT if False in checked else None


def _steps(horizon: str) -> float | None:
    try:
        return None if horizon.lower() == "none" else float(horizon)
    except ValueError:
        raise ValueError(f"--horizon is {horizon!r:.60}, but it must be a number or none") from None


def _problem(name: str, changes: dict[str, Any], start: str | None, encoding: str | None) -> MDP:
    if entry := CATALOGUE.get(name.lower().replace("_", "-")):
        # Some problems are built around their horizon, so it goes to the maker if it can.
        own = inspect.signature(entry.make).parameters
        mdp = entry.make(**{key: value for key, value in changes.items() if key in own})
        return mdp.replace(**changes, start=mdp.start if start is None else _state(start, mdp))
    if Path(name).exists() or Path(name).suffix.lower() in (".csv", ".tsv", ".txt"):
        changes.setdefault("horizon", None)
        return MDP.from_csv(name, start=start, encoding=encoding, **changes)
    if re.search(r"-v\d+$|:|^[A-Z]\w*$", name):
        return MDP.from_gymnasium(name, start=None if start is None else _state(start), **changes)
    raise ValueError(
        f"{name!r:.60} is no file, no Gymnasium id such as FrozenLake-v1, and none of the problems "
        f"in `varsim list`.{labels.nearest(name, CATALOGUE)}"
    )


def _state(start: str, mdp: MDP | None = None) -> int:
    names = (mdp and mdp.state_names) or ()
    if start in names:
        return names.index(start)
    if not start.isdecimal():
        raise ValueError(
            f"--start is {start!r:.60}, which is no state.{labels.nearest(start, names)}"
        )
    return int(start)

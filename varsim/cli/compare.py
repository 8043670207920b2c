"""``varsim compare``."""

import inspect
import re
from json import dumps
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from varsim import comparison
from varsim.cli import FAULT, INCONCLUSIVE
from varsim.cli.plot import check_plot, write_plot
from varsim.comparison.policy_files import read_gaussian
from varsim.comparison.standard import default_policy
from varsim.lqg import LQG
from varsim.problems import CATALOGUE, MDP, labels

_Many = Annotated[list[str] | None, Parameter(consume_multiple=True, negative="")]
# With a version, with the module that registers it, or capitalised. C:\data is none of these.
_GYMNASIUM_ID = r"([\w.]+:)?([\w-]+/)?[\w.-]+-v\d+|\w[\w.]+:[\w/-]+|[A-Z]\w*"


def compare(
    problem: str,
    /,
    *,
    horizon: Annotated[str | None, Parameter(alias="-T")] = None,
    gamma: float | None = None,
    start: str | None = None,
    policy: str = "uniform",
    behavior: Annotated[str | None, Parameter(alias="--behaviour")] = None,
    estimators: Annotated[_Many, Parameter(alias="-e")] = None,
    budget: float = 64,
    snr: float = 1.0,
    sample: float | None = None,
    seed: int = 0,
    plot: Path | None = None,
    plot_problem: Path | None = None,
    json: Annotated[bool, Parameter(negative="")] = False,
    encoding: str | None = None,
    ignore: _Many = None,
) -> int | None:
    """Each estimator's bias, variance, MSE and the batch size that it needs.

    Args:
        problem: A name from `varsim list`, a Gymnasium id such as FrozenLake-v1, or a CSV file.
        horizon: The most steps in an episode, or `none`. By default the problem's own, if any.
        gamma: The discount. By default the problem's own, or 1.
        start: The state that episodes start in, by name or number.
        policy: `uniform`, or a CSV or JSON file of probabilities or logits. For a continuous
            problem, a JSON file with gain, offset and log_std; by default a standard normal action.
        behavior: Compare off-policy estimates of J, from the trajectories of this policy.
        estimators: Calls such as `"GAE(value, lam=0.5)"`, or any of the standard ones: reinforce,
            reinforce-mean, reinforce-optimal, reward-to-go, value-baseline, optimal-baseline,
            no-outer-discount, gae, td, rloo, dr-grpo, grpo, pathwise.
        budget: The trajectories in the estimate whose MSE is shown.
        snr: The signal-to-noise ratio for which the batch size is shown.
        sample: Cross-check each estimator on this many sampled trajectories, such as 1e6.
        seed: The seed of whatever is sampled.
        plot: Also draw the comparison in this PNG, PDF or SVG file.
        plot_problem: Also draw the problem and the policy in this file.
        json: Print JSON in place of the table.
        encoding: That of the files. By default, the best of UTF-8, UTF-16, GBK and Windows-1252.
        ignore: The titles of columns to leave out of the files.
    """
    for path in filter(None, (plot, plot_problem)):
        check_plot(path)
    reading: dict[str, Any] = {"encoding": encoding, "ignore": ignore or ()}
    changes: dict[str, Any] = {} if gamma is None else {"gamma": gamma}
    if horizon is not None:
        changes["horizon"] = _steps(horizon)
    mdp: Any = _problem(problem, changes, start, reading)
    if isinstance(mdp, LQG):
        for option, given in (
            ("start", start),
            ("behavior", behavior),
            ("plot-problem", plot_problem),
        ):
            if given is not None:
                raise ValueError(f"--{option} is for tabular problems, but {problem} is continuous")
    target = _policy(policy, mdp, reading)
    words = {"uniform": _policy("uniform", mdp, reading)}
    if behavior is not None:
        words["behavior"] = _policy(behavior, mdp, reading)
    chosen = [
        comparison.parse_estimator(text, words)
        for listed in estimators or ()
        for text in ([listed] if "(" in listed else listed.split(","))
    ]
    if plot_problem is not None:
        from varsim.notes.introduction import experiments, figures

        posed = experiments.problem(mdp=mdp, policy=target)  # refuses one too large to draw
    options: dict[str, Any] = {"budget": budget, "snr": snr, "sample": sample, "rng": seed}
    result = comparison.compare(
        mdp, target, chosen or None, behavior=words.get("behavior"), **options
    )

    print(dumps(result.to_dict()) if json else result)
    if plot is not None:
        from varsim.figures import side_by_side

        write_plot(plot, side_by_side.comparison, result)
    if plot_problem is not None:
        write_plot(plot_problem, figures.problem, posed)
    if any(row.cross_check and row.cross_check.agrees is False for row in result.estimators):
        return FAULT
    return INCONCLUSIVE if all(row.failure for row in result.estimators) else None


def _steps(horizon: str) -> float | None:
    try:
        return None if horizon.lower() == "none" else float(horizon)
    except ValueError:
        raise ValueError(f"--horizon is {horizon!r:.60}, but it must be a number or none") from None


def _problem(
    name: str, changes: dict[str, Any], start: str | None, reading: dict[str, Any]
) -> MDP | LQG:
    if entry := CATALOGUE.get(name.lower().replace("_", "-")):
        # Some problems are built around their horizon, so it goes to the maker if it can.
        own = inspect.signature(entry.make).parameters
        made = entry.make(**{key: value for key, value in changes.items() if key in own})
        if start is not None and isinstance(made, MDP):
            changes = changes | {"start": start}
        return made.replace(**changes)
    if Path(name).exists() or Path(name).suffix.lower() in (".csv", ".tsv", ".txt"):
        changes = {"horizon": None} | changes
        return MDP.from_csv(name, start=start, **reading, **changes)
    if re.fullmatch(_GYMNASIUM_ID, name):
        return MDP.from_gymnasium(name, start=start, **changes)
    raise ValueError(
        f"'{name:.200}' is no file, no Gymnasium id such as FrozenLake-v1, and none of the "
        f"problems in `varsim list`.{labels.nearest(name, CATALOGUE)}"
    )


def _policy(name: str, mdp: MDP | LQG, reading: dict[str, Any]) -> Any:
    if name == "uniform":
        return default_policy(mdp)
    if isinstance(mdp, LQG):
        return read_gaussian(name, mdp, reading["encoding"])
    return comparison.read_policy(name, mdp, **reading)

"""What a step costs with each estimator: against reward-to-go, and against vectorised NumPy.

    python scripts/benchmarks/estimators.py [WORKLOAD ...]      named as in sampler.py

The NumPy peer computes reward-to-go, which is less work than any estimator on stored paths.
"""

import sys
import warnings

import numpy as np
import peers
from sampler import problem, workload
from timing import Contender, race

import varsim as vs

ROUNDS = 5


def field(w):
    """Each contender's policy and estimator."""
    rng, policy = np.random.default_rng(0), vs.Softmax(w.theta)
    old = vs.Softmax(w.theta + 0.02 * rng.normal(size=w.theta.shape))
    shared = vs.Softmax(np.zeros(8), features=rng.normal(size=(*w.theta.shape, 8)))
    estimators = [
        *(vs.RewardToGo(w.baseline), vs.RewardToGo("value"), vs.Reinforce()),
        *(
            vs.Reinforce("optimal"),
            vs.GAE("value", 0.9),
            vs.QWeighted(),
            vs.ImportanceWeighted(old),
        ),
        *(vs.ImportanceWeighted(old, weights="per-decision"), vs.VTrace(old)),
        *(vs.RLOO(8), vs.GRPO(8), vs.GRPO(8, average="response", behavior=old), vs.BatchMean(8)),
        *(vs.NStep("value", 4), vs.PPO(old), vs.Normalised("length"), vs.FittedBaseline(8)),
        vs.ImportanceWeighted(old, weights="self-normalised", size=8),
        vs.ActionBaseline("value", corrected=True),
    ]
    return {repr(x): (policy, x) for x in estimators} | {"8 features": (shared, estimators[0])}


def main(names):
    warnings.simplefilter("ignore", vs.Unreliable)
    for w in map(workload, names):
        mdp, settings = problem(w), field(w)
        runs = {
            name: Contender(lambda n, seed, x=x, m=mdp: vs.simulate(m, *x, n=n, rng=seed))
            for name, x in settings.items()
        }
        lengths = {name: run.answer.steps / run.answer.n for name, run in runs.items()}
        if w.live is None:
            runs["NumPy"] = Contender(lambda n, seed, w=w: peers.run_numpy(w, n, seed))
        rates = {name: lengths.get(name, w.T) * x for name, x in race(runs, ROUNDS).items()}
        print(f"\n| {w.name} | Form | ns a step | Over reward-to-go | Speed over NumPy |")
        print("|---|---|--:|--:|--:|")
        for name, (policy, estimator) in settings.items():
            form, own = type(estimator.lower(mdp, policy)).__name__, rates[name]
            ratios = [1e9 / own, next(iter(rates.values())) / own, own / rates.get("NumPy", np.nan)]
            print(f"| {name} | {form} |", *(f"{x:.1f} |" for x in np.median(ratios, 1)))


if __name__ == "__main__":
    main(sys.argv[1:] or ["W3"])

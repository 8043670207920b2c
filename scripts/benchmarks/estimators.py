"""What a step costs with each estimator: against reward-to-go, and against vectorised NumPy.

    python scripts/benchmarks/estimators.py [WORKLOAD ...]      named as in sampler.py

Times are CPU seconds, summed over the threads. The NumPy peer computes reward-to-go, which is less
work than any estimator on stored paths.
"""

import sys
import time

import numpy as np
import peers
from sampler import problem, workload
from timing import Contender, race

import varsim as vs

ROUNDS, SECONDS = 5, 0.1


class CpuContender(Contender):
    def time(self, seed):
        began = time.process_time()
        self.answer = self.run(self.n, seed)
        return time.process_time() - began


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
        *(vs.DoublyRobust(old), vs.DoublyRobust(old, weights="marginal")),
        *(vs.RLOO(8), vs.DrGRPO(8), vs.GRPO(8), vs.BatchMean(8), vs.MovingAverage()),
        vs.GRPO(8, average="response", behavior=old),
        *(
            vs.NStep("value", 4),
            vs.PPO(old, clip=0.01),
            vs.Normalised("length"),
            vs.FittedBaseline(8),
        ),
        *(vs.FittedBaseline(8, 2), vs.Normalised("std", size=8), vs.Normalised("whiten", size=8)),
        vs.ImportanceWeighted(old, weights="self-normalised", size=8),
        vs.ActionBaseline("value", corrected=True),
    ]
    return {repr(x): (policy, x) for x in estimators} | {"8 features": (shared, estimators[0])}


def main(names):
    for w in map(workload, names):
        mdp, settings = problem(w), field(w)
        runs = {
            name: CpuContender(
                lambda n, seed, x=x, m=mdp: vs.simulate(m, *x, n=n, rng=seed, warn=False), SECONDS
            )
            for name, x in settings.items()
        }
        lengths = {name: run.answer.steps / run.answer.n for name, run in runs.items()}
        if w.live is None:
            runs["NumPy"] = CpuContender(lambda n, seed, w=w: peers.run_numpy(w, n, seed), SECONDS)
        rates = {name: lengths.get(name, w.T) * x for name, x in race(runs, ROUNDS).items()}
        print(f"\n| {w.name} | Form | ns a step | Over reward-to-go | Speed over NumPy |")
        print("|---|---|--:|--:|--:|")
        for name, (policy, estimator) in settings.items():
            form, own = type(estimator.lower(mdp, policy)).__name__, rates[name]
            ratios = [1e9 / own, next(iter(rates.values())) / own, own / rates.get("NumPy", np.nan)]
            print(f"| {name} | {form} |", *(f"{x:.1f} |" for x in np.median(ratios, 1)))


if __name__ == "__main__":
    main(sys.argv[1:] or ["W3", "16x4x100-2"])

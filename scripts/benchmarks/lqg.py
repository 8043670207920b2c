"""The LQG sampler against tuned NumPy, JAX and numba, as ratios from interleaved runs.

    python scripts/benchmarks/lqg.py            1 and 4 state dimensions
    python scripts/benchmarks/lqg.py 8x2x300    states x actions x steps of your choice
    python scripts/benchmarks/lqg.py --exact    the time that `exact` takes

Exits with 1 if anyone's answer disagrees with the exact one.
"""

import argparse
import sys
import time
from functools import partial

import numpy as np
from peers_lqg import PEERS, Workload
from timing import Contender, race

import varsim as vs

AGREEMENT = 6  # standard errors


def setting(w):
    a = w.arrays
    spreads = {"noise": a.noise, "start": a.start, "start_cov": a.start_cov}
    problem = vs.LQG(a.A, a.B, a.Q, a.R, horizon=w.T, gamma=w.gamma, **spreads)
    return problem, vs.Gaussian(a.gain, a.offset, a.log_std)


def disagreement(answer, exact, ours):
    """In standard errors, which for a peer's variance are ours at its own n."""
    means = np.abs(answer.mean - exact.mean) / np.sqrt(exact.variance / answer.n)
    error = ours.total_variance_se * np.sqrt(ours.n / answer.n)
    return max(means.max(), abs(answer.variance.sum() - exact.total_variance) / error)


def race_on(w, peers, rounds):
    request = *setting(w), vs.Pathwise() if w.pathwise else vs.RewardToGo(w.arrays.baseline)
    field = {"varsim": Contender(lambda n, seed: vs.simulate(*request, n=n, rng=seed, warn=False))}
    field |= {peer: Contender(partial(PEERS[peer], w)) for peer in peers}
    rates = {who: w.T * rate / 1e6 for who, rate in race(field, rounds).items()}
    exact, ours = vs.exact(*request), field["varsim"].answer
    gap = max(disagreement(each.answer, exact, ours) for each in field.values())
    ratio = min(np.median(rates["varsim"] / rates[peer]) for peer in peers)
    cells = " | ".join(f"{np.median(rate):,.0f}" for rate in rates.values())
    name = f"{w.n}x{w.m}x{w.T}, {type(request[2]).__name__}"
    print(f"| {name} | {cells} | {ratio:.1f} | {gap:.1f} |", flush=True)
    return gap


def time_exact():
    print("| 8 states, 2 actions | T = 1,000, seconds | T = 4,000 |\n|---|--:|--:|")
    for estimator in (vs.Reinforce(), vs.Reinforce("optimal"), vs.GAE("value", 0.9), vs.Pathwise()):
        seconds = []
        for T in (1000, 4000):
            began = time.process_time()
            vs.exact(*setting(Workload(8, 2, T, False)), estimator)
            seconds.append(time.process_time() - began)
        print(f"| {estimator} | {seconds[0]:.2f} | {seconds[1]:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="*", default=["1x1x100", "4x2x100"])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--exact", action="store_true")
    options = parser.parse_args()
    if options.exact:
        return time_exact()
    print(f"| Million steps a second | varsim | {' | '.join(options.peers)} | Ratio | Gap, SE |")
    print("|---|" + "--:|" * (len(options.peers) + 3))
    workloads = (
        Workload(*map(int, shape.split("x")), pathwise)
        for shape in options.shapes
        for pathwise in (False, True)
    )
    return int(max(race_on(w, options.peers, options.rounds) for w in workloads) > AGREEMENT)


if __name__ == "__main__":
    sys.exit(main())

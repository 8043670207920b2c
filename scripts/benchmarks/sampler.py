"""The sampler against tuned NumPy, JAX and numba, as ratios from interleaved runs.

    python scripts/benchmarks/sampler.py              the standard workloads
    python scripts/benchmarks/sampler.py --shapes     other shapes, from 1 to 1,000 states
    python scripts/benchmarks/sampler.py --fresh 8    so many shapes drawn at random
    python scripts/benchmarks/sampler.py 50x8x300     states x actions x steps of your choice
    python scripts/benchmarks/sampler.py 50x8x300-5   the same, with 5 of the states terminal

With --avx2, both sides are compiled for AVX2. On a busy machine, --cpu compares CPU time.
Exits with 1 if an answer disagrees with a peer's.
"""

import argparse
import sys
import time
import warnings

import numpy as np
import peers
from timing import Contender, compile_for_avx2, race

import varsim as vs

SHAPES = (
    *("1x50x1", "1x3x3", "1x7x20", "1x50x200", "1x2x10000", "5x3x1", "2x2x5", "8x20x30"),
    *("30x5x10000", "100x10x10", "300x3x1000", "1000x2x3", "1000x4x100", "1000x50x500"),
    *("16x4x100-2", "16x4x1000-1", "8x2x20-3", "256x4x128-16", "500x6x200-2"),
)
AGREEMENT = 6  # standard errors


def fresh_shapes(count):
    """Shapes that nothing was tuned to. Every other one has terminal states."""
    rng = np.random.default_rng()
    for i in range(count):
        S, A, T = np.exp(rng.uniform(np.log([1 + 3 * (i % 2), 2, 2]), np.log([1000, 20, 1000])))
        terminal = f"-{rng.integers(1, S // 4 + 1)}" if i % 2 else ""
        yield f"{int(S)}x{int(A)}x{int(T)}{terminal}"


def workload(name):
    if name in peers.WORKLOADS:
        return peers.make_workload(name)
    shape, _, terminal = name.partition("-")
    (S, A, T), rng = map(int, shape.split("x")), np.random.default_rng(1)
    P, live = np.zeros((S, A, S)), S - int(terminal) if terminal else None
    np.put_along_axis(P, rng.integers(S, size=(S, A, 4)), rng.exponential(size=(S, A, 4)), 2)
    R, theta = rng.normal(size=(S, A)), 0.5 * rng.normal(size=(S, A))
    P, start = P / P.sum(2, keepdims=True), (np.arange(S) < (live or S)) / (live or S)
    return peers.Workload(name, P, R, start, theta, R.mean(1), 0.5, T, 0.999, live=live)


def problem(w):
    terminal = np.arange(len(w.p0)) >= (w.live or len(w.p0))
    options = {"horizon": w.T, "gamma": w.gamma, "reward_std": w.sigma, "terminal": terminal}
    return vs.MDP(w.P, w.R, start=w.p0, **options)


def ours(w):
    """A function from n and a seed to the result, standard errors included."""
    mdp, policy = problem(w), vs.Softmax(w.theta)
    if w.behaviour is None:
        return lambda n, seed: vs.simulate(mdp, policy, vs.RewardToGo(w.baseline), n=n, rng=seed)
    policies = policy, vs.Softmax(w.behaviour)
    return lambda n, seed: vs.importance_weights(mdp, *policies, method="plain", n=n, rng=seed)


def disagreement(found, peer):
    """The gap between two answers in standard errors: of the total variance, and of the means."""
    widen = np.sqrt(1 + found.n / peer.n)  # a peer's error is ours at its smaller n
    if hasattr(found, "log_second_moment"):
        gap = found.log_second_moment - np.log(peer.second_moment[0])
        return abs(gap) / (found.log_second_moment_se * widen)
    total = abs(found.total_variance - peer.var.sum()) / found.total_variance_se
    means = np.linalg.norm(found.mean.ravel() - peer.mean) / np.linalg.norm(found.mean_se)
    return max(total, means) / widen


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", default=peers.WORKLOADS)
    parser.add_argument("--shapes", action="store_true")
    parser.add_argument("--peers", nargs="+", choices=peers.PEERS, default=list(peers.PEERS))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.3, help="of each timed run")
    parser.add_argument("--fresh", type=int, default=0)
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    if options.avx2:
        compile_for_avx2()
    timer = options.seconds, time.process_time if options.cpu else time.perf_counter
    warnings.simplefilter("ignore", vs.Unreliable)  # of the tiny runs that size the timed ones
    print("| Workload | varsim, M steps/s | Fastest peer | M steps/s | Ratio | Gap, SE |")
    print("|---|--:|---|--:|--:|--:|")
    worst = 0
    for name in [*fresh_shapes(options.fresh)] or (SHAPES if options.shapes else options.workloads):
        w = workload(name)
        field = {"varsim": Contender(ours(w), *timer)}
        able = [peer for peer in options.peers if w.live is None or "numba" in peer]
        for peer in able:
            field[peer] = Contender(
                lambda n, seed, run=peers.PEERS[peer], w=w: run(w, n, seed), *timer
            )
        rates, found = race(field, options.rounds), field["varsim"].answer
        length = w.T if w.live is None else found.steps / found.n
        rates = {who: length * rate / 1e6 for who, rate in rates.items()}
        best = max(able, key=lambda peer, rates=rates: np.median(rates[peer]))
        gap = max(disagreement(found, field[peer].answer) for peer in able)
        own, other, ratio = np.median(
            [rates["varsim"], rates[best], rates["varsim"] / rates[best]], 1
        )
        print(
            f"| {name} | {own:,.0f} | {best} | {other:,.0f} | {ratio:.1f} | {gap:.1f} |", flush=True
        )
        worst = max(worst, gap)
    return int(worst > AGREEMENT)


if __name__ == "__main__":
    sys.exit(main())

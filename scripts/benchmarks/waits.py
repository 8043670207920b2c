"""How long a user waits: each command in a fresh process, and each call in a warm one.

python scripts/benchmarks/waits.py                     (needs the gym and dask extras)
python scripts/benchmarks/waits.py --against FOLDER    the longest waits, in turn with a checkout
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from timing import Contender, race

import varsim as vs

ROOT = Path(__file__).parents[2]
FIRST_RESULT = """import numpy as np, varsim as vs
mdp = vs.problems.gridworld()
vs.simulate(mdp, vs.Softmax(np.zeros(mdp.shape)), vs.RewardToGo("value"), n=10**5)"""
COMMANDS = (
    *("--help", "list", "check optimal-baseline", "check --quick", "figure gae", "table weights"),
    *("compare FrozenLake-v1", "compare Taxi-v4", "compare docs/examples/commute.csv --horizon 50"),
    "audit tests/auditing/specimens.py:token_gae --kind tokens",
    "audit tests/auditing/losses.py:rloo --kind loss",
    *("explore", "reproduce --quick", "reproduce"),
)
LONGEST = {  # each with a run that compiles its kernels; `reproduce` comes last
    "compare Taxi-v4": "compare Taxi-v4",
    "figure learning": "figure learning --quick",
    "reproduce": "reproduce",  # a quick run needs no float32 kernel
}


def report(what, run, rounds=3, warm=True):
    seconds = timeit.repeat(run, number=1, repeat=rounds + warm)[warm:]
    print(f"| {what} | {np.median(seconds):.2g} |", flush=True)


def python(*arguments, root=ROOT, **environment):
    options = {"cwd": root, "env": os.environ | environment | {"PYTHONPATH": str(root)}}
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, **options)


def seconds_for(line, folder, **options):
    out = ["--out", folder] if line.startswith(("explore", "figure", "reproduce")) else []
    return timeit.timeit(partial(python, "-m", "varsim", *line.split(), *out, **options), number=1)


def against(other, folder, rounds):
    print("| Command | Seconds | In the other | Speed-up |\n|---|--:|--:|--:|")
    for line, warm_up in LONGEST.items():
        for root in ROOT, other:
            seconds_for(warm_up, folder, root=root)
        times = [[seconds_for(line, folder, root=x) for x in (ROOT, other)] for _ in range(rounds)]
        (own, theirs), ratio = np.median(times, 0), np.median([b / a for a, b in times])
        print(f"| `varsim {line}` | {own:.1f} | {theirs:.1f} | {ratio:.1f} |", flush=True)
    cold = seconds_for("reproduce", folder, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))
    print(f"\nWith a cold cache, `reproduce` takes {cold - own:.1f} s more.")


def commands(folder):
    def cold():
        python("-c", FIRST_RESULT, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))

    report("a first sampled result, compiling", cold, warm=False)
    report("a first sampled result, compiled", partial(python, "-c", FIRST_RESULT))
    for line in COMMANDS:
        run = partial(seconds_for, line, folder)
        report(f"`varsim {line}`", run, rounds=1 if line == "reproduce" else 3)


def uniform(mdp):
    return mdp, vs.Softmax(np.zeros(mdp.shape))


def calls(folder):
    grid, taxi = uniform(vs.problems.gridworld()), uniform(vs.MDP.from_gymnasium("Taxi-v4"))
    large = uniform(vs.problems.random_sparse(100_000, horizon=100))
    small, bandit = uniform(vs.problems.three_states()), uniform(vs.problems.bernoulli_bandit())
    tilted, file = vs.Softmax(np.eye(3, 2)), Path(folder, "large.csv")
    large[0].to_csv(file)
    for name, setting in {"3 states": small, "the gridworld": grid}.items():
        run = partial(vs.simulate, *setting, vs.RewardToGo(), n=1000)
        report(f"`simulate`, n = 1,000, {name}", run, rounds=101)
    for estimator in vs.RewardToGo("value"), vs.Reinforce("optimal"), vs.RLOO(8):
        report(f"`exact`, {estimator}, Taxi-v4", partial(vs.exact, *taxi, estimator))
    weights = partial(vs.importance_weights, small[0].replace(horizon=1000), tilted, small[1])
    for what, run in {
        "`exact`, the gridworld": partial(vs.exact, *grid, vs.RewardToGo("value")),
        "`exact`, GRPO(1024), 0/1 rewards": partial(vs.exact, *bandit, vs.GRPO(1024)),
        "`simulate`, 1e7 steps on 100,000 states": partial(
            vs.simulate, *large, vs.RewardToGo(), n=10**5
        ),
        "1e9 particles, 1,000 steps": partial(weights, method="particles", n=10**9),
        "`train`, 100 runs of 1,000 updates, 3 states": partial(vs.train, *small, vs.RewardToGo()),
        "`from_csv`, 1.2 million rows": partial(vs.MDP.from_csv, file, horizon=100),
    }.items():
        report(what, run)


def cluster():
    from distributed import Client

    simulate = partial(vs.simulate, *uniform(vs.problems.random_sparse()), vs.RewardToGo("value"))
    cores = len(os.sched_getaffinity(0))
    with Client(n_workers=cores, threads_per_worker=1, dashboard_address=None) as client:
        runs = [
            Contender(lambda n, seed, x=executor: simulate(n=n, rng=seed, executor=x), seconds=4)
            for executor in (None, client.get_executor())
        ]
        runs[1].n = runs[0].n
        threads, dask = race(dict(enumerate(runs)), rounds=7).values()
    print(f"\nDask takes {np.median(threads / dask):.2f} times as long as threads.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", type=Path)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.against:
            against(options.against.resolve(), scratch, options.rounds)
        else:
            print("| What | Seconds |\n|---|--:|")
            commands(scratch)
            calls(scratch)
            cluster()

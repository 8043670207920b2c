"""Interleaved timing, so that a noisy machine slows every contender alike."""

import os
import sys
import time

import numpy as np

AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt,+sse4.2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def compile_for_avx2():
    """Start the script again, with numba and JAX told to use nothing wider."""
    if not AVX2.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | AVX2)


class Contender:
    """Wraps ``run(n, seed)``, with n chosen so that a run takes about ``seconds``."""

    def __init__(self, run, seconds=0.3, clock=time.perf_counter):
        self.run, self.n, self.clock = run, 64, clock
        self.time(0)  # compiles
        while (elapsed := self.time(0)) < seconds / 2:
            self.n = int(self.n * min(seconds / elapsed, 30))

    def time(self, seed):
        began = self.clock()
        self.answer = self.run(self.n, seed)
        return self.clock() - began


def race(contenders, rounds):
    """Each contender's draws a second, in each round."""
    rates = [[c.n / c.time(seed + 1) for c in contenders.values()] for seed in range(rounds)]
    return dict(zip(contenders, np.transpose(rates), strict=True))

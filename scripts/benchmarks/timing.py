"""Interleaved timing, so that a noisy machine slows every contender alike."""

import time

import numpy as np


class Contender:
    """Wraps ``run(n, seed)``, with n chosen so that a run takes about ``seconds``."""

    def __init__(self, run, seconds=0.3):
        self.run, self.n = run, 64
        self.time(0)  # compiles
        while (elapsed := self.time(0)) < seconds / 2:
            self.n = int(self.n * min(seconds / elapsed, 30))

    def time(self, seed):
        began = time.perf_counter()
        self.answer = self.run(self.n, seed)
        return time.perf_counter() - began


def race(contenders, rounds):
    """Each contender's draws a second, in each round."""
    rates = [[c.n / c.time(seed + 1) for c in contenders.values()] for seed in range(rounds)]
    return dict(zip(contenders, np.transpose(rates), strict=True))

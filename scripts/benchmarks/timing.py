"""Interleaved timing, so that a noisy machine slows every contender alike."""

import time

import numpy as np

SECONDS = 0.3  # of one timed run


class Contender:
    """Wraps ``run(n, seed)``, with n chosen so that a run takes about SECONDS."""

    def __init__(self, run):
        self.run, self.n = run, 64
        self.seconds(0)  # compiles
        while (elapsed := self.seconds(0)) < SECONDS / 2:
            self.n = int(self.n * min(SECONDS / elapsed, 30))

    def seconds(self, seed):
        began = time.perf_counter()
        self.answer = self.run(self.n, seed)
        return time.perf_counter() - began


def race(contenders, rounds):
    """Each contender's draws a second, in each round."""
    rates = [[c.n / c.seconds(seed + 1) for c in contenders.values()] for seed in range(rounds)]
    return dict(zip(contenders, np.transpose(rates), strict=True))

"""CartPole's speed, as ratios from interleaved runs, and a check that the answers agree.

python scripts/benchmarks/cartpole.py        (needs gymnasium and torch)
"""

import sys
import time

import gymnasium
import numpy as np
import peer_cartpole
import timing
import torch
from torch import nn

import varsim as vs

ROUNDS = 7
EPISODES = 150  # of a timed training run, by when most have learned to balance
HIDDEN, GAMMA, STEP_SIZE, VALUE_STEP_SIZE = 32, 0.99, 0.02, 0.1


def peer_rollouts(seed):
    return peer_cartpole.run(100_000, seed)


def varsim_rollouts(seed):
    found = vs.learning.cartpole_gradients(
        peer_cartpole.WEIGHTS, n=2_000_000, algorithm="unbiased", gamma=1.0, rng=seed
    )
    return int(found.lengths.sum()), found.gradients[0]


def torch_training(seed):
    """The note's algorithm, as it is usually written."""
    torch.manual_seed(seed)
    env = gymnasium.make("CartPole-v1")
    env.reset(seed=seed)
    policy, value = (
        nn.Sequential(nn.Linear(4, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 1)) for _ in range(2)
    )
    adam = torch.optim.Adam(
        [
            {"params": policy.parameters(), "lr": STEP_SIZE},
            {"params": value.parameters(), "lr": VALUE_STEP_SIZE},
        ]
    )
    lengths = []
    for _ in range(EPISODES):
        (observation, _), done, states, actions = env.reset(), False, [], []
        while not done:
            states.append(torch.from_numpy(observation))
            with torch.no_grad():
                actions.append(torch.bernoulli(policy(states[-1]).sigmoid()))
            observation, _, terminated, truncated, _ = env.step(int(actions[-1]))
            done = terminated or truncated
        x, left = torch.stack(states), torch.arange(len(states), 0, -1)
        errors = (1 - GAMMA**left) / (1 - GAMMA) - value(x)[:, 0]
        log_p = torch.distributions.Bernoulli(logits=policy(x)[:, 0]).log_prob(torch.cat(actions))
        adam.zero_grad()
        ((errors**2).mean() - (log_p * errors.detach()).mean()).backward()
        adam.step()
        lengths.append(len(states))
    return sum(lengths), np.log(lengths).mean().reshape(1, 1)


def varsim_training(runs):
    def train(seed):
        lengths = vs.train_cartpole(
            runs=runs,
            episodes=EPISODES,
            hidden=HIDDEN,
            value_hidden=HIDDEN,
            gamma=GAMMA,
            step_size=STEP_SIZE,
            value_step_size=VALUE_STEP_SIZE,
            rng=seed,
            warn=False,
        ).lengths
        return int(lengths.sum()), np.log(lengths).mean(1, keepdims=True)

    return train


class Stepper:
    """A contender whose draw is one step.

    ``run(seed)`` returns the steps taken, and a row of answers for each independent sample.
    """

    n = 1

    def __init__(self, run):
        self.run, self.answers = run, []
        self.time(0)  # compiles

    def time(self, seed):
        began = time.perf_counter()
        steps, found = self.run(seed)
        elapsed = time.perf_counter() - began
        self.answers.append(found[:200_000].astype(float))
        return elapsed / steps


def compare(name, ours, theirs):
    contenders = {"ours": Stepper(ours), "theirs": Stepper(theirs)}
    rates = timing.race(contenders, ROUNDS)
    ratios = rates["ours"] / rates["theirs"]
    a, b = (np.concatenate(contender.answers) for contender in contenders.values())
    spread = np.concatenate([a, b]).std(0, ddof=1)
    gap = (abs(a.mean(0) - b.mean(0)) / (spread * np.sqrt(1 / len(a) + 1 / len(b)))).max()
    print(
        f"{name:<38} {np.median(rates['ours']) / 1e6:9.1f} "
        f"{np.median(rates['theirs']) / 1e6:8.3f} {np.median(ratios):7.1f}x "
        f"({ratios.min():.0f} to {ratios.max():.0f})  answers {gap:.1f} SE apart",
        flush=True,
    )
    return gap < 5


if __name__ == "__main__":
    torch.set_num_threads(1)  # faster than several, for networks this small
    print(f"{'million steps a second':<38} {'varsim':>9} {'other':>8}  median ratio")
    agreed = [
        compare("rollouts and gradient, against numba", varsim_rollouts, peer_rollouts),
        compare("1 training run, against PyTorch", varsim_training(1), torch_training),
        compare("128 training runs, against PyTorch", varsim_training(128), torch_training),
    ]
    sys.exit(0 if all(agreed) else "The answers disagree.")

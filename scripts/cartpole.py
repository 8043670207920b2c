"""CartPole with and without a value network: learning curves and gradient variance."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
PANEL = None  # or one alone, from 0 to 2
SEED = 0

RUNS = 128  # seeds for each of the four variants
EPISODES = 500
HIDDEN = 32  # ReLU units in the policy; 0 makes it linear
GAMMA = 0.99
SWEEP = 0  # after changing the above, try 32: it tunes the step sizes anew, on that many seeds
QUICK = False  # True measures the variance on fewer episodes

result = vs.experiments.cartpole(
    runs=RUNS, episodes=EPISODES, hidden=HIDDEN, gamma=GAMMA, sweep=SWEEP, rng=SEED, quick=QUICK
)
for variant, diverged in result.diverged.items():
    for run in diverged:
        print(f"{variant}: {run}")
ax = vs.figures.cartpole(result, lang=LANG, style=STYLE, title=TITLE, panel=PANEL)
vs.figures.save(ax, "cartpole.png")

"""Figure 2: variance against the horizon T, and against the batch size B."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
PANEL = None  # or one alone, from 0 to 1
SEED = 0

MDP = None  # the notes' problem, with these rewards; or vs.problems.three_states(), ...
REWARDS = {"reward_mean": 0.0, "reward_std": 1.0}  # a mean makes the growth cubic
HORIZONS = (1, 3, 10, 30, 100, 300, 1000)
BATCHES = (1, 3, 10, 30, 100)
BATCH_HORIZONS = (10, 100, 1000)  # a line for each in the right panel
QUICK = False  # True draws a sixteenth of the trajectories, while you try things out

growth = vs.experiments.horizon(mdp=MDP, horizons=HORIZONS, **REWARDS, rng=SEED, quick=QUICK)
batch = vs.experiments.batch(
    horizons=BATCH_HORIZONS, batches=BATCHES, **REWARDS, rng=SEED, quick=QUICK
)
ax = vs.figures.horizon(growth, batch, lang=LANG, style=STYLE, title=TITLE, panel=PANEL)
vs.figures.save(ax, "horizon.png")

"""What variance and bias do to training: a bandit, the short corridor, and a problem of yours."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
PANEL = None  # or one alone, from 0 to 2
SEED = 0

UPDATES = 1000
BANDITS = 2000
QUICK = False  # True makes fewer and shorter runs, while you try things out

# The right-hand panel. By default one logit chooses in two steps; its action pays 1, then -1.5.
MDP = None  # or vs.problems.chain(), ...
POLICY = None  # its own, or uniform on yours
ESTIMATORS = None  # with and without gamma^t; or {"plain": vs.Reinforce(), "TD": vs.TD(0.0)}
STEP_SIZE = 0.2

bandit = vs.experiments.gradient_bandit(runs=BANDITS, updates=UPDATES, rng=SEED, quick=QUICK)
corridor = vs.experiments.corridor(rng=SEED, quick=QUICK)
yours = {"mdp": MDP, "policy": POLICY, "estimators": ESTIMATORS, "step_size": STEP_SIZE}
biased = vs.experiments.biased_ascent(**yours, updates=UPDATES, rng=SEED, quick=QUICK)
ax = vs.figures.learning(bandit, corridor, biased, lang=LANG, style=STYLE, title=TITLE, panel=PANEL)
vs.figures.save(ax, "learning.png")

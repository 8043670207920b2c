"""Variance itself: single estimates of the gradient, without and with a baseline."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
PANEL = None  # or one alone, from 0 to 1
SEED = 0

MDP = None  # the three-state problem, which scripts/problem.py draws; or vs.problems.chain(), ...
POLICY = None  # its own, or uniform on yours; or vs.Softmax.from_probabilities([[0.9, 0.1]] * 3)
SETTING = {"horizon": 30, "gamma": 0.99, "reward_mean": 0.0}  # a mean widens only one cloud
BATCH = 1  # episodes in each estimate

result = vs.experiments.estimates(mdp=MDP, policy=POLICY, **SETTING, batch=BATCH, rng=SEED)
ax = vs.figures.estimates(result, lang=LANG, style=STYLE, title=TITLE, panel=PANEL)
vs.figures.save(ax, "estimates.png")

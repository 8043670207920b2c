"""A bad action in a good episode, weighted by the return, the reward-to-go and a baseline."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
PANEL = None  # or one alone, from 0 to 2
SEED = 0

MDP = None  # the three-state problem, which scripts/problem.py draws; or vs.problems.chain(), ...
POLICY = None  # its own, or uniform on yours; or vs.Softmax.from_probabilities([[0.9, 0.1]] * 3)
SETTING = {"horizon": 6, "gamma": 1.0, "reward_mean": 0.0}

result = vs.experiments.credit(mdp=MDP, policy=POLICY, **SETTING, rng=SEED)
ax = vs.figures.credit(result, lang=LANG, style=STYLE, title=TITLE, panel=PANEL)
vs.figures.save(ax, "credit.png")

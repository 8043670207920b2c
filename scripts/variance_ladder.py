"""Figure 1: variance as reward-to-go, a baseline and a critic are added."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
SEED = 0

MDP = None  # the three-state problem, which scripts/problem.py draws; or vs.problems.chain(), ...
POLICY = None  # its own, or uniform on yours; or vs.Softmax.from_probabilities([[0.9, 0.1]] * 3)
SETTING = {"horizon": 30, "gamma": 0.9, "stay": 0.95}  # at stay 0 and gamma 0.99, the step matters
ESTIMATORS = None  # the ladder; or {"plain": vs.Reinforce(), r"$\delta_t$": vs.TD("value")}

result = vs.experiments.variance_ladder(
    mdp=MDP, policy=POLICY, estimators=ESTIMATORS, **SETTING, rng=SEED
)
ax = vs.figures.variance_ladder(result, lang=LANG, style=STYLE, title=TITLE)
vs.figures.save(ax, "variance-ladder.png")

"""The variance by its source, as reward-to-go, a baseline and a critic are added."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0
QUICK = False

MDP = None  # three states; or vs.problems.gridworld(slip=0.3), vs.problems.chain(), ...
POLICY = None  # uniform on your own problem; or vs.Softmax.from_probabilities(...)

result = vs.experiments.variance_split(mdp=MDP, policy=POLICY, rng=SEED, quick=QUICK)
ax = vs.figures.variance_split(result, lang=LANG, style=STYLE)
vs.figures.save(ax, "variance-split.png")

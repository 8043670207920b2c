"""The error of TRPO's surrogate objective, against KL and along the step."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
PANEL = None  # or one alone, from 0 to 1
SEED = 0

MDP = None  # vs.problems.chain(3, horizon=6); or vs.problems.gridworld(), ...
POLICY = None  # uniform; or vs.Softmax.from_probabilities([[0.6, 0.4], [0.7, 0.3], [0.45, 0.55]])
STEP_SIZES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 2.0)  # along the gradient, in logits

result = vs.experiments.surrogate(mdp=MDP, policy=POLICY, step_sizes=STEP_SIZES, rng=SEED)
ax = vs.figures.surrogate(result, lang=LANG, style=STYLE, title=TITLE, panel=PANEL)
vs.figures.save(ax, "surrogate.png")

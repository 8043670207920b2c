"""The error of TRPO's surrogate objective, against KL and along the step."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0

MDP = vs.problems.chain(3, horizon=6)  # or vs.problems.gridworld(), ...
POLICY = None  # uniform; or vs.Softmax.from_probabilities([[0.6, 0.4], [0.7, 0.3], [0.45, 0.55]])
STEP_SIZES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 2.0)  # along the gradient, in logits

result = vs.experiments.surrogate(mdp=MDP, policy=POLICY, step_sizes=STEP_SIZES, rng=SEED)
ax = vs.figures.surrogate(result, lang=LANG, style=STYLE)
vs.figures.save(ax, "surrogate.png")

"""Figure 1′: bias as bootstrapping, a smaller gamma, clipping and approximation are added."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0

MDP = vs.problems.three_states(horizon=30, gamma=0.99)  # or vs.problems.gridworld(), ...
POLICY = None  # uniform; or vs.Softmax.from_probabilities([[0.6, 0.4], [0.7, 0.3], [0.45, 0.55]])
ESTIMATORS = None  # the notes' five; or {"plain": vs.Reinforce(), "TD": vs.TD(critic=0.0)}
SHORTCUTS = {"lam": 0.5, "critic_error": 0.4, "discount": 0.97, "lag": 1.0}  # of those five

result = vs.experiments.bias_ledger(
    mdp=MDP, policy=POLICY, estimators=ESTIMATORS, **SHORTCUTS, rng=SEED
)
ax = vs.figures.bias_ledger(result, lang=LANG, style=STYLE)
vs.figures.save(ax, "bias-ledger.png")

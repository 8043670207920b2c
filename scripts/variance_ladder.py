"""Figure 1: variance as reward-to-go, a baseline and a critic are added."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0

MDP = vs.problems.three_states(horizon=30, gamma=0.99)  # or vs.problems.gridworld(), ...
POLICY = None  # uniform; or vs.Softmax.from_probabilities([[0.6, 0.4], [0.7, 0.3], [0.45, 0.55]])
ESTIMATORS = {  # or None, for the five of `varsim figure variance-ladder`
    "REINFORCE": vs.Reinforce(),
    "reward-to-go": vs.RewardToGo(),
    "reward-to-go − V(s)": vs.RewardToGo(baseline="value"),
    "GAE, λ = 0.5": vs.GAE(critic="value", lam=0.5),
    "TD": vs.TD(critic="value"),
}

result = vs.experiments.variance_ladder(mdp=MDP, policy=POLICY, estimators=ESTIMATORS, rng=SEED)
ax = vs.figures.variance_ladder(result, lang=LANG, style=STYLE)
vs.figures.save(ax, "variance-ladder.png")

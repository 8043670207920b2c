"""The variance of REINFORCE against its baseline, with 0, the mean return and b* marked."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0

MDP = vs.MDP.bandit([2.0, 4.0, 7.0], reward_std=1.0)  # or vs.problems.chain(), with POLICY = None
POLICY = vs.Softmax.from_probabilities([[0.8, 0.15, 0.05]])  # or None, for the uniform policy
COMPONENT = 0  # of the gradient; each has a b* of its own

result = vs.experiments.optimal_baseline(mdp=MDP, policy=POLICY, component=COMPONENT, rng=SEED)
ax = vs.figures.optimal_baseline(result, lang=LANG, style=STYLE)
vs.figures.save(ax, "optimal-baseline.png")

"""The variance of REINFORCE against its baseline, with 0, the mean return and b* marked."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
SEED = 0

BANDIT = {"means": (2.0, 4.0, 7.0), "probabilities": (0.8, 0.15, 0.05), "reward_std": 1.0}
MDP = None  # that bandit; or vs.problems.chain(), ...
POLICY = None  # those probabilities, or uniform on your problem
COMPONENT = 0  # of the gradient; each has a b* of its own

result = vs.experiments.optimal_baseline(
    **BANDIT, mdp=MDP, policy=POLICY, component=COMPONENT, rng=SEED
)
ax = vs.figures.optimal_baseline(result, lang=LANG, style=STYLE, title=TITLE)
vs.figures.save(ax, "optimal-baseline.png")

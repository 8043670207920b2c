"""What variance and bias do to training: a bandit, the short corridor, and a problem of yours."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0

UPDATES = 400
BANDITS = 500  # Sutton and Barto's Figure 2.5 has 2,000, and 1,000 updates

# The right-hand panel. One logit chooses in both steps; its action pays 1, and then -1.5.
MDP = vs.problems.two_steps([1.0, 0.0], [-1.5, 0.0], gamma=0.5)
POLICY = vs.Softmax([0.0], features=[[[1.0], [0.0]], [[1.0], [0.0]]])  # or None: a uniform table
ESTIMATORS = {
    "unbiased": vs.RewardToGo(baseline="value"),
    "no outer discount": vs.RewardToGo(baseline="value", outer_discount=False),
}
STEP_SIZE = 0.5

bandit = vs.experiments.gradient_bandit(runs=BANDITS, updates=UPDATES, rng=SEED)
corridor = vs.experiments.corridor(corridor_runs=300, rng=SEED)
biased = vs.experiments.biased_ascent(
    mdp=MDP, policy=POLICY, estimators=ESTIMATORS, step_size=STEP_SIZE, updates=UPDATES, rng=SEED
)
ax = vs.figures.learning(bandit, corridor, biased, lang=LANG, style=STYLE)
vs.figures.save(ax, "learning.png")

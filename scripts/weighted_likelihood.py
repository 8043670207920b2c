"""Figure 4: one real update pushes probabilities up and down by the advantage."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0

MEANS = (-1.0, 0.2, 0.8, 2.0, 3.0)  # what each arm of the bandit pays
REWARD_STD = 0.5
BATCH = 500  # try 10: the update becomes noisy
STEP_SIZE = 1.0

result = vs.experiments.weighted_likelihood(
    means=MEANS, reward_std=REWARD_STD, batch=BATCH, step_size=STEP_SIZE, rng=SEED
)
ax = vs.figures.weighted_likelihood(result, lang=LANG, style=STYLE)
vs.figures.save(ax, "weighted-likelihood.png")

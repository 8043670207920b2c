"""Figure 4: one real update pushes probabilities up and down by the advantage."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
SEED = 0

MEANS = (-1.0, 0.2, 0.8, 2.0, 3.0)  # what each arm pays; (-4, -2, 0.3, 2, 3.7) holds a surprise
REWARD_STD = 0.5
BATCH = 500  # try 10: the update becomes noisy
STEP_SIZE = 1.0

result = vs.experiments.weighted_likelihood(
    means=MEANS, reward_std=REWARD_STD, batch=BATCH, step_size=STEP_SIZE, rng=SEED
)
ax = vs.figures.weighted_likelihood(result, lang=LANG, style=STYLE, title=TITLE)
vs.figures.save(ax, "weighted-likelihood.png")

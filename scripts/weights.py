"""Figure 3: the long tail of importance weights, and the collapse of the effective sample size."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0

MDP = vs.problems.pure_noise()  # one state and two actions; its horizon is replaced
TARGET = vs.Softmax.from_probabilities([[0.658, 0.342]])  # ratios 1 ± 0.316, so v = 0.1
BEHAVIOR = vs.Softmax.from_probabilities([[0.5, 0.5]])
HORIZONS = (10, 100, 1000)
BATCH = 10_000

result = vs.experiments.effective_samples(
    mdp=MDP, target=TARGET, behavior=BEHAVIOR, horizons=HORIZONS, batch=BATCH, rng=SEED
)
ax = vs.figures.weights(result, lang=LANG, style=STYLE)
vs.figures.save(ax, "weights.png")

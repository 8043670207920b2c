"""Figure 3: the long tail of importance weights, and the collapse of the effective sample size."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
PANEL = None  # or one alone, from 0 to 2
SEED = 0

V = 0.1  # the variance of each step's ratio: they are 1 ± 0.316
HORIZONS = (10, 100, 1000)
BATCH = 10_000

# Or give all three, in place of V. The problem's horizon is replaced.
MDP = None  # such as vs.problems.pure_noise()
TARGET = None  # such as vs.Softmax.from_probabilities([[0.7, 0.3]])
BEHAVIOR = None  # such as vs.Softmax.from_probabilities([[0.5, 0.5]])

result = vs.experiments.effective_samples(
    v=V, mdp=MDP, target=TARGET, behavior=BEHAVIOR, horizons=HORIZONS, batch=BATCH, rng=SEED
)
ax = vs.figures.weights(result, lang=LANG, style=STYLE, title=TITLE, panel=PANEL)
vs.figures.save(ax, "weights.png")

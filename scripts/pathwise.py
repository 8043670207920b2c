"""The score function against the pathwise gradient, over the action's noise and the horizon."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0
QUICK = False  # True draws a sixteenth of the trajectories

MDP = None  # the point mass; or vs.LQG(0.9, 1, 1, 0.1, noise=0.1, start=1), ...
POLICY = None  # or vs.Gaussian(gain, offset); its standard deviation is set below
BY_STD = {"stds": (0.001, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0), "horizon": 20}  # the left panel
BY_HORIZON = {"horizons": (3, 10, 30, 100, 300), "std": 0.3}  # the right panel

result = vs.experiments.pathwise(
    mdp=MDP, policy=POLICY, **BY_STD, **BY_HORIZON, rng=SEED, quick=QUICK
)
ax = vs.figures.pathwise(result, lang=LANG, style=STYLE)
vs.figures.save(ax, "pathwise.png")

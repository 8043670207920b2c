"""Four unbiased estimates of J from another policy's episodes: variance against the horizon."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0
QUICK = False

V = 0.1  # the variance of one step's ratio
HORIZONS = (1, 10, 20, 30, 60, 100)
REWARD_MEAN = 1.0  # at 0, the critic has nothing to remove
REWARD_STD = 1.0

MDP = None  # one state; or vs.problems.three_states(gamma=1), with both of the next two
TARGET = None  # such as vs.Softmax.from_probabilities([[0.3, 0.7]] * 3)
BEHAVIOR = None  # such as vs.Softmax.from_probabilities([[0.5, 0.5]] * 3)

result = vs.experiments.off_policy(
    v=V,
    horizons=HORIZONS,
    reward_mean=REWARD_MEAN,
    reward_std=REWARD_STD,
    mdp=MDP,
    target=TARGET,
    behavior=BEHAVIOR,
    rng=SEED,
    quick=QUICK,
)
ax = vs.figures.off_policy(result, lang=LANG, style=STYLE)
vs.figures.save(ax, "off-policy.png")

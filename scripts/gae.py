"""GAE's bias, variance and mean squared error against lambda."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
SEED = 0

MDP = None  # the three-state problem, which scripts/problem.py draws; or vs.problems.chain(), ...
POLICY = None  # its own, or uniform on yours; or vs.Softmax.from_probabilities([[0.9, 0.1]] * 3)
SETTING = {"horizon": 20, "gamma": 0.95}
CRITIC_ERROR = 0.3  # 0 is the exact V, and 1 tells no state from another
CRITIC = None  # or your own, with a value for each state, such as [10.0, 12.0, 14.0]
BATCH = 16  # a larger batch has less variance to save, and wants a larger lambda

result = vs.experiments.gae(
    mdp=MDP,
    policy=POLICY,
    **SETTING,
    critic=CRITIC,
    critic_error=CRITIC_ERROR,
    batch=BATCH,
    rng=SEED,
)
ax = vs.figures.gae(result, lang=LANG, style=STYLE, title=TITLE)
vs.figures.save(ax, "gae.png")

"""GAE's bias, variance and mean squared error against lambda."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0

MDP = vs.problems.three_states(horizon=20, gamma=0.95)  # or vs.problems.gridworld(), ...
POLICY = None  # uniform; or vs.Softmax.from_probabilities([[0.6, 0.4], [0.7, 0.3], [0.45, 0.55]])
CRITIC_ERROR = 0.3  # 0 is the exact V, and 1 tells no state from another
CRITIC = None  # or your own, with a value for each state, such as [10.0, 12.0, 14.0]
BATCH = 16  # a larger batch has less variance to save, and wants a larger lambda

result = vs.experiments.gae(
    mdp=MDP, policy=POLICY, critic=CRITIC, critic_error=CRITIC_ERROR, batch=BATCH, rng=SEED
)
ax = vs.figures.gae(result, lang=LANG, style=STYLE)
vs.figures.save(ax, "gae.png")

"""A problem with its rewards and a policy, as a graph or a grid."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none

MDP = None  # the three-state problem; or vs.problems.gridworld(), vs.MDP.from_csv(...), ...
POLICY = None  # its own, or uniform on yours; or vs.Softmax.from_probabilities([[0.9, 0.1]] * 3)
STAY = 0.0  # 0.95 gives the problem of Figure 1

result = vs.experiments.problem(mdp=MDP, policy=POLICY, stay=STAY)
ax = vs.figures.problem(result, lang=LANG, style=STYLE, title=TITLE)
vs.figures.save(ax, "problem.png")

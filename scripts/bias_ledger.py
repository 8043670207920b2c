"""Figure 1′: bias as bootstrapping, a smaller gamma, stale data and capping are added."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
PANEL = None  # or one alone, from 0 to 1
SEED = 0

MDP = None  # the three-state problem, which scripts/problem.py draws; or vs.problems.chain(), ...
POLICY = None  # its own, or uniform on yours; or vs.Softmax.from_probabilities([[0.9, 0.1]] * 3)
SETTING = {"horizon": 30, "gamma": 0.99}
ESTIMATORS = None  # the shortcuts; or {"plain": vs.Reinforce(), "TD": vs.TD(critic=0.0)}
SHORTCUTS = {"lam": 0.5, "critic_error": 0.4, "discount": 0.97, "lag": 1.0}

result = vs.experiments.bias_ledger(
    mdp=MDP, policy=POLICY, estimators=ESTIMATORS, **SETTING, **SHORTCUTS, rng=SEED
)
ax = vs.figures.bias_ledger(result, lang=LANG, style=STYLE, title=TITLE, panel=PANEL)
vs.figures.save(ax, "bias-ledger.png")

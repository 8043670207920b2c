"""The weight that a group estimator gives a prompt, against the prompt's pass rate."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
TITLE = None  # or your own, such as r"Variance against $\lambda$"; "" for none
SEED = 0

SIZES = (4, 16, 64)  # RLOO takes the first, and GRPO each
ESTIMATORS = None  # those; or {"Dr. GRPO": vs.DrGRPO(4), "GRPO": vs.GRPO(8, ddof=0)}
PASS_RATES = (0.05, 0.2, 0.5, 0.8, 0.95)  # where to sample

result = vs.experiments.groups(sizes=SIZES, estimators=ESTIMATORS, pass_rates=PASS_RATES, rng=SEED)
ax = vs.figures.groups(result, lang=LANG, style=STYLE, title=TITLE)
vs.figures.save(ax, "groups.png")

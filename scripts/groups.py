"""The weight that a group estimator gives a prompt, against the prompt's pass rate."""

import varsim as vs

LANG = "en"  # or "zh"
STYLE = "paper"  # or "slides"
SEED = 0

ESTIMATORS = {
    "RLOO (G = 4)": vs.RLOO(4),
    "GRPO (G = 4)": vs.GRPO(4),
    "GRPO (G = 16)": vs.GRPO(16),
    "GRPO (G = 64)": vs.GRPO(64),  # or vs.DrGRPO(4), vs.GRPO(8, ddof=0), ...
}
PASS_RATES = (0.05, 0.2, 0.5, 0.8, 0.95)  # where to sample

result = vs.experiments.groups(estimators=ESTIMATORS, pass_rates=PASS_RATES, rng=SEED)
ax = vs.figures.groups(result, lang=LANG, style=STYLE)
vs.figures.save(ax, "groups.png")

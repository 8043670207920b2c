"""Draw the results of experiments: ``vs.figures.horizon(result, ax=None, lang="en")``."""

from varsim.notes.bias.figures import bias_ledger as bias_ledger
from varsim.notes.cartpole.figures import cartpole as cartpole
from varsim.notes.continuous.figures import pathwise as pathwise
from varsim.notes.critics.figures import gae as gae
from varsim.notes.framework.exhibits import FIGURES as FIGURES
from varsim.notes.groups.figures import groups as groups
from varsim.notes.horizon.figures import horizon as horizon
from varsim.notes.importance.figures import weights as weights
from varsim.notes.introduction.figures import credit as credit
from varsim.notes.introduction.figures import estimates as estimates
from varsim.notes.introduction.figures import problem as problem
from varsim.notes.learning.figures import learning as learning
from varsim.notes.likelihood.figures import weighted_likelihood as weighted_likelihood
from varsim.notes.off_policy.figures import off_policy as off_policy
from varsim.notes.optimal_baseline.figures import optimal_baseline as optimal_baseline
from varsim.notes.remedies.figures import variance_ladder as variance_ladder
from varsim.notes.trust_regions.figures import surrogate as surrogate
from varsim.notes.variance_split.figures import variance_split as variance_split
from varsim.plotting.definition import save as save
from varsim.plotting.style import theme as theme

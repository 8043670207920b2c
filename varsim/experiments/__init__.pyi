from .budget import Budget as Budget
from .budget import Measurement as Measurement
from .estimate import Estimate as Estimate
from .lab import Experiment as Experiment
from .lab import Lab as Lab
from .unbiasedness import reinforce_mean as reinforce_mean
from .variance_remedies import variance_ladder as variance_ladder
from .variance_remedies import variance_sources as variance_sources

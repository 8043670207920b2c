"""Experiments: functions that measure, and know nothing of verdicts or drawing.

Each takes keyword parameters with defaults, and returns a frozen result.
"""

from varsim.notes.baselines.experiments import action_baselines as action_baselines
from varsim.notes.baselines.experiments import divisors as divisors
from varsim.notes.baselines.experiments import reward_offset as reward_offset
from varsim.notes.baselines.experiments import state_baselines as state_baselines
from varsim.notes.bias.experiments import bias_ledger as bias_ledger
from varsim.notes.bias.experiments import bias_sources as bias_sources
from varsim.notes.bias.experiments import methods as methods
from varsim.notes.cartpole.experiments import cartpole as cartpole
from varsim.notes.cartpole.experiments import cartpole_mean as cartpole_mean
from varsim.notes.cartpole.experiments import cartpole_updates as cartpole_updates
from varsim.notes.critics.experiments import compatible_critic as compatible_critic
from varsim.notes.critics.experiments import critics as critics
from varsim.notes.critics.experiments import estimands as estimands
from varsim.notes.critics.experiments import gae as gae
from varsim.notes.discounting.experiments import myopia as myopia
from varsim.notes.discounting.experiments import outer_discount as outer_discount
from varsim.notes.framework.budget import Budget as Budget
from varsim.notes.framework.budget import Measurement as Measurement
from varsim.notes.framework.lab import Lab as Lab
from varsim.notes.framework.parameters import Experiment as Experiment
from varsim.notes.framework.parameters import Horizon as Horizon
from varsim.notes.framework.parameters import Within as Within
from varsim.notes.framework.parameters import experiment as experiment
from varsim.notes.framework.setting import standard_setting as standard_setting
from varsim.notes.groups.experiments import batch_coupling as batch_coupling
from varsim.notes.groups.experiments import groups as groups
from varsim.notes.groups.experiments import rival_prompts as rival_prompts
from varsim.notes.horizon.experiments import batch as batch
from varsim.notes.horizon.experiments import horizon as horizon
from varsim.notes.importance.experiments import effective_samples as effective_samples
from varsim.notes.importance.experiments import off_policy_means as off_policy_means
from varsim.notes.importance.experiments import uneven_ratios as uneven_ratios
from varsim.notes.importance.experiments import weights as weights
from varsim.notes.learning.experiments import biased_ascent as biased_ascent
from varsim.notes.learning.experiments import corridor as corridor
from varsim.notes.learning.experiments import gradient_bandit as gradient_bandit
from varsim.notes.likelihood.experiments import imitation as imitation
from varsim.notes.likelihood.experiments import weighted_likelihood as weighted_likelihood
from varsim.notes.optimal_baseline.experiments import optimal_baseline as optimal_baseline
from varsim.notes.optimal_baseline.experiments import value_baseline as value_baseline
from varsim.notes.remedies.experiments import variance_ladder as variance_ladder
from varsim.notes.remedies.experiments import variance_sources as variance_sources
from varsim.notes.trust_regions.experiments import clip_escape as clip_escape
from varsim.notes.trust_regions.experiments import clipping as clipping
from varsim.notes.trust_regions.experiments import surrogate as surrogate
from varsim.notes.unbiasedness.experiments import causality as causality
from varsim.notes.unbiasedness.experiments import reinforce_mean as reinforce_mean
from varsim.notes.unbiasedness.experiments import score_mean as score_mean
from varsim.notes.unbiasedness.experiments import score_times_reward as score_times_reward
from varsim.notes.unbiasedness.experiments import two_worlds as two_worlds
from varsim.statistics.estimate import Estimate as Estimate

"""Estimators: frozen descriptions, each of which lowers itself to one of two forms."""

from varsim.dynamics.truth import on_policy
from varsim.estimators.action_baseline import ActionBaseline
from varsim.estimators.approximation import aggregated_critic, exact_critic, noisy_critic
from varsim.estimators.batch_baselines import BatchMean, FittedBaseline, MovingAverage
from varsim.estimators.compatible import (
    CompatibleCritic,
    compatible_weights,
    fisher,
    natural_gradient,
)
from varsim.estimators.critics import GAE, TD, NStep, QWeighted
from varsim.estimators.doubly_robust import DoublyRobust
from varsim.estimators.forms import Estimator, PathRule, Recursion, draw_cost
from varsim.estimators.from_paths import FromPaths
from varsim.estimators.groups import GRPO, RLOO, DrGRPO
from varsim.estimators.normalised import Normalised
from varsim.estimators.off_policy import PPO, BehaviorCloning, ImportanceWeighted, VTrace
from varsim.estimators.paths import Paths
from varsim.estimators.reinforce import Reinforce, RewardToGo
from varsim.estimators.trust_region import surrogate

__all__ = [
    "GAE",
    "GRPO",
    "PPO",
    "RLOO",
    "TD",
    "ActionBaseline",
    "BatchMean",
    "BehaviorCloning",
    "CompatibleCritic",
    "DoublyRobust",
    "DrGRPO",
    "Estimator",
    "FittedBaseline",
    "FromPaths",
    "ImportanceWeighted",
    "MovingAverage",
    "NStep",
    "Normalised",
    "PathRule",
    "Paths",
    "QWeighted",
    "Recursion",
    "Reinforce",
    "RewardToGo",
    "VTrace",
    "aggregated_critic",
    "compatible_weights",
    "draw_cost",
    "exact_critic",
    "fisher",
    "natural_gradient",
    "noisy_critic",
    "on_policy",
    "surrogate",
]

"""Training runs: what an estimator's bias and variance do to learning."""

from varsim.learning.average import AverageSoFar
from varsim.learning.cartpole import CartPoleTraining, train_cartpole
from varsim.learning.frozen import cartpole_episodes, cartpole_gradients, cartpole_variance
from varsim.learning.runs import Divergence, DivergenceWarning
from varsim.learning.sweep import sweep_cartpole
from varsim.learning.tabular import Training, train

__all__ = [
    "AverageSoFar",
    "CartPoleTraining",
    "Divergence",
    "DivergenceWarning",
    "Training",
    "cartpole_episodes",
    "cartpole_gradients",
    "cartpole_variance",
    "sweep_cartpole",
    "train",
    "train_cartpole",
]

"""Training runs: what an estimator's bias and variance do to learning."""

from varsim.learning.cartpole import CartPoleTraining, train_cartpole
from varsim.learning.frozen import cartpole_gradients, cartpole_variance
from varsim.learning.runs import Divergence, DivergenceWarning
from varsim.learning.sweep import sweep_cartpole

__all__ = [
    "CartPoleTraining",
    "Divergence",
    "DivergenceWarning",
    "cartpole_gradients",
    "cartpole_variance",
    "sweep_cartpole",
    "train_cartpole",
]

"""The exact moments of the pathwise estimator.

For one parameter, the tangent u = ds/dtheta follows a linear system, as the state does. So the
estimate is a quadratic return of the state (1, s, u), and its mean and variance given that state
are quadratics, which a sweep back finds as it finds a value.
"""

import numpy as np

from varsim.common.arrays import Floats
from varsim.dynamics.closed_loop import ClosedLoop, average, covariance, substitute, symmetric


def moments(loop: ClosedLoop) -> tuple[Floats, Floats]:
    problem, (directions, amounts), p = loop.problem, loop.inputs, loop.parameters
    n, gamma, known = problem.shape[0], problem.gamma, loop.known + problem.shape[0]
    # Rows over (1, s, u, eps, w), for each parameter.
    rows = np.eye(loop.size + n)
    tangent, z = rows[loop.known : known], np.delete(rows, slice(loop.known, known), 0)
    moved = loop.policy.gain @ tangent + directions[:, :, None] * (amounts @ z)[:, None]  # da
    step = np.hstack([np.tile(loop.step @ z, (p, 1, 1)), problem.A @ tangent + problem.B @ moved])
    slope = -2 * symmetric(
        (loop.state @ z).T @ symmetric(problem.Q) @ tangent
        + (loop.action @ z).T @ symmetric(problem.R) @ moved
    )

    mean, variance = np.zeros((2, p, known, known))
    for _ in range(problem.horizon):
        to_go = slope + gamma * substitute(mean, step)
        mean = average(to_go, known)
        variance = gamma**2 * average(substitute(variance, step), known)
        variance += covariance(to_go, to_go, known)

    start = slice(loop.known)  # the first state does not depend on the parameters
    mean, variance = (substitute(M[:, start, start], loop.start) for M in (mean, variance))
    return average(mean, 1).ravel(), (average(variance, 1) + covariance(mean, mean, 1)).ravel()

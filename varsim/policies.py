"""Softmax policies, and their scores psi(s, a): the gradient of log pi(a | s)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from varsim.common import checks
from varsim.common.arrays import Bools, Floats, frozen, others


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Softmax:
    """A softmax over each state's available actions.

    ``Softmax(logits)`` has ``[S, A]`` parameters, and a logit of -inf is an action never taken.
    ``Softmax(weights, features=phi)`` has ``[D]``, and its logits are ``phi[S, A, D] @ weights``.
    """

    parameters: Floats
    features: Floats | None

    def __init__(self, logits: ArrayLike, features: ArrayLike | None = None) -> None:
        phi = None
        if features is None:
            theta = checks.floats("logits", logits)
            if theta.ndim != 2 or theta.size == 0:
                raise ValueError(f"logits has shape {theta.shape}, but it must be [S, A]")
            checks.require(theta < np.inf, "logits", theta, "it must be finite or -inf")
        else:
            theta, phi = checks.finite("weights", logits), checks.finite("features", features)
            if phi.ndim != 3 or phi.size == 0:
                raise ValueError(f"features has shape {phi.shape}, but it must be [S, A, D]")
            checks.shaped("weights", theta, {"[D]": phi.shape[2:]})
            with np.errstate(over="ignore", invalid="ignore"):
                checks.finite("(features @ weights)", phi @ theta)
        vars(self).update(parameters=theta, features=phi)

    @classmethod
    def from_probabilities(cls, p: ArrayLike) -> Self:
        """The policy whose logits are the logs of ``p[S, A]``; a zero is an action never taken."""
        if (shape := checks.floats("p", p).shape) and len(shape) == 2:
            with np.errstate(divide="ignore"):
                return cls(np.log(checks.distribution("p", p)))
        raise ValueError(f"p has shape {shape}, but it must be [S, A]")

    @property
    def logits(self) -> Floats:
        return self.parameters if self.features is None else self.features @ self.parameters

    def probabilities(self, available: Bools | None = None, name: str = "policy") -> Floats:
        """``[S, A]``, given a problem's ``available``. A terminal state idles on action 0."""
        logits = self.logits
        if available is not None:
            if logits.shape != available.shape:
                raise ValueError(
                    f"{name} is for (states, actions) = {logits.shape}, "
                    f"but the problem has {available.shape}"
                )
            logits = np.where(available, logits, -np.inf)
            logits[~available.any(1), 0] = 0
        top = logits.max(1, keepdims=True)
        if (idle := top == -np.inf).any():
            raise ValueError(f"{name} gives every available action of state {idle.argmax()} "
                             "probability 0")  # fmt: skip
        with np.errstate(over="ignore"):
            weights = np.exp(logits - top)
        return frozen(weights / weights.sum(1, keepdims=True))

    def scores(self, available: Bools | None = None) -> "Scores":
        return Scores(self.probabilities(available), self.features)

    def __repr__(self) -> str:
        (S, A), D = self.logits.shape, self.parameters.size
        return f"Softmax({S=}, {A=})" if self.features is None else f"Softmax({S=}, {A=}, {D=})"


@dataclass(frozen=True, eq=False)
class Scores:
    """The linear map from a weight on each (state, action) to the weighted sum of their scores.

    A tabular score is 1 - pi at its own logit, -pi at its state's others and 0 elsewhere, so the
    table of all of them is never built.
    """

    pi: Floats  # [S, A]
    features: Floats | None  # [S, A, D]

    @property
    def shape(self) -> tuple[int, ...]:
        """The parameters' shape."""
        return self.pi.shape if self.features is None else self.features.shape[2:]

    @property
    def size(self) -> int:
        return self.pi.size if self.features is None else self.features.shape[2]

    @cached_property
    def complement(self) -> Floats:
        """1 - pi, accurate also where pi is nearly 1."""
        return others(self.pi)

    @cached_property
    def table(self) -> Floats:
        """``[S * A, D]``: every score of a policy with features."""
        assert self.features is not None
        likeliest = self.features[np.arange(len(self.pi)), self.pi.argmax(1)]
        relative = self.features - likeliest[:, None]  # so that its own small score stays exact
        centred = relative - np.einsum("sa,sad->sd", self.pi, relative)[:, None]
        return centred.reshape(self.pi.size, -1)

    def block(self, start: int, stop: int) -> tuple[slice, Floats]:
        """Some of the flattened components: the pairs where they are not 0, and their values."""
        if self.features is not None:
            return slice(0, self.pi.size), self.table[:, start:stop]
        component, A = np.arange(start, min(stop, self.size)), self.pi.shape[1]
        first, last, column = start // A, component[-1] // A, np.arange(len(component))
        block = np.zeros((last + 1 - first, A, len(component)))
        block[component // A - first, :, column] = -self.pi.ravel()[component, None]
        block[component // A - first, component % A, column] = self.complement.ravel()[component]
        return slice(first * A, (last + 1) * A), block.reshape(-1, len(component))

    def sum(self, weights: Floats) -> Floats:
        """The sum of ``weights[..., s, a] * psi(s, a)``, shaped ``[..., *parameters]``."""
        if self.features is not None:
            return weights.reshape(*weights.shape[:-2], self.pi.size) @ self.table
        return weights * self.complement - others(weights) * self.pi

    def sum_squares(self, weights: Floats) -> Floats:
        """The sum of ``weights[..., s, a] * psi(s, a)**2``, component by component."""
        if self.features is not None:
            return weights.reshape(*weights.shape[:-2], self.pi.size) @ self.table**2
        return weights * self.complement**2 + others(weights) * self.pi**2

    def sum_magnitudes(self, weights: Floats) -> Floats:
        """The sum of ``weights[s, a] * abs(psi(s, a))``, component by component."""
        if self.features is not None:
            return weights.ravel() @ abs(self.table)
        return weights * self.complement + others(weights) * self.pi

    @cached_property
    def squared_norms(self) -> Floats:
        """``[S, A]``: the squared length of each score."""
        if self.features is not None:
            return (self.table**2).sum(1).reshape(self.pi.shape)
        return self.complement**2 + others(self.pi**2)

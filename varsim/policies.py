"""Softmax policies, and their scores psi(s, a): the gradient of log pi(a | s)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from varsim.common import checks
from varsim.common.arrays import Bools, Floats, Ints, frozen, others
from varsim.common.grids import html_table
from varsim.common.typeset import plain_number

_SHOWN_STATES, _SHOWN_ACTIONS = 20, 10


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Softmax:
    """A policy that is a softmax over each state's available actions.

    pi(a | s) is proportional to exp(logit(s, a)). Its score psi(s, a) is the gradient of
    log pi(a | s) with respect to the parameters.

    Parameters
    ----------
    logits : array_like
        ``[S, A]``, which are also the parameters; -inf is an action never taken. With
        ``features``, the ``[D]`` weights instead.
    features : array_like, optional
        ``[S, A, D]``. The logits are then ``features @ weights``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.Softmax([[0.0, 0.0], [1.0, -1.0]]).probabilities().round(2).tolist()
    [[0.5, 0.5], [0.88, 0.12]]
    >>> vs.Softmax([2.0], features=[[[1.0], [0.0]]]).logits
    array([[2., 0.]])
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
        """The policy whose logits are the logs of some probabilities.

        Parameters
        ----------
        p : array_like
            ``[S, A]``, with rows that sum to 1. A zero is an action never taken.

        Returns
        -------
        Softmax

        Examples
        --------
        >>> import varsim as vs
        >>> vs.Softmax.from_probabilities([[1.0, 0.0]]).logits
        array([[  0., -inf]])
        """
        if (shape := checks.floats("p", p).shape) and len(shape) == 2:
            with np.errstate(divide="ignore"):
                return cls(np.log(checks.distribution("p", p)))
        raise ValueError(f"p has shape {shape}, but it must be [S, A]")

    @property
    def logits(self) -> Floats:
        """``[S, A]``."""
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
        """The scores psi(s, a), given a problem's ``available``."""
        return Scores(self.probabilities(available), self.features)

    def _repr_html_(self) -> str:
        """The probabilities and logits, of the first states and actions if there are many."""
        logits, (S, A) = self.logits[:_SHOWN_STATES], self.logits.shape
        idle = np.isneginf(logits).all(1, keepdims=True)  # as a terminal state may be
        pi = Softmax(np.where(idle, 0, logits)).probabilities() * ~idle
        rows = [
            [str(s), *(f"{plain_number(p, 3)} ({plain_number(x, 3)})" for p, x in cells)]
            for s, cells in enumerate(np.dstack([pi, logits])[:, :_SHOWN_ACTIONS])
        ]
        actions = [f"action {a}" for a in range(min(A, _SHOWN_ACTIONS))]
        caption = "Softmax: probability (logit), where every action is available"
        if (len(rows), len(actions)) != (S, A):
            caption += f". Shown: {len(rows)} of {S:,} states, {len(actions)} of {A:,} actions"
        if self.features is not None:
            weights = ", ".join(plain_number(w, 3) for w in self.parameters[:_SHOWN_ACTIONS])
            more = ", …" * (self.parameters.size > _SHOWN_ACTIONS)
            caption += f". The logits are features @ weights, with weights {weights}{more}"
        return html_table(["state", *actions], rows, caption)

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

    def rows(self, pairs: Ints, components: slice = slice(None)) -> Floats:
        """``[pair, component]``: some of the flattened scores."""
        if self.features is not None:
            return self.table[pairs, components]
        A, component = self.pi.shape[1], np.arange(*components.indices(self.size))
        pi, complement = self.pi.ravel()[components], self.complement.ravel()[components]
        elsewhere = np.where(pairs[:, None] // A == component // A, -pi, 0)
        return np.where(pairs[:, None] == component, complement, elsewhere)

    def block(self, start: int, stop: int) -> tuple[slice, Floats]:
        """Some of the flattened components: the pairs where they are not 0, and their values."""
        A, first, last = self.pi.shape[1], 0, self.pi.size
        if self.features is None:
            first, last = start // A * A, -(-min(stop, last) // A) * A
        return slice(first, last), self.rows(np.arange(first, last), slice(start, stop))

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

"""The variance of a ``Recursion``, as a sum of squares. W, Y, P and G are those of ``steps``.

Reveal an episode event by event: the start state, and at each step the action, the outcome and the
reward's noise. The changes in E[draw | what is known] are uncorrelated, so the variance is the sum
of their mean squares. Unlike E[draw²] - E[draw]², that subtracts before it squares.

1. Just before step t a draw is a G_t + c P_t + e Y_t + f W_t plus a constant, where a, c, e and f
   come from the past. The step's events change the means of G, P, Y and W by dG, dP, dY and dW.

2. a and c are the same for every component: a is the product of ratio * carry, and c is what the
   return has been so far. A pass forward gives their second moments at each (t, s), which are
   kept as the three numbers that make a sum of squares:

       E[(a dG + c dP)²; s_t = s] = (alpha dG + beta dP)² + spread dP²

3. e and f hold the earlier scores, so their terms are counted at the steps of those scores. A score
   enters as psi (weight W' + slope Y'). It needs that bracket's variance, which comes from the
   covariances of W' and Y', and twice its covariance with a G' + c P'.

4. Covariances go back a step by the law of total covariance. For example, with no ratios or noise,

       Cov(Y, G) = E[dY dG + decay * (carry * Cov(Y', G') + slope * psi * Var(Y'))].

So there is one pass forward and one back for W and Y, on plain numbers, and one pass back that
carries the means of G and P, and their covariances with W and Y, for each component. Counting only
one kind of event in the changes gives that kind's part of the variance.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from varsim.common.arrays import Floats, divide_or_zero, others, plain_array
from varsim.dynamics.components import Components, Stage, has_many_arms
from varsim.solving.steps import LinearStep

if TYPE_CHECKING:
    from varsim.kernels.exact_pairs import ScoreBlock
    from varsim.kernels.exact_variance import Coefficients

ACTIONS, TRANSITIONS, NOISE = 1, 2, 4
EVERY_EVENT = ACTIONS + TRANSITIONS + NOISE


class Parts(NamedTuple):
    """The variance from the start state, and from each set of events."""

    variances: Floats  # [baseline, 1 + sets, *estimate]
    squares: float  # the sum of the positive terms; others may cancel them


class Variance:
    """``events`` are sums of ACTIONS, TRANSITIONS and NOISE."""

    def __init__(self, step: LinearStep, events: Sequence[int]) -> None:
        self.step, self.chain, self.events = step, step.chain, events
        self.general = step.weighted or (not step.causal and bool(step.unbalanced.any()))

    def parts(self, *gaps: Floats) -> Parts:
        """For each baseline's ``gap[S]``: the factor of P_0 in a draw, or for J of W_0."""
        if self.step.form.estimand == "gradient" and not has_many_arms(
            self.chain, self.step.scores
        ):
            return self._of_gradient(gaps)
        each = self._of_value if self.step.form.estimand == "J" else self._of_one_step
        variances, squares = zip(*map(each, gaps), strict=True)
        return Parts(np.array(variances), max(squares))

    def changes(self, steps: slice, events: int) -> list[Floats]:
        """dY on each branch, and with ratios also dW."""
        return self.step.kept((steps.start, events), lambda: self._changes(steps, events))

    def _changes(self, steps: slice, events: int) -> list[Floats]:
        step, chain, innovation = self.step, self.chain, self.step.innovation(steps)
        outcomes = [step.mean_of(innovation, step.decay, steps)]
        if self.general:
            outcomes.append(step.ratio * step.means_after(steps)[0] + 0 * innovation)
        if events == NOISE:
            return [0 * x for x in outcomes]

        def given_action(x: Floats) -> Floats:
            return chain.by_pair(step.outcome_shares * x).reshape(len(x), -1).take(chain.pair, 1)

        def given_state(x: Floats) -> Floats:
            return chain.by_state(chain.probability * x).take(chain.state, 1)

        return [
            (x if events & TRANSITIONS else given_action(x))
            - (given_state(x) if events & ACTIONS else given_action(x))
            for x in outcomes
        ]

    @cached_property
    def covariances(self) -> list[list[Floats]]:
        """For each set of events: the tables of its part in Var(Y), Cov(W, Y) and Var(W)."""
        return [self._covariances(events) for events in self.events]

    def _covariances(self, events: int) -> list[Floats]:
        step, chain, square = self.step, self.chain, self.step.ratio**2

        def of_return(steps: slice) -> Floats:
            squares = self.changes(steps, events)[0] ** 2
            if events & NOISE and chain.reward_std.any():
                squares += square * (step.return_noise(steps) * step.means_after(steps)[0]) ** 2
            return squares

        if not self.general:
            return [chain.backward(step.decay**2, of_return)]
        WW = chain.backward(square, lambda steps: self.changes(steps, events)[1] ** 2)

        def of_both(steps: slice) -> Floats:
            dY, dW = self.changes(steps, events)
            return dY * dW + square * step.innovation(steps) * chain.after(WW, steps)

        WY = chain.backward(square * step.decay, of_both)

        def of_weighted_return(steps: slice) -> Floats:
            x = step.innovation(steps)
            through_W = (x * x + step.return_noise(steps) ** 2) * chain.after(WW, steps)
            both = 2 * x * step.decay * chain.after(WY, steps)
            return of_return(steps) + square * (through_W + both)

        return [chain.backward(square * step.decay**2, of_weighted_return), WY, WW]

    @cached_property
    def _carried(self) -> Floats:
        """The table of E[a²]."""
        return self.chain.forward((self.step.ratio * self.step.carry) ** 2)

    def past(self, gap: Floats) -> list[Floats]:
        """The tables of alpha, beta and spread; of alpha alone, if P is not needed."""
        step, chain, square = self.step, self.chain, self.step.ratio**2
        aa, alpha = self._carried, np.sqrt(self._carried)
        if step.causal or (step.form.estimand == "J" and not self.general):
            return [alpha]

        def earned(steps: slice) -> Floats:
            return square * step.decay * chain.here(aa, steps) * step.innovation(steps)

        # Regress c on a: spread is the mean square of what is left.
        slope = chain.forward(square * step.decay, chain.start * gap, earned)
        slope = divide_or_zero(slope, aa * (aa > 1e-290))

        def left(steps: slice) -> Floats:
            change = chain.here(slope, steps) - step.decay * chain.after(slope, steps)
            a = chain.here(alpha, steps)
            squares = (a * (change + step.innovation(steps))) ** 2
            if chain.reward_std.any():
                squares += (a * step.return_noise(steps)) ** 2
            return square * squares

        first = (np.sqrt(chain.start) * (gap - slope[0, :-1])) ** 2
        return [alpha, alpha * slope, chain.forward(square, first, left)]

    def _of_value(self, gap: Floats) -> tuple[Floats, float]:
        """Y and W take the places of G and P, and there are no scores."""
        step, chain = self.step, self.chain
        past = self.past(gap)
        parts = np.zeros(1 + len(self.events))
        for steps in chain.slabs():
            alpha, *rest = (chain.here(table, steps) for table in past)
            for part, events in enumerate(self.events, 1):
                dY, *dW = self.changes(steps, events)
                change = alpha * dY + (rest[0] * dW[0] if dW else 0)
                squares = change**2 + (rest[1] * dW[0] ** 2 if dW else 0)
                if events & NOISE:
                    noise = step.ratio * step.return_noise(steps) * step.means_after(steps)[0]
                    squares += (alpha * noise) ** 2
                parts[part] += squares.sum(0)[chain.counted] @ chain.probability[chain.counted]
        if step.means is None:
            first = step.returns.first(float(chain.start @ gap))
        else:
            first = gap * step.means[0][0, :-1] + step.means[1][0, :-1]
        parts[0] = chain.start @ (first - chain.start @ first) ** 2
        return parts, parts.sum()

    def _of_one_step(self, gap: Floats) -> tuple[Floats, float]:
        """A draw is one score times its weight, and no component needs a pass of its own."""
        step, chain, scores, only = self.step, self.chain, self.step.scores, slice(0, 1)
        start, p = chain.start[:, None], chain.probability
        x = step.ratio * (step.weight(only)[0] + (0 if step.causal else gap[chain.state]))
        given_action = chain.by_pair(step.outcome_shares * x).take(chain.pair)
        mean = scores.sum(chain.by_pair(p * x))

        def mean_square(weight: Floats) -> Floats:
            return start * scores.sum_squares(chain.by_pair(p * weight**2))

        by_event = {
            ACTIONS: mean_square(given_action) - start * mean**2,
            TRANSITIONS: mean_square(x - given_action),
            NOISE: mean_square(step.ratio * step.weight_noise(only)[0]),
        }
        parts = [sum(v for event, v in by_event.items() if event & e) for e in self.events]
        first = start * others(chain.start)[:, None] * mean**2
        return np.array([first, *parts]), mean_square(x).sum()

    def _of_gradient(self, gaps: Sequence[Floats]) -> Parts:
        from varsim.kernels.exact_variance import step_back

        step, scores = self.step, self.step.scores
        components, pasts = Components(self.chain, scores), [self.past(gap) for gap in gaps]
        edges, start = components.edges, self.chain.start[components.states]
        before, after = np.append(0, start.cumsum()), np.append(start[::-1].cumsum()[::-1], 0)
        shape = len(gaps), len(self.events), 2

        def stepper(steps: slice) -> Callable[["ScoreBlock", Floats, Floats], Floats]:
            coefficients = self._coefficients(steps, pasts)

            def step_block(block: "ScoreBlock", x: Floats, spare: Floats) -> Floats:
                step_back(
                    edges,
                    block,
                    coefficients,
                    x,
                    spare,
                    sums := np.zeros((len(gaps) + 1, *shape[1:], x.shape[2])),
                )
                return sums

            return step_block

        totals, first = np.zeros((scores.size, *shape)), np.zeros((scores.size, len(gaps), 1))
        for steps, block, x, sums in components.sweep(stepper, self._stages()):
            totals[block.places] += (sums[:-1] + sums[-1]).transpose(3, 0, 1, 2)[
                : len(block.places)
            ]
            if steps.start == 0:
                inside, means = start[block.rank : block.rank + len(block.states)], x[None, :-1, 0]
                if self.general and not step.causal:
                    means = means + np.array(gaps)[:, block.states, None] * x[:-1, 1]
                mean, outside = inside @ means, before[block.rank] + after[block.rank + len(inside)]
                variance = inside @ (means - mean[:, None]) ** 2 + outside * mean**2
                first[block.places, :, 0] = variance.T[: len(block.places)]
        parts = np.moveaxis(np.dstack([first, totals.sum(3)]), 0, -1)
        return Parts(parts.reshape(len(gaps), -1, *scores.shape), totals[..., 0].sum())

    def _stages(self) -> list[Stage]:
        """The kernel's rows, in the order in which they depend on one another."""
        step, sets = self.step, np.arange(len(self.events))
        W, Y, G = step.ratio, step.ratio * step.decay, step.ratio * step.carry
        if self.general:
            covariances = (W * W, 3), (Y * W, 1), (W * G, 2), (Y * G, 0)
            return [(W, [1]), (G, [0]), *((f, (2 + 4 * sets + i).tolist()) for f, i in covariances)]
        if step.causal:
            return [(G, [0]), (Y * G, (1 + sets).tolist())]
        return [(G, [0]), (Y, (2 + 2 * sets).tolist()), (Y * G, (1 + 2 * sets).tolist())]

    def _coefficients(self, steps: slice, pasts: list[list[Floats]]) -> "Coefficients":
        from varsim.kernels.exact_variance import Coefficients

        step, chain = self.step, self.chain
        rows = np.zeros((len(pasts), 3, steps.stop - steps.start, chain.shape[0] + 1))
        rows[:, : len(pasts[0])] = [[table[steps] for table in past] for past in pasts]
        means = np.zeros((2, 1, chain.shape[0] + 1))
        means[0] = 1
        if step.means is not None:
            means = np.array([chain.later(table, steps) for table in step.means])

        def weighted(coefficient: Floats) -> Floats:
            return step.ratio * coefficient if step.weighted else coefficient

        return Coefficients(
            whole=not step.causal,
            general=self.general,
            ratio=plain_array(step.ratio),
            decay=weighted(step.decay),
            carry=weighted(step.carry),
            slope=weighted(step.slope),
            innovation=weighted(step.innovation(steps)),
            weight=weighted(step.weight(steps)),
            return_noise=weighted(step.return_noise(steps)),
            weight_noise=weighted(step.weight_noise(steps)),
            means=means,
            past=rows,
            events=np.array(self.events),
            changes=np.array([self.changes(steps, events) for events in self.events]),
            covariances=np.array(
                [[chain.later(x, steps) for x in part] for part in self.covariances]
            ),
        )

"""Choose the sampler of a ``Recursion`` that is quickest on its chain."""

from dataclasses import replace

import numpy as np

from varsim.estimators.forms import Form, Recursion
from varsim.kernels.vectors import WIDTH
from varsim.policies import Scores
from varsim.sampling.any_chain import AnyChainSampler
from varsim.sampling.episodes import PILOT, Walker
from varsim.sampling.one_state import OneStateSampler
from varsim.sampling.one_step import OneStepSampler
from varsim.sampling.plan import Sampler
from varsim.sampling.request import SamplingRequest, grouping_of

MAX_PARAMETERS = 2 * 10**6  # each task holds some thirty numbers for each
_MAX_GROUP_STEPS = 2**18  # in a draw; each thread holds sixteen at once


def sampler_for(form: Form, scores: Scores, batch: int, seed: int, n: int = 1) -> Sampler | None:
    """The compiled sampler for ``n`` means of ``batch`` draws, or None if paths must be stored."""
    if (request := request_for(form, scores, n, batch, seed)) is None:
        return None
    sampler: type[OneStepSampler | OneStateSampler | AnyChainSampler] = AnyChainSampler
    if OneStepSampler.suits(request):
        sampler = OneStepSampler
    elif OneStateSampler.suits(request):
        sampler = OneStateSampler
    if form.estimand == "J":
        pilot = sampler(replace(request, batch=1)).sample(
            seed, PILOT, WIDTH, WIDTH, np.zeros(1, bool)
        )
        request = replace(request, shift=pilot[0].sums.mean())
    return sampler(request)


def request_for(
    form: Form, scores: Scores, n: int, batch: int, seed: int
) -> SamplingRequest | None:
    """A group estimator is REINFORCE with a coefficient from its group in place of each return."""
    if form.estimand == "gradient" and scores.size > MAX_PARAMETERS:
        raise ValueError(
            f"the policy has {scores.size:,} parameters, but a gradient can be sampled for at most "
            f"{MAX_PARAMETERS:,}; use exact, or a policy with features"
        )
    walker = Walker(form.chain)
    walker.require_resolution(n * batch * form.size)
    if isinstance(form, Recursion):
        return SamplingRequest(form, scores, walker, n, batch, walker.mean_length(seed))
    if form.centring is None or form.size * (length := walker.mean_length(seed)) > _MAX_GROUP_STEPS:
        return None
    reinforce = Recursion(form.chain, whole=0.0)
    return SamplingRequest(reinforce, scores, walker, n, batch, length, grouping_of(form))

"""Choose the sampler of a ``Recursion`` that is quickest on its chain."""

from dataclasses import replace

import numpy as np

from varsim.estimators.forms import Form, PathRule, Recursion
from varsim.kernels.vectors import WIDTH
from varsim.policies import Scores
from varsim.sampling.any_chain import AnyChainSampler
from varsim.sampling.episodes import PILOT, Walker
from varsim.sampling.one_state import OneStateSampler
from varsim.sampling.one_step import OneStepSampler
from varsim.sampling.plan import Sampler
from varsim.sampling.request import ALONE, SamplingRequest, grouping_of

_MAX_GROUP_STEPS = 2**18  # in a draw; each thread holds sixteen at once


def sampler_for(form: Form, scores: Scores, batch: int, seed: int, n: int = 1) -> Sampler | None:
    """The compiled sampler for ``n`` means of ``batch`` draws, or None if paths must be stored.

    A group estimator is REINFORCE with a coefficient from its group in place of each return.
    """
    walker = Walker(form.chain)
    walker.require_resolution(n * batch * (form.size if isinstance(form, PathRule) else 1))
    if isinstance(form, PathRule) and form.centring is None:
        return None
    length, grouping = walker.mean_length(seed), ALONE
    if isinstance(form, PathRule):
        if form.size * length > _MAX_GROUP_STEPS:
            return None
        form, grouping = Recursion(form.chain, whole=0.0), grouping_of(form)
    request = SamplingRequest(form, scores, walker, n, batch, length, grouping)

    sampler: type[OneStepSampler | OneStateSampler | AnyChainSampler] = AnyChainSampler
    if request.members == 1 and walker.takes_one_step:
        sampler = OneStepSampler
    elif OneStateSampler.suits(request):
        sampler = OneStateSampler
    if form.estimand == "J":
        pilot = sampler(replace(request, batch=1)).sample(
            seed, PILOT, WIDTH, WIDTH, np.zeros(1, bool)
        )
        request = replace(request, shift=pilot[0].sums.mean())
    return sampler(request)

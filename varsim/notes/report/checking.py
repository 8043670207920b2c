"""``vs.check``: one claim from Python, with a result that reads well printed and in a notebook."""

import io
from dataclasses import dataclass
from typing import Any, get_args

from varsim.common import checks
from varsim.common.text import Language
from varsim.notes.framework.claim import Judgement, all_claims
from varsim.notes.framework.lab import Lab
from varsim.notes.framework.parameters import overrides
from varsim.notes.report import data


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Judgement):
    """A ``Judgement`` that explains itself, as ``varsim check ID`` does.

    Attributes
    ----------
    claim, parameters, quick, setups, checks, planted, corrections, looks
        As in ``Judgement``.
    seed : int
        The ``rng`` that repeats it.
    lang : {"en", "zh"}
        The language that it is shown in.

    Examples
    --------
    >>> import varsim as vs
    >>> print(vs.check("dynamics-cancel"))  # doctest: +ELLIPSIS
    The dynamics cancel...Verdict: confirmed...
    """

    seed: int = 0
    lang: Language = "en"

    def to_dict(self) -> dict[str, Any]:
        """Every number, as values that ``json.dumps`` takes."""
        return data.of_claim(self, self.lang)

    def __repr__(self) -> str:
        from rich.console import Console

        from varsim.notes.report.terminal import Narrator

        text = io.StringIO()
        console = Console(file=text, width=100, color_system=None, force_jupyter=False)
        narrator = Narrator(console, self.lang)
        narrator.explain(self)
        narrator.summarise([self], self.seed, explained=True)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    def _repr_html_(self) -> str:
        from varsim.notes.report.page import claim_html

        return claim_html(self, self.seed, self.lang)


def check(
    id: str, *, quick: bool = False, rng: Any = 0, lang: Language = "en", **parameters: Any
) -> Explanation:
    """Check one claim: hold its expected values against exact ones and against samples.

    Parameters
    ----------
    id : str
        The claim, as ``varsim list claims`` names it.
    quick : bool
        Draw a sixteenth of the samples, and make the margins four times as wide.
    rng : int, numpy.random.Generator or None
        The seed. A whole number gives the samples of ``varsim check ID --seed N``.
    lang : {"en", "zh"}
        The language that the result is shown in.
    **parameters
        Those that ``varsim list ID`` shows, such as ``horizon=20`` or ``reward_mean=1``.

    Returns
    -------
    Explanation
        Its ``verdict`` is "confirmed", "refuted" or "inconclusive". Print it, or show it in a
        notebook, to see the problem, what was expected, what was found, and what follows.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.check("outer-discount", quick=True).verdict
    'confirmed'
    >>> vs.check("outer-discount", quick=True, gamma=1).verdict  # no discount, so no bias
    'refuted'
    """
    claim = all_claims()[checks.choice("claim", id, all_claims())]
    checks.choice("lang", lang, get_args(Language))
    lab = Lab(checks.seed(rng), quick, overrides(parameters, claim.experiments))
    lab.vet(*claim.experiments)
    return Explanation(**vars(claim.check(lab)), seed=lab.seed, lang=lang)

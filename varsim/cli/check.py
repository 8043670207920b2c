"""``varsim check [ID...]``."""

import json as json_module
from typing import Annotated

from cyclopts import Parameter
from rich.console import Console

from varsim.cli import VERDICT_STATUS, options, parameters
from varsim.common import checks
from varsim.notes.framework.claim import all_claims
from varsim.notes.framework.lab import Lab
from varsim.notes.framework.verdict import worst
from varsim.notes.report import data
from varsim.notes.report.terminal import Narrator


def check(
    *ids: Annotated[str, Parameter(help="Claims to explain; by default, every claim's verdict.")],
    json: Annotated[bool, Parameter(negative="", help="Print every number as JSON.")] = False,
    lang: options.Lang = "en",
    seed: options.Seed = 0,
    quick: Annotated[bool, Parameter(negative="", help="Fewer samples, wider margins.")] = False,
    **settings: parameters.Option,
) -> int:
    """Hold claims' expected values against exact ones and against samples."""
    known = all_claims()
    claims = [known[checks.choice("claim", id, known)] for id in dict.fromkeys(ids or known)]
    experiments = [experiment for claim in claims for experiment in claim.experiments]
    lab = Lab(seed, quick, parameters.overrides(settings, experiments))
    for claim in claims:
        try:
            lab.vet(*claim.experiments)
        except ValueError as error:  # an option reaches many claims, and each has its own limits
            raise ValueError(f"{claim.id}: {error}") from None
    console = Console(highlight=False)
    console.width = min(console.width, 110) if console.is_terminal else 100
    narrator, judged = Narrator(console, lang), []
    with lab.running(experiments):
        for claim in claims:
            judged.append(latest := claim.check(lab))
            if not json:
                if ids and len(judged) > 1:
                    console.print()
                    console.rule(characters="-")
                (narrator.explain if ids else narrator.headline)(latest)
    if json:
        print(json_module.dumps([data.of_claim(each, lang) for each in judged], indent=2))
    else:
        narrator.summarise(judged, seed, explained=bool(ids))
    return VERDICT_STATUS[worst(each.verdict for each in judged)]

"""``results.json`` and ``varsim check --json``: every number, and how to repeat it."""

import json
import platform
from importlib import metadata
from typing import TYPE_CHECKING, Any

from varsim import __version__
from varsim.common.results import plain
from varsim.common.text import Language, Text
from varsim.common.typeset import to_plain
from varsim.notes.framework.claim import Judgement
from varsim.notes.framework.verdict import MISS, Check

if TYPE_CHECKING:  # these load every figure, which a single claim does not need
    from varsim.notes.report.assembly import Report
    from varsim.plotting.exhibit import Exhibit

FORMAT_VERSION = 1  # goes up when a key described in docs/lecturer.md goes or changes its meaning


def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "numba", "matplotlib")}
    return {"varsim": __version__, "python": platform.python_version(), **libraries}


def results_json(report: "Report") -> bytes:
    lab, lang = report.lab, report.lang

    def describe(item: "Exhibit", finding: Text) -> dict[str, Any]:
        names = [experiment.__name__ for experiment in item.experiments]
        return {"section": item.section, "finding": to_plain(finding[lang]), "experiments": names}

    data = {
        "format_version": FORMAT_VERSION,
        "seed": lab.seed,
        "quick": lab.quick,
        "lang": lang,
        "versions": versions(),
        "verdict": report.verdict,
        "false_alarm_rate": report.false_alarm_rate,
        "claims": [of_claim(each, lang) for each in report.claims],
        "figures": {
            figure.name: describe(figure, drawn.finding) for figure, drawn in report.figures.items()
        },
        "tables": {
            table.name: describe(table, sheet.contents.finding) | {"rows": sheet.values()}
            for table, (sheet, _) in report.tables.items()
        },
        "experiments": dict(sorted(lab.runs.items())),
    }
    # ASCII, so that `json.load(open(...))` reads it under any locale.
    return (json.dumps(plain(data), indent=1, allow_nan=False) + "\n").encode("ascii")


def of_claim(judged: Judgement, language: Language = "en") -> dict[str, Any]:
    """Everything in a judged claim, as values that ``json.dumps`` takes."""
    claim = judged.claim

    def texts(owner: object, *names: str) -> dict[str, str | None]:
        return {name: (text := getattr(owner, name)) and text[language] for name in names}

    def of_check(check: Check) -> dict[str, Any]:
        sampled = check.sampled
        return {
            "what": check.what[language],
            "verdict": check.verdict,
            "relation": check.relation,
            "at": [label[language] if isinstance(label, Text) else label for label in check.at],
            "predicted": None if check.predicted is None else check.target,
            "exact": check.exact,
            "sampled": sampled and sampled.value,
            "half_width": sampled and sampled.half_width(MISS),
            "reliable": sampled and sampled.reliable.all(),
            "margin": check.allowance if check.margin else None,
        }

    return plain(
        {"id": claim.id, "verdict": judged.verdict, "section": claim.section, "notes": claim.notes}
        | texts(claim, "title", "statement", "assumptions", "expected", "sampled")
        | {
            "parameters": judged.parameters,
            "problems": [
                texts(each, "label") | {"rules": each.rules(language), "rows": each.table(language)}
                for each in judged.setups
            ],
            "level": 1 - MISS,
            "false_alarm_rate": judged.false_alarm_rate,
            "checks": list(map(of_check, judged.checks)),
            "planted_errors": list(map(of_check, judged.planted)),
            "corrections": [
                texts(each, "notes", "instead", "example")
                | {"checks": list(map(of_check, each.checks))}
                for each in judged.corrections
            ],
        }
    )

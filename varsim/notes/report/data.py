"""``results.json``: every number of a run, and what it takes to repeat it."""

import json
import platform
from importlib import metadata
from typing import Any

from varsim import __version__
from varsim.common.results import plain
from varsim.common.text import Text
from varsim.common.typeset import to_plain
from varsim.notes.framework.display import as_data
from varsim.notes.report.assembly import Report
from varsim.plotting.exhibit import Exhibit

FORMAT_VERSION = 1  # goes up when a key described in docs/lecturer.md goes or changes its meaning


def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "numba", "matplotlib")}
    return {"varsim": __version__, "python": platform.python_version(), **libraries}


def results_json(report: Report) -> bytes:
    lab, lang = report.lab, report.lang

    def describe(item: Exhibit, finding: Text) -> dict[str, Any]:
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
        "claims": [as_data(outcome, lang) for outcome in report.outcomes],
        "figures": {
            each.figure.name: describe(each.figure, each.finding) for each in report.figures
        },
        "tables": {
            table.name: describe(table, sheet.contents.finding) | {"rows": sheet.values()}
            for table, sheet in report.tables
        },
        "experiments": dict(sorted(lab.runs.items())),
    }
    # ASCII, so that `json.load(open(...))` reads it under any locale.
    return (json.dumps(plain(data), indent=1, allow_nan=False) + "\n").encode("ascii")

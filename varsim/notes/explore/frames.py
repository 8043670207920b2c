"""Work out a demo at every position of its sliders, so that the page only has to look them up."""

import itertools
import json
from typing import Any

import numpy as np

from varsim.common.text import Language, Text
from varsim.common.typeset import number, to_plain
from varsim.notes.explore.charts import specification
from varsim.notes.framework.demo import Demo, Series


def tabulated(demo: Demo, lang: Language) -> dict[str, Any]:
    """A demo as data. Its ``frames`` run through the sliders' positions, the last one fastest."""
    positions = itertools.product(*(slider.values for slider in demo.sliders.values()))
    frames = [demo.frame(**dict(zip(demo.sliders, each, strict=True))) for each in positions]
    legends = [list(dict.fromkeys(s.name[lang] for s in chart)) for chart in frames[0].charts]
    marks = [{series.mark for series in chart} for chart in frames[0].charts]
    distinct: dict[str, int] = {}  # most curves stay put while another slider moves

    def index(series: Series, legend: list[str]) -> int:
        name = series.name[lang]
        x, y = (_coordinates(each, lang) for each in (series.x, series.y))
        text = json.dumps(dict(name=name, rank=legend.index(name), mark=series.mark, x=x, y=y))
        return distinct.setdefault(text, len(distinct))

    shown = [
        {
            "readouts": [_shown(value) for value in frame.readouts.values()],
            "charts": [
                [index(series, legend) for series in chart]
                for chart, legend in zip(frame.charts, legends, strict=True)
            ],
        }
        for frame in frames
    ]
    return {
        "frames": shown,
        "series": [json.loads(text) for text in distinct],
        "sliders": [[_shown(x) for x in slider.values] for slider in demo.sliders.values()],
        "labels": [label[lang] for label in frames[0].readouts],
        "legends": legends,
        "dashed": ["bar" not in kinds for kinds in marks],
        "charts": [
            specification(*axes, legend, kinds, lang)
            for axes, legend, kinds in zip(demo.charts, legends, marks, strict=True)
        ],
    }


def _shown(x: float) -> str:
    return to_plain(number(x))


def _coordinates(values: Any, lang: Language) -> list[float | str]:
    """To the five digits that a screen can show."""
    return [
        to_plain(x[lang]) if isinstance(x, Text) else float(f"{x:.5g}") for x in np.ravel(values)
    ]

"""A demo's chart as a Vega-Lite specification, whose data the page swaps as sliders move."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from varsim.common.text import Language
from varsim.common.typeset import number, to_plain
from varsim.notes.framework.demo import Axis
from varsim.plotting.style import FAINT, GREY, INK, LOOKS

COLOURS = [look.colour for look in LOOKS]
DASHES = [[1, 0], [9, 5], [2, 5], [10, 4, 2, 4]]  # for readers who cannot tell the colours apart

_MARKS: dict[str, dict[str, Any]] = {
    "bar": {"type": "bar", "stroke": "white"},
    "area": {"type": "area", "opacity": 0.75},
    "dots": {"type": "line", "strokeWidth": 1.5, "point": {"size": 45}},
    "line": {"type": "line", "strokeWidth": 3.5},
    "rule": {"type": "rule", "strokeWidth": 2.5},
    "point": {"type": "point", "filled": True, "size": 220, "opacity": 1, "stroke": "white"},
}
_AXES = {
    "labelFontSize": 16, "titleFontSize": 17, "titleFontWeight": "normal", "titleColor": INK,
    "labelColor": INK, "domainColor": GREY, "gridColor": FAINT, "tickCount": 4, "titlePadding": 8,
}  # fmt: skip


def specification(
    x: Axis, y: Axis, names: Sequence[str], marks: Collection[str], lang: Language
) -> dict[str, Any]:
    """A chart with a layer for each of ``marks``, and a colour for each of ``names``."""

    def by_name(looks: Sequence[Any]) -> dict[str, Any]:
        return {"field": "name", "scale": {"domain": names, "range": looks}, "legend": None}

    def layer(mark: str) -> dict[str, Any]:
        encoding = {"x": _channel("x", x, lang), "color": by_name(COLOURS)}
        if mark == "bar":
            above_bars = {"labelAlign": "left", "labelPadding": -2, "labelOffset": -24}
            axis = {"title": None, "ticks": False, "labelLimit": 0} | above_bars
            rows = {"paddingInner": 0.55, "paddingOuter": 0.5, "align": 0.9}
            encoding["y"] = {"field": "y", "sort": None, "axis": axis, "scale": rows}
            encoding["order"] = {"field": "rank"}
        elif mark != "rule":
            encoding["y"] = _channel("y", y, lang) | {"stack": None}
        if mark in ("line", "rule", "dots"):
            encoding["strokeDash"] = by_name(DASHES)
        chosen = {"filter": {"field": "mark", "equal": mark}}
        return {"transform": [chosen], "mark": _MARKS[mark], "encoding": encoding}

    return {
        "data": {"name": "frame"},
        "width": "container",
        "height": "container",
        "autosize": {"type": "fit", "contains": "padding", "resize": True},
        "padding": {"left": 2, "right": 14, "top": 10, "bottom": 2},
        "layer": [layer(mark) for mark in _MARKS if mark in marks],
        "config": {"axis": _AXES, "font": "Varsim Sans, system-ui, sans-serif", "aria": False},
    }


def _channel(field: str, axis: Axis, lang: Language) -> dict[str, Any]:
    scale: dict[str, Any] = {"type": "log" if axis.log else "linear", "nice": False}
    ticks: dict[str, Any] = {"title": axis.title[lang], "format": ",.6~g"}
    if axis.limits:
        scale["domain"] = axis.limits
    if axis.log and axis.limits:  # whole powers of ten, and few of them
        low, high = (round(math.log10(limit)) for limit in axis.limits)
        powers = [10.0**n for n in range(low, high + 1, 1 + (high - low) // 8)]
        labels = [to_plain(number(each)) for each in powers]
        lookup = f"{labels}[indexof({powers}, datum.value)]"
        ticks |= {"values": powers, "labelExpr": lookup, "labelOverlap": "greedy"}
    return {"field": field, "type": "quantitative", "scale": scale, "axis": ticks}

"""``explore.html``: the demos, their data and Vega-Lite in one file that needs no network."""

from markupsafe import Markup

from varsim.common.text import Language, Text
from varsim.notes.explore.charts import COLOURS, DASHES
from varsim.notes.explore.frames import tabulated
from varsim.notes.framework.demo import Demo
from varsim.notes.framework.sections import SECTIONS
from varsim.notes.framework.topics import collect
from varsim.notes.framework.webpage import render

_WORDS = {
    "title": Text("Policy gradients, with sliders", "拖动滑块，理解策略梯度"),
    "lead": Text(
        "Every number here is exact, not sampled. Drag a slider, or reach it with Tab and use the "
        "arrow keys.",
        "本页的数值都是精确计算的结果，不是采样所得。可拖动滑块，也可用 Tab 键选中后按方向键。",
    ),
    "contents": Text("Contents", "目录"),
    "problem": Text("The problem.", "问题设定："),
    "against": Text("{y} against {x}", "{y}随{x}的变化"),
    "script": Text("This page needs JavaScript.", "本页需要启用 JavaScript。"),
}


def all_demos() -> list[Demo]:
    """Every topic's demos, in the notes' order."""
    return sorted(collect("sliders", Demo), key=lambda each: list(SECTIONS).index(each.section))


def explore_html(lang: Language) -> bytes:
    try:
        import vl_convert
    except ImportError:
        raise ImportError(
            'explore needs Vega-Lite: run `pip install ".[explore]"` in the clone, '
            "or `pip install vl-convert-python`"
        ) from None
    return render(
        "varsim.notes.explore",
        "explore.html",
        lang,
        words=_WORDS,
        demos=[(demo, tabulated(demo, lang)) for demo in all_demos()],
        vega=Markup(vl_convert.javascript_bundle()),  # type: ignore[call-arg]
        colours=COLOURS,
        dashes=DASHES,
    )

"""A check in words, for the terminal and the page alike: expected, found, and what follows."""

from typing import Literal, NamedTuple

import numpy as np

from varsim.common import typeset
from varsim.common.text import Language, Text
from varsim.notes.framework.verdict import MISS, Check

LEVEL = f"{1 - MISS:.6%}"

Status = Literal["holds", "differs", "fails", "undecided", "caught", "missed", "void", "shown"]

_STATUSES: dict[Status, Text] = {
    "holds": Text("Holds", "成立"),
    "differs": Text("They differ, as claimed", "确有差别"),
    "fails": Text("Fails", "不成立"),
    "undecided": Text("Undecided", "无定论"),
    "caught": Text("False, and caught", "错误，已检出"),
    "missed": Text("False, but not caught", "错误，但未检出"),
    "void": Text("Not an error at these parameters", "在这组参数下并非错误"),
    "shown": Text("For information; not judged", "仅供参考，不作判定"),
}
_HEADINGS = (
    Text("case", "情形"),
    Text("expected", "预期值"),
    Text("exact", "精确值"),
    Text("sampled ({level})", "采样值（{level}）").format(level=LEVEL),
    Text("margin", "容差"),
)
_SAME = Text("the exact value matches", "精确值与之相等")
_OTHER = Text("the exact value does not match", "精确值与之不等")
_INSIDE = Text("the whole interval is within the margin", "整个置信区间都在容差之内")
_OUTSIDE = Text("the whole interval is beyond the margin", "整个置信区间都在容差之外")
_APART = Text("the interval excludes it", "置信区间不包含该值")
# By relation: what the exact value and the samples each show if they confirm it, and if not.
_FINDINGS = {
    "=": ((_SAME, _OTHER), (_INSIDE, _OUTSIDE)),
    "≠": ((_OTHER, _SAME), (_APART, _INSIDE)),
} | dict.fromkeys(
    "<>",
    (
        (
            Text("the exact value is on that side", "精确值满足不等式"),
            Text("the exact value is not on that side", "精确值不满足不等式"),
        ),
        (
            Text("the whole interval is on that side", "整个置信区间都满足不等式"),
            Text("the whole interval is on the other side", "整个置信区间都不满足不等式"),
        ),
    ),
)
_TOO_WIDE = Text("the samples are too few to tell", "样本不足，无法判断")
_DOUBTED = Text("the samples' standard errors cannot be trusted", "样本的标准误不可信")
_UNDEFINED = Text("undefined", "无定义")
_UNRELIABLE = Text(" (unreliable)", "（不可信）")
_ENTRY = Text(
    "Of {size} entries, {entry} is shown: it is the nearest to failing.",
    "表中是 {size} 个分量中最接近不成立者：{entry}。",
)
_WIDEST = Text(
    "Of {size} entries, {entry} is shown: it is the furthest from the expected value.",
    "表中是 {size} 个分量中误差最大者：{entry}。",
)


class WordedCheck(NamedTuple):
    """Each string may hold formulas. A column that no row fills is left out."""

    what: str
    header: list[str]
    rows: list[list[str]]
    entry: str  # which entry of an array the rows show
    status: Status
    label: str  # the status in words
    reasons: str


def worded(check: Check, language: Language) -> WordedCheck:
    """A row for each of a check's labels, all showing the one entry that decides it."""
    shape = check.target.shape[bool(check.at) :]
    found = check.sampled.value if check.sampled else np.asarray(check.exact)
    slack = check.slack(found, check.allowance).reshape(-1, int(np.prod(shape)))
    doubt = (slack if check.relation == "≠" else -slack).max(0)
    entry = tuple(map(int, np.unravel_index(doubt.argmax(), shape)))
    rows = [
        [
            label[language] if isinstance(label, Text) else label,
            *_cells(check, (i, *entry), language),
        ]
        for i, label in enumerate(check.at)
    ] or [["", *_cells(check, entry, language)]]
    used = [i for i in range(len(_HEADINGS)) if any(row[i] for row in rows)]

    note = ""
    if doubt.size > 1:
        place = ", ".join(map(str, entry))
        place = f"({check.axes}) = ({place})" if check.axes and len(entry) > 1 else f"[{place}]"
        sentence = _ENTRY if check.relation in "<>" else _WIDEST
        note = sentence.format(entry=place, size=doubt.size)[language]
    status = _status(check)
    return WordedCheck(
        what=check.what[language],
        header=[_HEADINGS[i][language] for i in used],
        rows=[[row[i] for i in used] for row in rows],
        entry=note,
        status=status,
        label=_STATUSES[status][language],
        reasons="" if status in ("shown", "void") else _reasons(check, language),
    )


def _cells(check: Check, index: tuple[int, ...], language: Language) -> list[str]:
    def number(x: float) -> str:  # what is only rounding reads as 0
        if np.isnan(x):
            return _UNDEFINED[language]
        return typeset.number(0 if abs(x) < check.rounding[index] * 1e-3 else float(x), 6)

    expected = exact = interval = margin = ""
    if check.predicted is not None:
        expected = f"{check.relation} ".removeprefix("= ") + number(check.target[index])
    if check.exact is not None:
        exact = number(check.exact[index])
    if check.sampled:
        sampled = check.sampled[index]
        interval = typeset.interval(float(sampled.value), float(sampled.half_width(MISS)))
        interval += "" if sampled.reliable else _UNRELIABLE[language]
        margin = f"± {typeset.number(float(check.allowance[index]), 2)}" if check.margin else ""
    return [expected, exact, interval, margin]


def _status(check: Check) -> Status:
    if check.verdict is None:
        return "shown"
    if check.original:
        return "void" if check.is_void else "caught" if check.verdict == "refuted" else "missed"
    if check.verdict == "confirmed":
        return "differs" if check.relation == "≠" else "holds"
    return "fails" if check.verdict == "refuted" else "undecided"


def _reasons(check: Check, language: Language) -> str:
    exactly, by_samples = _FINDINGS[check.relation]
    reasons = []
    if check.exact_verdict and check.predicted is not None:
        reasons.append(exactly[check.exact_verdict == "refuted"])
    if check.sampled and check.sampled_verdict == "inconclusive":
        reasons.append(_TOO_WIDE if check.sampled.reliable.all() else _DOUBTED)
    elif check.sampled:
        reasons.append(by_samples[check.sampled_verdict == "refuted"])
    return Text(", and ", "，")[language].join(reason[language] for reason in reasons)

"""An outcome as wording and as data, for the terminal and the report alike."""

from typing import Any, NamedTuple

import numpy as np

from varsim.common import typeset
from varsim.common.results import plain
from varsim.common.text import Language, Text
from varsim.notes.framework.claim import Outcome
from varsim.notes.framework.evidence import MISS, Check, Verdict

VERDICTS: dict[Verdict, Text] = {
    "confirmed": Text("confirmed", "证实"),
    "refuted": Text("refuted", "推翻"),
    "inconclusive": Text("inconclusive", "无定论"),
}
HEADINGS = (
    Text("", ""),
    Text("predicted", "预测值"),
    Text("exact", "精确值"),
    Text("sampled", "采样值"),
    Text("margin", "容差"),
)
_UNRELIABLE = Text(" (unreliable)", "（不可靠）")
_ENTRIES = {
    False: Text("worst of {size}", "{size} 项中最差的一项"),
    True: Text("furthest of {size}", "{size} 项中相差最大的一项"),
}


class Row(NamedTuple):
    """The cells under ``HEADINGS``; one that does not apply is empty."""

    label: str
    predicted: str
    exact: str
    sampled: str
    margin: str


def rows(check: Check, language: Language) -> list[Row]:
    """A row for each of a check's labels, or one in all, showing the entry that decides it."""
    sampled, exact = check.sampled, check.exact
    groups = np.arange(check.target.size).reshape(len(check.at) or 1, -1)
    slack = check.slack(sampled.value if sampled else np.asarray(exact), check.allowance)
    doubt = (slack if check.relation == "≠" else -slack).ravel()
    table = []
    for label, group in zip(check.at or [""], groups, strict=True):
        i = np.unravel_index(group[doubt[group].argmax()], check.target.shape)
        words = [label[language] if isinstance(label, Text) else label]
        words += [_ENTRIES[check.relation == "≠"].format(size=len(group))[language]] * (
            len(group) > 1
        )
        sign = "" if check.relation == "=" else f"{check.relation} "
        predicted = (
            "" if check.predicted is None else sign + typeset.number(float(check.target[i]), 6)
        )
        interval = margin = ""
        if sampled:
            interval = typeset.interval(float(sampled.value[i]), float(sampled[i].half_width(MISS)))
            interval += "" if sampled.reliable[i] else _UNRELIABLE[language]
            margin = f"± {typeset.number(float(check.allowance[i]), 2)}" if check.margin else ""
        solved = "" if exact is None else typeset.number(float(exact[i]), 6)
        table.append(Row(", ".join(filter(None, words)), predicted, solved, interval, margin))
    return table


def advice(outcome: Outcome) -> Text | None:
    """Why a claim was not confirmed."""
    if outcome.verdict == "confirmed":
        return None
    failed = [check for check in outcome.evidence if check.exact_verdict == "refuted"]
    if failed and all(check.relation != "=" for check in failed):
        return Text(
            "The exact engine contradicts no equality. What fails is a bias or a gap that the "
            "claim expects: at these parameters it vanishes, or goes the other way.",
            "精确计算没有否定任何等式。不成立的是命题预期的某个偏差或差距："
            "在这组参数下它消失了，或者方向相反。",
        )
    if failed:
        return Text(
            "The exact engine disagrees, so this is not chance. See whether the parameters still "
            "meet the assumptions.",
            "精确计算与之不符，因此这并非偶然。请看看这组参数是否仍满足假设。",
        )
    if outcome.verdict == "refuted":
        return Text("The samples contradict it.", "采样结果与之矛盾。")
    return Text(
        "No exact value contradicts it, but the samples cannot both confirm it and refute the "
        "planted errors: the noise is too great, or the effect too small.",
        "精确值均与之相符，但样本不足以既证实它、又推翻植入的错误：噪声太大，或效应太小。",
    )


def as_data(outcome: Outcome, language: Language = "en") -> dict[str, Any]:
    """Everything in an outcome, as values that ``json.dumps`` takes."""
    claim = outcome.claim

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

    corrections = [
        {name: getattr(each, name)[language] for name in ("notes", "instead", "example")}
        | {"checks": list(map(of_check, each.checks))}
        for each in outcome.corrections
    ]
    return plain(
        {"id": claim.id, "verdict": outcome.verdict, "section": claim.section, "notes": claim.notes}
        | {name: getattr(claim, name)[language] for name in ("title", "statement", "assumptions")}
        | {
            "parameters": outcome.parameters,
            "false_alarm_rate": outcome.false_alarm_rate,
            "checks": list(map(of_check, outcome.checks)),
            "planted_errors": list(map(of_check, outcome.planted)),
            "corrections": corrections,
        }
    )

"""A judged claim in words: its verdict, what follows from it, and how it was reached."""

from collections import Counter

from varsim.common.text import Text
from varsim.notes.framework.budget import QUICK_WIDENING
from varsim.notes.framework.claim import EXTRA_EFFORT, Judgement
from varsim.notes.framework.verdict import Check, Verdict
from varsim.notes.report.checks import LEVEL

VERDICTS: dict[Verdict, Text] = {
    "confirmed": Text("confirmed", "成立"),
    "refuted": Text("refuted", "不成立"),
    "inconclusive": Text("inconclusive", "无定论"),
}
COUNT = Text("{n} {verdict}", "{n} 条{verdict}")
LABELS = {
    "claim": Text("Claim", "命题"),
    "assumptions": Text("Assumptions", "假设"),
    "parameters": Text("Parameters", "参数"),
    "problem": Text("Problem", "问题"),
    "expected": Text("Expected values", "预期值的来源"),
    "sampled": Text("Samples", "采样内容"),
    "routes": Text("Checks", "检验方式"),
    "planted": Text("Planted errors", "故意植入的错误"),
    "says": Text("The notes say", "讲义的说法"),
    "instead": Text("In fact", "实际上"),
    "example": Text("For example", "例如"),
    "verdict": Text("Verdict", "结论"),
}
PLANTED = Text(
    "Each statement below is false on purpose, and the same check must catch it.",
    "以下说法都是故意写错的，同样的检验必须能把它们检出。",
)
LEGEND = Text(
    "An exact value is computed without sampling, and must match the expected one but for "
    "rounding. A sampled value comes with its {level} interval, about 5.7 standard errors each "
    "way. For an equality, that whole interval must lie within the margin of the expected value. "
    "Margins are fixed beforehand, so noise cannot confirm anything.",
    "精确值不经采样直接算出，除舍入误差外必须等于预期值。采样值附有 {level} 置信区间，"
    "两侧各约 5.7 个标准误。检验等式时，整个区间都必须落在“预期值 ± 容差”之内。"
    "容差是事先定好的，因此噪声再大也不会使命题“成立”。",
).format(level=LEVEL)
QUICK = Text(
    "A quick run: there are fewer samples, and margins are {factor} times as wide.",
    "这是快速运行：样本更少，容差是完整运行的 {factor} 倍。",
).format(factor=QUICK_WIDENING)

_ROUTES = {
    (True, True): Text("{n} exact and sampled", "{n} 项既有精确值也有采样值"),
    (True, False): Text("{n} exact only", "{n} 项只有精确值"),
    (False, True): Text("{n} sampled only", "{n} 项只有采样值"),
}
_HOLDS = Text(
    "Every check holds at these parameters, and no planted error gets through.",
    "在这组参数下各项检验均成立，植入的错误无一漏过。",
)
_CORRECTED = Text(
    "That is the claim as stated here; the notes themselves need the correction above.",
    "成立的是这里表述的命题；讲义的原话需作上述更正。",
)
_VANISHES = Text(
    "No equality fails. What fails is a bias or a gap that the claim expects: at these "
    "parameters it vanishes, or goes the other way.",
    "各等式都没有被否定。不成立的是命题所预期的某个偏差或差距："
    "在这组参数下它消失了，或者方向相反。",
)
_DISAGREES = Text(
    "An exact value disagrees, so this is not chance. See whether the parameters still meet the "
    "assumptions.",
    "精确值与预期不符，所以这不是采样的偶然。请检查这组参数是否仍满足假设。",
)
_CONTRADICTED = Text("The samples contradict it.", "采样结果与命题矛盾。")
_UNDECIDED = Text(
    "Nothing contradicts it, but the samples cannot both confirm it and catch the planted errors: "
    "the noise is too great, or the effect too small.",
    "没有结果与命题矛盾，但样本不足以既证实命题、又检出植入的错误：噪声太大，或效应太小。",
)
_DROP_QUICK = Text(
    "Try it without --quick, which draws {factor} times the samples.",
    "可以去掉 --quick 再试，样本量将是现在的 {factor} 倍。",
).format(factor=QUICK_WIDENING**2)
_NEARER = Text(
    "Try a shorter horizon, or parameters nearer their defaults.",
    "可以缩短时域，或把参数改得更接近默认值。",
)
_SECOND_LOOK = Text(
    "The usual samples left it open, so up to {factor} times as many were drawn.",
    "通常的样本量不足以判定，因此样本量已增至最多 {factor} 倍。",
).format(factor=EXTRA_EFFORT)


def conclusion(judged: Judgement) -> Text:
    """What follows from the verdict, and what to try if there is none."""
    failed = [check for check in judged.evidence if check.verdict == "refuted"]
    if judged.verdict == "confirmed":
        sentences = [_HOLDS, *[_CORRECTED] * bool(judged.corrections)]
    elif judged.verdict == "inconclusive":
        sentences = [_UNDECIDED, _DROP_QUICK if judged.quick else _NEARER]
    elif all(check.relation != "=" for check in failed):
        sentences = [_VANISHES]
    else:
        exactly = any(c.relation == "=" and c.exact_verdict == "refuted" for c in failed)
        sentences = [_DISAGREES if exactly else _CONTRADICTED]
    sentences = [_SECOND_LOOK] * (judged.looks > 1) + sentences
    return Text(" ".join(each.en for each in sentences), "".join(each.zh for each in sentences))


def method(judged: Judgement) -> dict[Text, Text]:
    """Under each heading: where the expected values come from, what is sampled, and the routes."""
    counts = Counter(map(_route, judged.evidence))
    parts = [wording.format(n=counts[key]) for key, wording in _ROUTES.items() if counts[key]]
    routes = Text(", ".join(p.en for p in parts) + ".", "，".join(p.zh for p in parts) + "。")
    found = {"expected": judged.claim.expected, "sampled": judged.claim.sampled, "routes": routes}
    return {LABELS[name]: text for name, text in found.items() if text}


def _route(check: Check) -> tuple[bool, bool]:
    """An exact value that stands in for the prediction is not itself checked."""
    return check.exact is not None and check.predicted is not None, check.sampled is not None

"""What the title of a column means: for certain, or only perhaps."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Sequence

# Besides a column's own name. Where a file has two of them, the earlier counts.
_OTHER_TITLES = {
    "state": "idstatefrom current_state from_state from s s_t 状态 当前状态 狀態",
    "action": "idaction a a_t 动作 行动 行为 動作",
    "next_state": "idstateto state' state_next new_state to_state successor to next s' s_next "
    "next_s s_prime sp s2 s_t+1 下一状态 下一个状态 下个状态 后继状态 新状态 下一狀態",
    "probability": "prob probabilities transition_probability transition_prob p P(s'|s,a) pi "
    "概率 转移概率 機率",
    "reward": "r r_t r_t+1 R(s,a) R(s,a,s') 奖励 即时奖励 奖赏 收益 回报 獎勵",
    "terminated": "done is_done is_terminated terminates 终止 是否终止 结束 是否结束 終止",
    "reward_std": "std reward_sd reward_stdev reward_stddev reward_sigma sd stdev stddev "
    "奖励标准差 标准差",
    "start": "start_probability start_prob is_start initial_probability initial_prob "
    "初始概率 起始概率",
}
# A title with one of these words might mean the column, or something near it that would be misread:
# `terminal` may speak of the state or of the next one, and `noise` may be a variance.
_HINTS = {
    "terminated": r"\b(is)?(done|end(s|ed|ing)?|final|finish\w*|term|termin\w*|trunc\w*|stop\w*"
    r"|absorb\w*|exit|goal|continu\w*|alive|discount|mask)\b|[终終]|结束|完成|停止|吸收",
    "start": r"\b(is)?(start\w*|init|initial|begin\w*|[psd]0|mu0?|rho0?)\b|初始|起始|起点|开始",
    "reward_std": r"\b(sd|std\w*|sigma\d?|σ\d?|noise|var|variance|deviation|spread)\b"
    "|标准差|方差|噪",
}
PURPOSES = {
    "terminated": "says that the row ends the episode",
    "start": "says where episodes start",
    "reward_std": "is the standard deviation of the reward",
}


def key(title: str) -> str:
    """``Next State``, ``next-states`` and ``nextState`` are one title, but s and s' are two."""
    title = unicodedata.normalize("NFKC", title).strip().lower()
    primed = title.endswith(("'", "′", "’")) and not title.startswith(("'", "‘"))
    return re.sub(r"[\W_]|(?<=\w{3})s\W*$", "", title) + "'" * primed


def spellings(column: str) -> list[str]:
    """The keys of the titles that are certain to mean ``column``, its own name first."""
    return list(map(key, [column, *_OTHER_TITLES.get(column, "").split()]))


def possible_meanings(title: str, columns: Sequence[str]) -> list[str]:
    """Those of ``columns`` that a word in ``title`` hints at."""
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", title)).lower()
    return [name for name in columns if name in _HINTS and re.search(_HINTS[name], words)]


def is_negated(title: str) -> bool:
    """Whether false, in a column of flags with this title, may be what ends an episode."""
    return (
        re.search("continu|alive|mask|discount|no[tn](done|term|end)|继续", key(title)) is not None
    )


def misspelt(title: str, columns: Collection[str]) -> list[str]:
    """The one of ``columns`` that ``title`` nearly spells, if any."""
    names = {key(name): name for name in columns if len(name) > 5}  # short ones match too much
    return [names[near] for near in difflib.get_close_matches(key(title)[:100], names, 1, 0.7)]

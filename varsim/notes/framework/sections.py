"""The sections under which claims, figures and tables are filed, in the order of the report."""

from varsim.common.text import Text

# The last is the second note.
IN_THE_NOTES = {
    "2": Text("Deriving REINFORCE", "REINFORCE 的推导"),
    "3": Text("Why no model is needed", "为何无需环境模型"),
    "4": Text("Causality and reward-to-go", "因果性与后续回报"),
    "5": Text("Baselines", "用基线降低方差"),
    "6": Text("The optimal baseline", "最优基线"),
    "7": Text("Where variance comes from", "方差的来源"),
    "7′": Text("Where bias comes from", "偏差的来源"),
    "8": Text("Horizon and batch size", "时域与批量"),
    "9": Text("Importance sampling", "重要性采样"),
    "10": Text("Weighted maximum likelihood", "加权最大似然"),
    "5.4": Text("A learned baseline on CartPole", "在 CartPole 上学习基线"),
}
BEYOND_THE_NOTES = {
    "split": Text("Splitting the variance by its source", "按来源分解方差"),
    "off-policy": Text("What cures the weights' collapse", "如何避免权重崩塌"),
    "continuous": Text("Continuous actions", "连续动作"),
}
SECTIONS = IN_THE_NOTES | BEYOND_THE_NOTES

"""The report's own words: its frame, and a few lines to open each section of the notes."""

from typing import NamedTuple

from varsim.common.text import Text

WORDS = {
    "title": Text("Policy gradients, measured", "实测策略梯度"),
    "lead": Text(
        "Two lecture notes on policy gradients, claim by claim. A prediction is held against an "
        "exact computation and against sampled trajectories, which share no arithmetic. Each claim "
        "also has a planted error, which the same checks must refute.",
        "逐条检验两份策略梯度讲义。每个预测都要同时对照精确计算与真实采样的轨迹，两条路线互不借用结果。"
        "每条命题还配有一个故意植入的错误，同样的检验必须把它推翻。",
    ),
    "tally": Text("Of {count} claims:", "共 {count} 条命题："),
    "false_alarms": Text(
        "The chance that any interval behind a verdict misses its truth is at most {rate}. Figures "
        "and tables show ordinary 95% intervals, of which one in twenty misses.",
        "判定所依据的区间中，有任何一个漏掉真值的概率不超过 {rate}。图表里画的是通常的 95% 区间，"
        "平均每二十个会有一个漏掉真值。",
    ),
    "quick": Text(
        "This is a quick run: it has fewer samples, and wider margins.",
        "这是一次快速运行：样本更少，容差更宽。",
    ),
    "contents": Text("Contents", "目录"),
    "second_note": Text("Second note, §", "第二份讲义 §"),
    "corrections": Text("Where the notes need correcting", "讲义中需要更正之处"),
    "says": Text("The notes say", "讲义说"),
    "instead": Text("In fact", "实际上"),
    "example": Text("For example", "例如"),
    "assumptions": Text("Assumptions", "假设"),
    "place": Text("In the notes", "讲义出处"),
    "evidence": Text("The evidence", "证据"),
    "planted": Text("Planted errors, which must be refuted", "植入的错误（应被推翻）"),
    "made_by": Text("Made by", "生成命令"),
}


class Introduction(NamedTuple):
    text: Text
    equations: dict[str, str]  # LaTeX, by the number that it has in the notes


INTRODUCTIONS = {
    "2": Introduction(
        Text(
            r"The objective is the expected discounted return $R$. With the score "
            r"$\psi_t=\nabla_\theta\log\pi_\theta(a_t\mid s_t)$, its gradient is an expectation "
            "too, so trajectories can estimate it.",
            r"目标是折扣回报 $R$ 的期望。记得分函数 "
            r"$\psi_t=\nabla_\theta\log\pi_\theta(a_t\mid s_t)$，"
            "目标的梯度也能写成期望，因而可以用轨迹来估计。",
        ),
        {
            "3.2": r"J(\theta)=\mathbb{E}[R],\quad R=\sum_t\gamma^t r_t",
            "3.8": r"\nabla_\theta J=\mathbb{E}\left[R\sum\limits_t\psi_t\right]",
        },
    ),
    "3": Introduction(
        Text(
            "Only the policy's factors of a trajectory's probability depend on the parameters, so "
            "the dynamics leave no trace in the gradient of its logarithm.",
            "轨迹概率的各个因子里，只有策略依赖参数；取对数再求梯度，环境动态便不留痕迹。",
        ),
        {"3.7": r"\nabla_\theta\log p_\theta(\tau)=\sum_t\psi_t"},
    ),
    "4": Introduction(
        Text(
            r"An action cannot change the rewards before it, so its score needs only the "
            r"reward-to-go $\hat{Q}_t$. The outer $\gamma^t$ belongs to the identity.",
            r"动作改变不了此前的奖励，所以它的得分只需乘上 reward-to-go $\hat{Q}_t$。"
            r"外层的 $\gamma^t$ 是恒等式的一部分。",
        ),
        {
            "3.10": r"\nabla_\theta J=\mathbb{E}\left[\sum\limits_t\gamma^t\psi_t\hat{Q}_t\right]",
            "": r"\hat{Q}_t=\sum_{u\geq t}\gamma^{u-t}r_u",
        },
    ),
    "5": Introduction(
        Text(
            "The score has mean zero in every state. Subtracting a number that depends on the "
            "state alone therefore changes the variance, for better or worse, and not the mean.",
            "得分函数在每个状态下的期望都是零。因此减去一个只依赖状态的量，期望不变，变的只是方差："
            "可能变小，也可能变大。",
        ),
        {
            "3.13": r"\nabla_\theta J=\mathbb{E}\left[\sum\limits_t\gamma^t\psi_t"
            r"(\hat{Q}_t-b(s_t))\right]"
        },
    ),
    "6": Introduction(
        Text(
            "For one component $g$ of a trajectory's score, the variance is a parabola in the "
            "baseline. It is lowest at a mean of the return $r$ weighted by $g^2$.",
            "取轨迹得分的一个分量 $g$，方差是 baseline 的二次函数；"
            "最低点是以 $g^2$ 加权的回报 $r$ 的均值。",
        ),
        {"3.18": r"b^\star=\frac{\mathbb{E}[g^2r]}{\mathbb{E}[g^2]}"},
    ),
    "7": Introduction(
        Text(
            "The notes name three sources of variance and sketch what their remedies do. Here "
            "each is measured.",
            "讲义列出方差的三个来源，并画了一张示意图。这里给出每一项的实测值。",
        ),
        {},
    ),
    "7′": Introduction(
        Text(
            "REINFORCE has no bias. Bias is what some remedies for variance cost: an inexact "
            "critic, a shorter discount, a clipped ratio, or a batch that judges itself.",
            "REINFORCE 本身无偏。偏差是某些降方差手段的代价：不准的 critic、更小的折扣、"
            "被裁剪的比值，或是拿同一批样本评判它自己。",
        ),
        {},
    ),
    "8": Introduction(
        Text(
            r"Let scores have second moment $F$, and rewards be independent, with mean zero and "
            r"variance $\sigma^2$. Then the mean of $B$ trajectories of $T$ steps has "
            "this variance.",
            r"设得分的二阶矩为 $F$，各步奖励独立、均值为零、方差为 $\sigma^2$。"
            "那么 $B$ 条 $T$ 步轨迹的批平均，方差如下。",
        ),
        {"3.21′": r"\mathrm{Var}[\hat{g}_B]=\frac{F\sigma^2}{B}\cdot\frac{T(T+1)}{2}"},
    ),
    "9": Introduction(
        Text(
            r"Data from another policy $\mu$ needs a weight $W$, the product of a ratio from each "
            "step. If the ratios are independent with variance $v$, that of $W$ is "
            "exponential in $T$.",
            r"使用行为策略 $\mu$ 的数据，就要乘上权重 $W$，即各步比值的连乘。"
            "若各步比值独立、方差为 $v$，则 $W$ 的方差随 $T$ 指数增长。",
        ),
        {
            "3.22": r"W=\prod_t\frac{\pi_\theta(a_t\mid s_t)}{\mu(a_t\mid s_t)}",
            "3.24": r"\mathrm{Var}[W]=(1+v)^T-1",
        },
    ),
    "10": Introduction(
        Text(
            "With the advantages held fixed, the estimate is the gradient of a weighted "
            "log-likelihood. Weights of 1 on a demonstrator's actions give behaviour cloning.",
            "把优势看作常数，梯度估计就是加权对数似然的梯度。"
            "权重恒为 1、动作来自示范者时，就是行为克隆。",
        ),
        {"3.25": r"\nabla_\theta\sum_{i,t}\hat{A}_t^i\log\pi_\theta(a_t^i\mid s_t^i)"},
    ),
    "5.4": Introduction(
        Text(
            "The second note learns $V$ with a network, and weights each action by how much "
            "better than expected its return $G_t$ turned out.",
            "第二份讲义用价值网络学习 $V$，再按回报 $G_t$ 比预期好了多少来给动作加权。",
        ),
        {"": r"\hat{A}_t=G_t-V(s_t)"},
    ),
}

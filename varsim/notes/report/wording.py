"""The page's own words: its frame, and the terms that it uses."""

from varsim.common.text import Text

WORDS = {
    "title": Text("Policy gradients, measured", "实测策略梯度"),
    "lead": Text(
        "Two lecture notes on policy gradients, checked claim by claim on small problems.",
        "在一些小问题上，逐条检验两份策略梯度讲义中的命题。",
    ),
    "correction_count": Text("{n} corrections", "{n} 处更正"),
    "of_corrections": Text("where the notes overstate or err.", "讲义中说得过头或有误的地方。"),
    "of_notes": Text(
        "of the notes' claims, as stated here with those corrections.",
        "讲义中的命题（按更正后的表述）。",
    ),
    "of_beyond": Text("of the claims that go beyond the notes.", "讲义之外的命题。"),
    "corrections": Text("Where the notes need correcting", "讲义中需要更正之处"),
    "see": Text("See: {title}", "详见：{title}"),
    "contents": Text("Contents", "目录"),
    "reading": Text("How to read this page", "阅读说明"),
    "routes": Text(
        "A check holds an expected value against an exact one and a sampled one, as far as each "
        "applies; every claim says which do, and what was sampled. The exact engine and the "
        "sampler start from the same description of the estimator, so a slip in that description "
        "would reach both. An expected value from a formula or from dynamic programming does not "
        "use it, and is what would catch the slip. "
        "Each claim also has a planted error, which the same check must catch.",
        "每项检验都把预期值与精确值、采样值相对照；有的检验只用到其中一种，"
        "各命题都注明了用到哪些、采样的是什么。精确计算与采样用的是对估计量的同一份描述，"
        "描述若有错，两者会一起错；"
        "由公式或动态规划得到的预期值不依赖这份描述，因此能发现这类错误。"
        "每条命题还配有故意植入的错误，同样的检验必须能把它检出。",
    ),
    "false_alarms": Text(
        "The chance that any interval behind a verdict misses its truth is at most {rate}. Figures "
        "and tables show ordinary 95% intervals, about a third as wide, of which one in twenty "
        "misses.",
        "判定所用的全部区间中，出现任何一个不含真值的概率不超过 {rate}。图表给出的则是通常的 95% "
        "置信区间，宽度约为前者的三分之一，平均每二十个中有一个不含真值。",
    ),
    "notes": Text("The notes", "讲义中的内容"),
    "about_notes": Text(
        "Sections and equations keep the numbers that they have in the notes.",
        "节号与公式编号均沿用讲义。",
    ),
    "beyond": Text("Beyond the notes", "讲义之外的内容"),
    "about_beyond": Text(
        "The notes make none of these claims. They take up questions that the notes leave open, "
        "and are checked in the same way.",
        "以下命题均不出自讲义。它们回答讲义没有展开的问题，检验方法与前面相同。",
    ),
    "second_note": Text("Second note, §", "第二份讲义 §"),
    "corrected": Text("corrects the notes", "更正了讲义"),
    "place": Text("In the notes", "讲义出处"),
    "evidence": Text("Evidence", "检验结果"),
    "for_correction": Text("For the correction", "对更正的检验"),
    "sentence": Text("{words}. ", "{words}。"),
    "defaults": Text("its parameters:", "所用参数："),
    "made_by": Text("Made by", "生成命令："),
}

TERMS = {
    Text("reward-to-go", "后续回报"): Text(
        "The return from a step onwards.", "即讲义中的 reward-to-go，从某一步起的回报。"
    ),
    Text("baseline", "基线"): Text(
        "What is subtracted from a return before it weights a score.",
        "即讲义中的 baseline，加权之前从回报中减去的量。",
    ),
    Text("$V_t(s)$", "$V_t(s)$"): Text(
        "The expected reward-to-go. With a horizon it depends on the step as well as the state.",
        "后续回报的期望。时域有限时，它不仅取决于状态，也取决于时间步。",
    ),
    Text("critic", "critic"): Text(
        "An estimate of $V$ or $Q$ that stands in for sampled rewards.",
        "评论家，即对 $V$ 或 $Q$ 的估计，用来代替采样得到的奖励。",
    ),
    Text("logit", "logit"): Text(
        "An action's preference. A softmax makes its probability proportional to the exponential.",
        "动作的偏好值。softmax（归一化指数函数）使动作的概率与它的指数成正比。",
    ),
    Text("TD, GAE", "TD、GAE"): Text(
        "Temporal differences, and generalised advantage estimation.", "时序差分、广义优势估计。"
    ),
    Text("total variance", "总方差"): Text(
        "The sum of the variances of a gradient's components.", "梯度各分量的方差之和。"
    ),
}

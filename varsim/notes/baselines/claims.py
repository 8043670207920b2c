"""Section 5: subtracting what ignores the action is free; other changes to the weight are not."""

from numpy.linalg import norm

from varsim import closed_forms
from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.baselines import experiments
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import above, below, differs, equal, identity
from varsim.statistics.estimate import Estimate


@claim(
    "baseline-unbiased",
    experiments.state_baselines,
    section="5",
    rank=1,
    notes="3.13–3.15, 5.4",
    title=Text("A baseline adds no bias", "基线不引入偏差"),
    statement=Text(
        r"Subtracting any $b(s)$ from the return, or an average of earlier batches' returns, "
        r"leaves the mean at $\nabla J$. A good baseline lowers the variance, and a bad "
        r"one raises it.",
        r"从回报中减去任意的 $b(s)$，或减去此前各批回报的平均，期望仍是 $\nabla J$。"
        r"好的基线降低方差，差的基线反而增大方差。",
    ),
    assumptions=Text(
        "Given the state, the baseline does not depend on the action taken.",
        "给定状态后，基线与所选的动作无关。",
    ),
)
def baseline_unbiased(r: experiments.StateBaselines) -> Argument:
    means, size = (
        Estimate.stack(m.mean for m in (r.constant, r.by_state, r.value)),
        norm(r.gradient),
    )
    kinds = [Text("a constant", "常数"), Text("some $b(s)$", "任取的 $b(s)$"), Text("$V$", "$V$")]
    what = Text(r"The mean estimate, against $\nabla J$", r"估计的均值，对照 $\nabla J$")
    yield (unbiased := equal(what, means, r.gradient, margin=0.03, of=size, at=kinds))
    yield unbiased.planted(
        Text("A baseline that depends on the action", "依赖动作的基线"),
        measured=Estimate.stack([r.by_action.mean] * 3),
    )
    moving = Text(
        "The same, with a moving average of earlier returns", "以此前回报的滑动平均为基线"
    )
    yield equal(moving, r.moving_average.mean, r.gradient, margin=0.1, of=size)
    yield below(
        Text("The variance with $b=V$, over that with none", "$b=V$ 时的方差与无基线时的方差之比"),
        r.value.total_variance / r.none.total_variance,
        1,
    )
    yield above(
        Text(
            "The variance with $b=-V$, over that with none", "$b=-V$ 时的方差与无基线时的方差之比"
        ),
        r.bad.total_variance / r.none.total_variance,
        1,
    )


@claim(
    "reward-offset",
    experiments.reward_offset,
    section="5",
    rank=2,
    notes="",
    title=Text("An offset on the rewards adds noise", "奖励的整体偏置会增大方差"),
    statement=Text(
        r"At a fixed horizon, adding $c$ to every reward leaves the gradient as it is and adds "
        r"variance in proportion to $c^2$, which the baseline $c(T-t)$ removes. Where episodes can "
        r"end early, the offset pays for staying, and changes the gradient itself.",
        r"时域固定时，给每个奖励加上 $c$ 不改变梯度，却增加与 $c^2$ 成正比的方差，而基线 $c(T-t)$ "
        r"可以消除它。若回合可以提前结束，这个偏置就是在奖励“坚持下去”，梯度本身也随之改变。",
    ),
    assumptions=Text(
        r"No discount. The variances are for independent rewards of variance 1 and scores of ±1.",
        r"不打折扣。各方差对应于方差为 1 的独立奖励和取值 ±1 的得分。",
    ),
)
def reward_offset(r: experiments.RewardOffset) -> Argument:
    T, c, at = r.horizon, r.offsets, [f"c = {c:g}" for c in r.offsets]
    plain = closed_forms.reward_to_go_variance(T)
    grown = [closed_forms.reward_to_go_variance(T, reward_mean=each) for each in c]
    what = Text(
        "The variance, against $T(T+1)/2+c^2T(T+1)(2T+1)/6$",
        "方差，对照 $T(T+1)/2+c^2T(T+1)(2T+1)/6$",
    )
    yield (squares := equal(what, r.variance, grown, margin=0.025, at=at))
    yield squares.planted(Text("An offset changes nothing", "偏置毫无影响"), predicted=plain)
    removed = Text("The variance with the baseline $c(T-t)$", "使用基线 $c(T-t)$ 时的方差")
    yield equal(removed, r.variance_with_baseline, plain, margin=0.025, at=at)

    same = Text(
        "The gradient on three states with the offset, against that without",
        "三状态问题加上偏置后的梯度，对照不加偏置时的梯度",
    )
    rounding = 1e-9 + 1e-15 * abs(c[-1]) * T**2  # values of size cT, over T steps
    yield identity(same, r.offset_gradient, r.gradient, tolerance=rounding)
    sampled = Text(
        "Its estimate, with a baseline that depends on $t$", "使用依赖 $t$ 的基线时它的估计"
    )
    yield equal(
        sampled,
        r.mean_with_baseline,
        r.gradient,
        margin=0.02,
        of=norm(r.gradient),
        tolerance=rounding,
    )
    stopping = Text(
        "With an action that stops, and $1+c$ for each of up to 3 steps: the gradient is $(1+c)/2$",
        "有一个动作会结束回合，至多 3 步、每步奖励 $1+c$：梯度为 $(1+c)/2$",
    )
    yield equal(stopping, r.terminating_mean, (1 + c[-1]) / 2, margin=0.02)


@claim(
    "action-baseline",
    experiments.action_baselines,
    section="5",
    rank=3,
    notes="3.15",
    title=Text("A baseline that sees the action can bias", "依赖动作的基线可能引入偏差"),
    statement=Text(
        r"A baseline $b(s,a)$ takes $E[\psi b|s]$ out of each step. That is a bias unless it is 0, "
        r"and with $b=Q$ it is the whole gradient. Adding the term back restores the mean.",
        r"基线 $b(s,a)$ 在每一步减去了 $E[\psi b|s]$。只要这一项不为 0 就有偏差；取 $b=Q$ 时，"
        r"减去的正是整个梯度。把这一项解析地加回去，期望即可恢复。",
    ),
    assumptions=Text(
        "The correction sums over the actions, so it needs $b$ at every one of them.",
        "修正项要对所有动作求和，因此需要知道每个动作的 $b$。",
    ),
)
def action_baseline(r: experiments.ActionBaselines) -> Argument:
    size = norm(r.gradient)
    arbitrary = Text(
        r"The mean with some $b(s,a)$ is not $\nabla J$", r"任取 $b(s,a)$，均值不是 $\nabla J$"
    )
    yield differs(arbitrary, r.arbitrary, r.gradient, margin=0.03, of=size)
    yield equal(Text("The mean with $b=Q$", "$b=Q$ 时的均值"), r.q, 0, margin=0.03, of=size)
    corrected = Text(
        "The mean with that $b(s,a)$ and the correction", "同一个 $b(s,a)$ 加上修正项后的均值"
    )
    yield (restored := equal(corrected, r.corrected, r.gradient, margin=0.04, of=size))
    yield restored.planted(Text("The correction left out", "漏掉修正项"), measured=r.arbitrary)
    orthogonal = Text(
        r"Three equally likely arms with scores −1, 0, 1 and $b$ = 2, −5, 2, so that $E[\psi b]=0$",
        r"三个等概率的臂，得分为 −1、0、1，$b$ 为 2、−5、2，从而 $E[\psi b]=0$",
    )
    yield equal(orthogonal, r.orthogonal, r.arms_gradient, margin=0.01)


@claim(
    "dividing-by-return",
    experiments.divisors,
    section="5",
    rank=4,
    notes="5.4",
    title=Text("Dividing is no substitute for subtracting", "除法不能代替减法"),
    statement=Text(
        r"Dividing the weights by a constant $c$ divides the mean by $c$ and the variance by "
        r"$c^2$, so nothing is gained. Dividing by something random, such as the return or the "
        r"episode's length, biases the estimate.",
        r"把权重除以常数 $c$，均值变为 $1/c$ 倍、方差变为 $1/c^2$ 倍，毫无收益。除以回报、回合长度"
        r"之类的随机量，则会引入偏差。",
    ),
    assumptions=Text(
        "The random divisor depends on the actions. Three equally likely arms pay 4, 1 and 1.",
        "随机的除数与动作有关。三个等概率的臂，奖励分别为 4、1、1。",
    ),
)
def dividing_by_return(r: experiments.Divisors) -> Argument:
    c, gradient, size = r.divisor, r.undivided.truth, norm(r.undivided.truth)
    mean = Text(r"The mean with $c$ = {c}, times $c$", r"$c$ = {c} 时的均值乘以 $c$").format(
        c=number(c)
    )
    yield (rescaled := equal(mean, r.by_constant.mean * c, gradient, margin=0.02, of=size))
    yield rescaled.planted(
        Text("The return as the divisor, rescaled by its mean", "改为除以回报，再乘回其均值"),
        measured=r.by_return.mean * 2,
    )
    variance = Text(
        "The variance times $c^2$, over that undivided", "方差乘以 $c^2$ 后与原方差之比"
    )
    yield equal(
        variance, r.by_constant.total_variance * c**2 / r.undivided.total_variance, 1, margin=0.025
    )
    lost = Text(
        "Over the return every weight is 1, and the mean is 0", "除以回报后权重恒为 1，均值为 0"
    )
    yield equal(lost, r.by_return.mean, 0, margin=0.01, of=size)
    at = [
        Text("a sum over steps", "对各步求和"),
        Text("a mean, with $V$", "对各步取平均，基线为 $V$"),
        Text("a mean, no baseline", "对各步取平均，无基线"),
    ]
    what = Text("The mean estimate for the logit of going on", "“继续”这一 logit 的估计均值")
    yield Correction(
        notes=Text(
            "The loss in 5.4, a mean over the episode's steps, is REINFORCE with a baseline.",
            "5.4 中对回合内各步取平均的损失，就是带基线的 REINFORCE。",
        ),
        instead=Text(
            "The number of steps is a random divisor. It biases the estimate, and then even the "
            "baseline changes the mean.",
            "步数是一个随机的除数。它使估计有偏，此时连基线也会改变期望。",
        ),
        example=Text(
            "Each of at most 3 steps pays 1, and a fair choice stops or goes on. The gradient is "
            "1/2; the loss gives 59/192 with the exact $V$, and 1/48 with no baseline.",
            "至多 3 步，每步奖励为 1，等概率地选择停止或继续。梯度是 1/2；而该损失在使用精确的 $V$ "
            "时给出 59/192，无基线时给出 1/48。",
        ),
        checks=[equal(what, r.example, [1 / 2, 59 / 192, 1 / 48], margin=0.03, of=0.5, at=at)],
    )

"""Section 5: subtracting what ignores the action is free; other changes to the weight are not."""

from typing import Any

from numpy.linalg import norm

from varsim import closed_forms
from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.notes.baselines import experiments
from varsim.notes.framework import phrases
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import (
    above,
    below,
    cancellation,
    differs,
    equal,
    identity,
    unbiased,
)
from varsim.notes.framework.setting import noise_setting, uniform
from varsim.notes.framework.setup import Setup
from varsim.problems import toys
from varsim.statistics.estimate import Estimate

_STOP_OR_GO = Text(
    "Every step pays; action 0 goes on, and action 1 stops.",
    "每一步都有奖励；动作 0 表示继续，动作 1 表示停止。",
)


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
        "Given the state and the step, the baseline does not depend on the action taken.",
        "给定状态和时间步后，基线与所选的动作无关。",
    ),
    expected=phrases.BY_DIFFERENTIATION,
    sampled=phrases.EPISODES,
)
def baseline_unbiased(
    r: experiments.StateBaselines,
    *,
    baseline: float,
    horizon: int,
    gamma: float,
    reward_mean: float,
) -> Argument:
    by_state, by_action = formula("b(s)"), formula("b(s,a)")
    columns = {by_state: experiments.BY_STATE[:, None], by_action: experiments.BY_ACTION}
    yield phrases.three_states(columns, horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    means = Estimate.stack(each.mean for each in (r.constant, r.by_state, r.value))
    kinds = [f"b = {number(baseline)}", by_state, formula("V_t(s)")]
    tolerance = cancellation(abs(reward_mean) + abs(baseline), horizon)
    what = Text(
        r"With each baseline, the mean estimate is $\nabla J$",
        r"无论用哪种基线，估计的期望都等于 $\nabla J$",
    )
    yield (mean := unbiased(what, means, r.gradient, margin=0.03, at=kinds, tolerance=tolerance))
    yield mean.planted(
        Text("A baseline may depend on the action too", "基线也可以依赖于动作"),
        measured=r.by_action.mean,
        at=(),
    )
    moving = Text(
        "So it is with a moving average of earlier returns", "以此前回报的滑动平均为基线时也是如此"
    )
    yield unbiased(moving, r.moving_average.mean, r.gradient, margin=0.1, tolerance=tolerance)
    yield below(
        Text(
            "$b=V_t(s)$ lowers the variance: its ratio to that with no baseline is below 1",
            "$b=V_t(s)$ 降低方差：与无基线时的方差之比小于 1",
        ),
        r.value.total_variance / r.none.total_variance,
        1,
    )
    yield above(
        Text("$b=-V_t(s)$ raises it: the ratio is above 1", "$b=-V_t(s)$ 增大方差：该比值大于 1"),
        r.bad.total_variance / r.none.total_variance,
        1,
    )


@claim(
    "reward-offset",
    experiments.reward_offset,
    section="5",
    rank=2,
    title=Text("An offset on the rewards adds noise", "给奖励加上常数会增大方差"),
    statement=Text(
        r"At a fixed horizon, adding $c$ to every reward leaves the gradient as it is and adds "
        r"variance that grows as $c^2$, which the baseline $c(T-t)$ removes. Where episodes can "
        r"end early, the offset pays for staying, and changes the gradient itself.",
        r"时域固定时，给每个奖励加上常数 $c$ 不改变梯度，但方差按 $c^2$ 增长，基线 $c(T-t)$ "
        r"可以消除这部分方差。若回合可以提前结束，$c$ 就成了对继续走下去的奖励，梯度本身也会改变。",
    ),
    assumptions=Text(
        r"No discount. The variances are for independent rewards of variance 1 and scores of ±1.",
        r"无折扣（$\gamma=1$）。计算方差时，各步奖励相互独立、方差为 1，得分函数取 ±1。",
    ),
    expected=phrases.BY_DIFFERENTIATION,
    sampled=phrases.EPISODES,
)
def reward_offset(r: experiments.RewardOffset) -> Argument:
    T, c, at = r.horizon, r.offsets, [f"c = {number(c)}" for c in r.offsets]
    noise = Text("Pure noise, shown at the largest $c$.", "纯噪声问题，表中取最大的 $c$。")
    yield Setup(noise, *noise_setting(T, c[-1]))
    yield phrases.three_states(horizon=T, gamma=1, reward_mean=c[-1])
    yield Setup(_STOP_OR_GO, *uniform(toys.stop_or_go(reward=1 + c[-1])))

    plain = closed_forms.reward_to_go_variance(T)
    grown = [closed_forms.reward_to_go_variance(T, reward_mean=each) for each in c]
    what = Text(
        "On pure noise the variance is $T(T+1)/2+c^2T(T+1)(2T+1)/6$",
        "在纯噪声问题上，方差等于 $T(T+1)/2+c^2T(T+1)(2T+1)/6$",
    )
    yield (squares := equal(what, r.variance, grown, margin=0.025, at=at))
    yield squares.planted(
        Text("An offset leaves the variance as it is", "加上常数不改变方差"), predicted=plain
    )
    removed = Text(
        "With the baseline $c(T-t)$ it is $T(T+1)/2$ again",
        "减去基线 $c(T-t)$ 后，方差回到 $T(T+1)/2$",
    )
    yield equal(removed, r.variance_with_baseline, plain, margin=0.025, at=at)

    same = Text(
        "On three states, the gradient with the offset is that without",
        "在三状态问题上，加上常数前后的梯度相同",
    )
    tolerance = cancellation(c[-1], T)
    yield identity(same, r.offset_gradient, r.gradient, tolerance=tolerance, axes="s, a")
    sampled = Text(
        "So is the mean estimate, with the baseline $(c+1)(T-t)$",
        "以 $(c+1)(T-t)$ 为基线，估计的期望也等于这个梯度",
    )
    yield unbiased(sampled, r.mean_with_baseline, r.gradient, margin=0.02, tolerance=tolerance)
    stopping = Text(
        "Where an action stops, and each step pays $1+c$, the gradient for going on is $(1+c)/2$",
        "若可以选择停止、每步奖励为 $1+c$，则“继续”的 logit 的梯度为 $(1+c)/2$",
    )
    yield equal(stopping, r.terminating_mean, (1 + c[-1]) / 2, margin=0.02)


@claim(
    "action-baseline",
    experiments.action_baselines,
    section="5",
    rank=3,
    notes="3.15",
    title=Text("A baseline that sees the action can bias", "依赖于动作的基线可能引入偏差"),
    statement=Text(
        r"A baseline $b(s,a)$ takes $E[\psi b|s]$ out of each step. That is a bias unless it is 0, "
        r"and with $b=Q$ it is the whole gradient. Adding the term back restores the mean.",
        r"基线 $b(s,a)$ 使每一步的期望少了 $E[\psi b|s]$。这一项不为 0 就会带来偏差；取 $b=Q$ 时，"
        r"减掉的正是整个梯度。把这一项解析地加回去，期望即可恢复。",
    ),
    assumptions=Text(
        "The correction sums over the actions, so it needs $b$ at every one of them.",
        "修正项要对所有动作求和，因此需要知道每个动作的 $b$。",
    ),
    expected=phrases.BY_DIFFERENTIATION,
    sampled=phrases.EPISODES,
)
def action_baseline(r: experiments.ActionBaselines, *, horizon: int, gamma: float) -> Argument:
    b = formula("b(s,a)")
    yield phrases.three_states({b: experiments.BY_ACTION}, horizon=horizon, gamma=gamma)
    arms = Text("Three arms with scores −1, 0 and 1.", "三个臂，得分函数分别为 −1、0、1。")
    yield Setup(arms, *experiments.three_arms(), {b: experiments.ORTHOGONAL})

    near: dict[str, Any] = {"margin": 0.03, "of": norm(r.gradient), "axes": "s, a"}
    arbitrary = Text(
        r"With this $b(s,a)$ the estimate is biased: its mean is not $\nabla J$",
        r"使用表中的 $b(s,a)$ 时估计有偏：期望不等于 $\nabla J$",
    )
    yield differs(arbitrary, r.arbitrary, r.gradient, **near)
    yield equal(Text("With $b=Q$ the mean is 0", "取 $b=Q$ 时期望为 0"), r.q, 0, **near)
    corrected = Text(
        r"With this $b(s,a)$ and the correction, the mean is $\nabla J$",
        r"同一个 $b(s,a)$ 加上修正项后，期望等于 $\nabla J$",
    )
    yield (restored := unbiased(corrected, r.corrected, r.gradient, margin=0.04))
    yield restored.planted(
        Text("The correction can be left out", "修正项可以省略"), measured=r.arbitrary
    )
    orthogonal = Text(
        r"On the three arms $E[\psi b]=0$, and the mean is $\nabla J$ with no correction",
        r"在三臂问题上 $E[\psi b]=0$，不加修正项，期望也等于 $\nabla J$",
    )
    yield unbiased(orthogonal, r.orthogonal, r.arms_gradient, margin=0.01)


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
        r"episode's length, can bias the estimate.",
        r"把权重除以常数 $c$，期望变为原来的 $1/c$、方差变为 $1/c^2$，并无收益。除以回报、回合长度"
        r"之类的随机量，则可能引入偏差。",
    ),
    assumptions=Text("The random divisor depends on the actions.", "随机的除数与动作有关。"),
    expected=phrases.BY_VALUES,
    sampled=phrases.EPISODES,
)
def dividing_by_return(r: experiments.Divisors) -> Argument:
    yield Setup(Text("Three equally likely arms.", "三个等概率的臂。"), *experiments.one_good_arm())
    yield Setup(_STOP_OR_GO, *uniform(toys.stop_or_go()))
    c, gradient = r.divisor, r.undivided.truth
    mean = Text(
        r"Divided by $c$ = {c}, the mean times $c$ is $\nabla J$",
        r"除以 $c$ = {c} 后，期望的 $c$ 倍等于 $\nabla J$",
    ).format(c=number(c))
    yield (rescaled := unbiased(mean, r.by_constant.mean * c, gradient, margin=0.02))
    yield rescaled.planted(
        Text(
            r"Divided by the return, the mean times the mean return is $\nabla J$",
            r"除以回报后，期望乘以平均回报等于 $\nabla J$",
        ),
        measured=r.by_return.mean * 2,
    )
    variance = Text(
        "The variance times $c^2$ is as it was: their ratio is 1",
        "方差的 $c^2$ 倍与原方差相等：比值为 1",
    )
    yield equal(
        variance, r.by_constant.total_variance * c**2 / r.undivided.total_variance, 1, margin=0.025
    )
    lost = Text(
        "Divided by the return, every weight is 1, and the gradient is lost: the mean is 0",
        "除以回报后权重恒为 1，梯度信号完全消失：期望为 0",
    )
    yield equal(lost, r.by_return.mean, 0, margin=0.01, of=norm(gradient), axes="s, a")
    at = [
        Text("a sum over steps", "按步求和（无基线）"),
        Text("a mean, with $V$", "按步平均 + $V$"),
        Text("a mean, no baseline", "按步平均（无基线）"),
    ]
    what = Text(
        "For the logit of going on, only the sum gives the gradient 1/2; the means give 59/192 "
        "and 1/48",
        "对“继续”的 logit，只有按步求和给出梯度 1/2；按步平均则给出 59/192 和 1/48",
    )
    yield Correction(
        notes=Text(
            "The loss in 5.4, a mean over the episode's steps, is REINFORCE with a baseline.",
            "5.4 节中对回合内各步取平均的损失，就是带基线的 REINFORCE。",
        ),
        instead=Text(
            "The number of steps is a random divisor. It biases the estimate, and then even the "
            "baseline changes the mean.",
            "步数是一个随机的除数，它使估计有偏；此时连基线也会改变期望。",
        ),
        example=Text(
            "Each of at most 3 steps pays 1, and a fair choice goes on (score +1/2) or stops "
            "(−1/2). The four episodes have chances 1/2, 1/4, 1/8 and 1/8. Summed over steps, "
            "their estimates are −1/2, 1/2, 2 and 3, of mean 1/2. Divided by the lengths 1, 2, 3 "
            "and 3, their mean is 1/48; and 59/192 if $V_t$ = 7/4, 3/2, 1 is subtracted first.",
            "至多 3 步，每步奖励为 1，等概率地选择继续（得分函数取 +1/2）或停止（取 −1/2）。"
            "四种轨迹的概率为 1/2、1/4、1/8、1/8。按步求和，估计值依次为 −1/2、1/2、2、3，"
            "期望是 1/2。分别除以长度 1、2、3、3 后，期望变成 1/48；"
            "若先减去 $V_t$ = 7/4、3/2、1，则是 59/192。",
        ),
        checks=[equal(what, r.example, [1 / 2, 59 / 192, 1 / 48], margin=0.03, of=0.5, at=at)],
    )

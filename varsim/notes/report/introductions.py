"""A few lines to open each section of the page."""

from typing import NamedTuple

from varsim.common.text import Text


class Introduction(NamedTuple):
    text: Text
    equations: tuple[
        tuple[str, str], ...
    ] = ()  # each its number in the notes, or "", and its LaTeX


INTRODUCTIONS = {
    "2": Introduction(
        Text(
            r"The objective is the expected discounted return $R$. With the score "
            r"$\psi_t=\nabla_\theta\log\pi_\theta(a_t\mid s_t)$, its gradient is an expectation "
            "too, so trajectories can estimate it.",
            r"目标是折扣回报 $R$ 的期望。将得分函数记为 "
            r"$\psi_t=\nabla_\theta\log\pi_\theta(a_t\mid s_t)$，"
            "则目标的梯度也能写成期望，因而可以用采样的轨迹来估计。",
        ),
        (
            ("3.2", r"J(\theta)=\mathbb{E}[R],\quad R=\sum_t\gamma^t r_t"),
            ("3.8", r"\nabla_\theta J=\mathbb{E}\left[R\sum\limits_t\psi_t\right]"),
        ),
    ),
    "3": Introduction(
        Text(
            "Only the policy's factors of a trajectory's probability depend on the parameters, so "
            "the dynamics leave no trace in the gradient of its logarithm.",
            "轨迹概率的各个因子中，只有策略依赖于参数。取对数再求梯度，与环境动态有关的项就全部消失。",
        ),
        (("3.7", r"\nabla_\theta\log p_\theta(\tau)=\sum_t\psi_t"),),
    ),
    "4": Introduction(
        Text(
            r"An action cannot change the rewards before it, so its score needs only the "
            r"reward-to-go $\hat{Q}_t$. The outer $\gamma^t$ belongs to the identity.",
            r"动作不会影响在它之前的奖励，所以得分函数只需乘以后续回报 $\hat{Q}_t$。"
            r"外层的 $\gamma^t$ 是恒等式的一部分，不能省略。",
        ),
        (
            (
                "3.10",
                r"\nabla_\theta J=\mathbb{E}\left[\sum\limits_t\gamma^t\psi_t\hat{Q}_t\right]",
            ),
            ("", r"\hat{Q}_t=\sum_{u\geq t}\gamma^{u-t}r_u"),
        ),
    ),
    "5": Introduction(
        Text(
            "The score has mean zero in every state. Subtracting a number that does not depend on "
            "the action therefore changes the variance, for better or worse, and not the mean.",
            "得分函数在每个状态下的期望都是零。因此，减去一个与动作无关的量不改变期望，只改变方差："
            "可能变小，也可能变大。",
        ),
        (
            (
                "3.13",
                r"\nabla_\theta J=\mathbb{E}\left[\sum\limits_t\gamma^t\psi_t"
                r"(\hat{Q}_t-b(s_t))\right]",
            ),
        ),
    ),
    "6": Introduction(
        Text(
            "For one component $g$ of a trajectory's score, the variance is a parabola in the "
            "baseline. It is lowest at a mean of the return $r$ weighted by $g^2$.",
            "取整条轨迹得分函数的一个分量 $g$，方差是基线的二次函数，"
            "其最小值点是回报 $r$ 以 $g^2$ 为权的平均。",
        ),
        (("3.18", r"b^\star=\frac{\mathbb{E}[g^2r]}{\mathbb{E}[g^2]}"),),
    ),
    "7": Introduction(
        Text(
            "The notes name three sources of variance and sketch what their remedies do. Here "
            "each is measured.",
            "讲义列出了方差的三个来源，并用示意图说明各种对策的效果。这里给出每一项的实测值。",
        )
    ),
    "7′": Introduction(
        Text(
            "REINFORCE has no bias. Bias is what some remedies for variance cost: an inexact "
            "critic, a shorter discount, a clipped ratio, or a baseline from the same batch.",
            "REINFORCE 本身是无偏的。偏差是某些降方差手段的代价，例如不准确的 critic、"
            "更小的折扣因子、裁剪比值，以及取自同一批样本的基线。",
        )
    ),
    "8": Introduction(
        Text(
            r"Let scores have second moment $F$, and rewards be independent of each other and of "
            r"the actions, with mean zero and variance $\sigma^2$. Step $t$ is weighted by the "
            r"$T-t$ rewards still to come, so it adds $F\sigma^2(T-t)$ to the variance. The steps "
            r"add up, and a mean of $B$ trajectories divides their sum by $B$.",
            r"设得分函数的二阶矩为 $F$；各步奖励相互独立且与动作无关，均值为零，方差为 $\sigma^2$。"
            r"第 $t$ 步的权重是其后 $T-t$ 个奖励之和，因而贡献方差 $F\sigma^2(T-t)$。"
            r"把各步相加，再对 $B$ 条轨迹取平均，即得下式。",
        ),
        (
            ("3.21", r"T+(T-1)+\cdots+1=\frac{T(T+1)}{2}"),
            ("3.21′", r"\mathrm{Var}[\hat{g}_B]=\frac{F\sigma^2}{B}\cdot\frac{T(T+1)}{2}"),
        ),
    ),
    "9": Introduction(
        Text(
            r"Data from another policy $\mu$ needs a weight $W$, the product of a ratio $\rho_t$ "
            "from each step. If the ratios are independent with variance $v$, that of $W$ is "
            "exponential in $T$.",
            r"要使用行为策略 $\mu$ 采到的数据，就得乘上权重 $W$，即各步比值 $\rho_t$ 的连乘积。"
            "若各步比值相互独立、方差为 $v$，则 $W$ 的方差随 $T$ 指数增长。",
        ),
        (
            ("3.22", r"W=\prod_t\frac{\pi_\theta(a_t\mid s_t)}{\mu(a_t\mid s_t)}"),
            ("3.24", r"\mathrm{Var}[W]=(1+v)^T-1"),
        ),
    ),
    "10": Introduction(
        Text(
            "With the advantages held fixed, the estimate is the gradient of a weighted "
            "log-likelihood. Weights of 1 on a demonstrator's actions give behaviour cloning.",
            "把优势看作常数，梯度估计就是加权对数似然的梯度。"
            "若权重恒为 1、动作来自示范者，就是行为克隆。",
        ),
        (("3.25", r"\nabla_\theta\sum_{i,t}\hat{A}_t^i\log\pi_\theta(a_t^i\mid s_t^i)"),),
    ),
    "5.4": Introduction(
        Text(
            "The second note learns $V$ with a network, and weights each action by how much "
            "better than expected its return $G_t$ turned out.",
            "第二份讲义用价值网络学习 $V$，再按回报 $G_t$ 比预期高出多少给动作加权。",
        ),
        (("", r"\hat{A}_t=G_t-V(s_t)"),),
    ),
    "split": Introduction(
        Text(
            "Reveal an episode one event at a time: the start state, and then at each step the "
            "action, the transition and the reward's noise. Each event moves the expected "
            "estimate, and the mean squares of those moves add up to the variance.",
            "把一条轨迹逐个事件地揭晓：先是初始状态，然后是每一步的动作、状态转移和奖励噪声。"
            "每个事件都会改变估计量的条件期望，这些改变量的均方之和恰好就是方差。",
        )
    ),
    "off-policy": Introduction(
        Text(
            r"The doubly robust estimate of $J$ starts from a critic, and weights only the "
            r"critic's errors $\delta_t$. Its weight $w_t$ is the product $\rho_0\cdots\rho_t$, "
            r"which still grows exponentially. A marginal weight is instead the ratio of the two "
            r"policies' chances of being at $(s_t,a_t)$ at step $t$, by whatever path.",
            r"$J$ 的双重稳健估计以 critic 的预测为起点，只对 critic 的误差 $\delta_t$ 加权。"
            r"权重 $w_t$ 是连乘积 $\rho_0\cdots\rho_t$，其方差仍然指数增长。"
            r"边际权重则不问经由哪条路径，只取两个策略在第 $t$ 步处于 $(s_t,a_t)$ 的概率之比。",
        ),
        (
            ("", r"\hat{J}=V_0(s_0)+\sum_t\gamma^t w_t\delta_t"),
            ("", r"\delta_t=r_t+\gamma V_{t+1}(s_{t+1})-Q_t(s_t,a_t)"),
        ),
    ),
    "continuous": Introduction(
        Text(
            "A Gaussian policy adds noise to a mean action. The score function works as before. "
            "With a model that can be differentiated there is also the pathwise gradient: the "
            "derivative of the return, with the noise held fixed.",
            "高斯策略在平均动作上加入噪声，得分函数法照样适用。如果模型可微，"
            "还可以使用路径梯度：固定噪声，直接对回报求导。",
        ),
        (("", r"a_t=Ks_t+k+\sigma\epsilon_t"),),
    ),
}

"""The problems. Each is there to show a fault that the others would hide.

A prompt has at most three episodes, so that the batches stay few as the group size grows.
"""

from dataclasses import replace

from varsim.auditing.episodes import TOOL_OUTPUT, WIDTH, Episode, Logit, Problem, Step

FORCED = Step()
_INVEST = "The second step pays 0.5, or it pays 1 and the third pays 2."
PASS_RATES = (0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.99)


def everything() -> list[Problem]:
    """All but the problems with a KL term. A kind takes those that it can express."""
    fresh = one_step() + several_steps() + every_position() + responses() + discounted()
    return fresh + time_limits(0.9) + stale()


def bandit(right: Logit, high: float = 1.0, low: float = 0.0) -> list[Episode]:
    return [Episode("right", [right.yes(high)]), Episode("wrong", [right.no(low)])]


def filler(reward: float = 0.0, length: int = 1) -> list[Episode]:
    """A prompt with one possible response: it fills a batch's second group."""
    return [Episode("filler", [Step(reward), *[FORCED] * (length - 1)])]


def pass_rate(p: float) -> Problem:
    story = f"A response is right with probability {p:g} and earns 1, or else 0."
    return Problem(f"pass rate {p:g}", story, [bandit(Logit("right", p))])


def lottery(name: str, prize: float) -> Problem:
    gamble, odds = Logit("gamble"), 2 / prize
    episodes = [
        Episode("safe", [gamble.no(1)]),
        Episode("win", [gamble.yes(prize)], odds),
        Episode("lose", [gamble.yes(0)], 1 - odds),
    ]
    story = f"Take a sure 1, or gamble on winning {prize:g} with probability {odds:g}."
    return Problem(name, story, [episodes])


def one_step() -> list[Problem]:
    """For every kind: prompts of different difficulty, and rewards of every size and sign."""
    good, best = Logit("good", 0.7), Logit("best", 0.2)
    levels = [
        Episode("bad", [good.no(-2)]),
        Episode("fair", [good.yes(0.5)], 0.8),
        Episode("great", [good.yes(3)], 0.2),
    ]
    return [
        *map(pass_rate, (0.5, 0.1, 0.9)),
        lottery("lottery", 10),
        lottery("jackpot", 100),
        Problem(
            "three levels", "One action pays -2; the other mostly 0.5, and at times 3.", [levels]
        ),
        Problem("small costs", "The rewards are -0.01 and -0.03.", [bandit(best, -0.01, -0.03)]),
    ]


def several_steps() -> list[Problem]:
    """Uneven lengths, and rewards that come early, late and all along."""
    right, long, go = Logit("right"), Logit("long"), Logit("go on")
    first, second = Logit("first", 0.7), Logit("second", 0.2)
    lengths = [
        Episode("right", [right.yes(), Step(1)]),
        Episode("short", [right.no(), long.no()]),
        Episode("long", [right.no(), long.yes(), *[FORCED] * 6]),
    ]
    stopping = [
        Episode("one", [go.no(1)]),
        Episode("two", [go.yes(1), go.no(1)]),
        Episode("three", [go.yes(1), go.yes(1), Step(1)]),
    ]
    late = [
        Episode("right", [right.yes(), *[FORCED] * 7, Step(1)]),
        Episode("wrong", [right.no(), *[FORCED] * 8]),
    ]
    dense = [
        Episode("quit", [Step(0.5), first.no(-1)]),
        Episode("plain", [Step(0.5), first.yes(2), *[FORCED] * 6, second.no(-0.5)]),
        Episode("bonus", [Step(0.5), first.yes(2), *[FORCED] * 6, second.yes(1.5)]),
    ]
    return [
        Problem("uneven lengths", "A wrong answer earns 0 whether it is short or long.", [lengths]),
        Problem("stop or go on", "Every step pays 1, and there are at most three.", [stopping]),
        Problem("late reward", "The first action decides the reward of the ninth step.", [late]),
        Problem("dense rewards", "Two choices, with rewards before, on and after them.", [dense]),
        Problem("three steps", _INVEST, [_invest(Logit("invest", 0.3))]),
    ]


def every_position() -> list[Problem]:
    """One choice at each step in turn, which changes that step's reward and every later one."""
    act, problems = Logit("act", 0.4), []
    for t in range(WIDTH):
        before = [Step(0.25 * (u + 1)) for u in range(t)]
        after = [Step(0.5 + 0.25 * u) for u in range(WIDTH - 1 - t)]
        episodes = [
            Episode("yes", [*before, act.yes(1), *after]),
            Episode("no", [*before, act.no(-0.5), *[Step(-0.25)] * len(after)]),
        ]
        story = f"Of {WIDTH} steps, the policy chooses only at step {t}."
        problems.append(Problem(f"choice at step {t}", story, [episodes]))
    return problems


def _invest(invest: Logit, *gap: Step) -> list[Episode]:
    """Three steps, with a choice at the second and ``gap`` on each side of it."""
    return [
        Episode("no", [Step(0.5), *gap, invest.no(0.5), *gap, FORCED]),
        Episode("yes", [Step(0.5), *gap, invest.yes(1), *gap, Step(2)]),
    ]


def discounted() -> list[Problem]:
    take, wait = Logit("take"), Logit("wait", 0.3)
    trap = [
        Episode("now", [take.yes(1)]),
        Episode("never", [take.no(), take.no()]),
        Episode("later", [take.no(), take.yes(-6)]),
    ]
    patience = [
        Episode("now", [FORCED, wait.no(1)]),
        Episode("later", [FORCED, wait.yes(), FORCED, Step(2)]),
    ]
    return [
        Problem("shared logit", "One action pays +1 at once, or -6 a step later.", [trap], 0.5),
        Problem("patience", "Take 1 at the second step, or 2 at the fourth.", [patience], 0.9),
        Problem("delay", _INVEST, [_invest(Logit("invest", 0.3))], 0.9),
        Problem(
            "discounted tool output",
            f"{_INVEST} Masked tokens are not steps.",
            [_invest(Logit("invest", 0.3), TOOL_OUTPUT, TOOL_OUTPUT)],
            0.9,
        ),
    ]


def time_limits(gamma: float) -> list[Problem]:
    stay, turn = Logit("stay"), Logit("turn", 0.3)
    loop = [Episode("exit", [stay.no(1)]), Episode("stay", [stay.yes()], tail=10)]
    fork = [
        Episode("exit", [stay.no(0.5)]),
        Episode("ahead", [stay.yes(1), turn.no(), Step(1)], tail=-2),
        Episode("turn", [stay.yes(1), turn.yes(-1), FORCED], tail=4),
    ]
    return [
        Problem("time limit", "Exit for 1, or be cut off in a state worth 10.", [loop], gamma),
        Problem(
            "later limit", "Cut off after three steps in a state worth -2 or 4.", [fork], gamma
        ),
    ]


def responses() -> list[Problem]:
    """For batches of two prompts whose responses may hold masked tokens."""
    right, check = Logit("right"), Logit("check", 0.3)
    tool = [
        Episode("right", [right.yes(), TOOL_OUTPUT, Step(1)]),
        Episode("wrong", [right.no(), TOOL_OUTPUT, check.no()]),
        Episode("checked", [right.no(), TOOL_OUTPUT, check.yes(), TOOL_OUTPUT, Step(0.5)]),
    ]
    pair = [bandit(Logit("easy")), bandit(Logit("hard", 0.1))]
    apart = [filler(100), bandit(right)]
    return [
        Problem("tool output", "Masked tokens lie between the actions and the reward.", [tool]),
        Problem(
            "tool output, equal lengths",
            f"{_INVEST} Masked tokens lie between.",
            [_invest(Logit("invest", 0.3), TOOL_OUTPUT)],
        ),
        Problem("two prompts", "Pass rates 0.5 and 0.1 in one batch.", pair),
        Problem("rich neighbour", "The batch's other prompt always pays 100.", apart),
    ]


def stale() -> list[Problem]:
    """Ratios on each side of a clip with each sign of advantage, then beside each other feature."""
    first, second = Logit("first", 0.55, old=0.5), Logit("second", 0.33, old=0.3)
    drift = [
        Episode("quit", [first.no(0.5)]),
        Episode("wrong", [first.yes(), second.no()]),
        Episode("right", [first.yes(), second.yes(3)]),
    ]
    invest = Logit("invest", 0.45, old=0.5)
    cut = [
        Episode("exit", [first.no(0.5)]),
        Episode("ahead", [first.yes(1), second.no()], tail=2),
        Episode("turn", [first.yes(1), second.yes(-1)], tail=6),
    ]

    def moved(name: str, old: float, p: float, wrong: float = -1.0) -> Problem:
        story = f"Sampled at pass rate {old:g}; the policy now has {p:g}."
        return Problem(name, story, [bandit(Logit("right", p, old=old), low=wrong)])

    story = f"{_INVEST} The ratios are 1.1 and 0.9."
    return [
        moved("very stale", 0.05, 0.6, wrong=0),
        moved("stale, more right", 0.4, 0.5),  # 1.25 if right: between the usual upper clips
        moved("stale, less wrong", 0.6, 0.7),  # 0.75 if wrong
        moved("stale, worse", 0.5, 0.375),  # 0.75 if right and 1.25 if wrong
        moved("stale, much worse", 0.8, 0.2),  # 0.25 and 4, which is past a dual clip
        Problem("a little stale", "Two choices, with every ratio from 0.9 to 1.1.", [drift]),
        Problem("stale, discounted", story, [_invest(invest)], 0.9),
        Problem("stale tool output", story, [_invest(invest, TOOL_OUTPUT)]),
        Problem("stale time limit", "Two choices, then a state worth 2 or 6.", [cut]),
    ]


def divergence() -> list[Problem]:
    """Where the reference is not the policy. All are undiscounted: a KL term may be either."""
    first, second = Logit("first", 0.9, ref=0.5), Logit("second", 0.2, ref=0.6)
    two = [
        Episode("no", [first.no()]),
        Episode("yes-no", [first.yes(), second.no()]),
        Episode("yes-yes", [first.yes(), second.yes()]),
    ]
    story = "The policy has 0.9 where the reference has 0.5."

    def alone(logit: Logit) -> list[list[Episode]]:
        return [[Episode("yes", [logit.yes()]), Episode("no", [logit.no()])]]

    return [
        Problem("KL alone", f"No reward. {story}", alone(first)),
        Problem("KL downstream", "No reward. One choice decides if a second adds its KL.", [two]),
        Problem("KL, stale", f"No reward; sampled at 0.8. {story}", alone(replace(first, old=0.8))),
        Problem("KL and rewards", f"Rewards of 0 or 1. {story}", [bandit(first)]),
    ]


def filled(problem: Problem) -> Problem:
    """The problem with two prompts, so that B is the same on all of them."""
    second = filler(length=max(problem.lengths) if len(problem.lengths) == 1 else 1)
    return replace(problem, prompts=[*problem.prompts, second][:2])


def evened(problem: Problem) -> Problem:
    """The same problem, with every episode drawn out to the longest by steps that do nothing."""
    longest = max(problem.lengths)
    prompts = [
        [e._replace(steps=[*e.steps, *[FORCED] * (longest - e.length)]) for e in prompt]
        for prompt in problem.prompts
    ]
    return replace(problem, prompts=prompts)

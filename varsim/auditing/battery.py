"""The problems. Each is there to show a fault that the others would hide.

A prompt has at most three episodes, so that the batches stay few as the group size grows.
"""

from dataclasses import replace

from varsim.auditing.episodes import TOOL_OUTPUT, Episode, Logit, Problem, Step

FORCED = Step()


def bandit(right: Logit, high: float = 1.0, low: float = 0.0) -> list[Episode]:
    return [Episode("right", [right.yes(high)]), Episode("wrong", [right.no(low)])]


def filler(reward: float = 0.0) -> list[Episode]:
    """A prompt with one possible response: it fills a batch's second group."""
    return [Episode("filler", [Step(reward)])]


def pass_rate(p: float) -> Problem:
    story = f"A response is right with probability {p:g} and earns 1, or else 0."
    return Problem(f"pass rate {p:g}", story, [bandit(Logit("right", p, ref=p))])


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
        Problem("two prompts", "Pass rates 0.5 and 0.1 in one batch.", pair),
        Problem("rich neighbour", "The batch's other prompt always pays 100.", apart),
    ]


def stale() -> list[Problem]:
    first, second = Logit("first", 0.55, old=0.5), Logit("second", 0.33, old=0.3)
    drift = [
        Episode("quit", [first.no(0.5)]),
        Episode("wrong", [first.yes(), second.no()]),
        Episode("right", [first.yes(), second.yes(3)]),
    ]
    far = bandit(Logit("right", 0.6, old=0.05))
    return [
        Problem("very stale", "Sampled at pass rate 0.05; the policy now has 0.6.", [far]),
        Problem("a little stale", "Two choices, with every ratio from 0.9 to 1.1.", [drift]),
    ]


def divergence() -> list[Problem]:
    first, second = Logit("first", 0.9, ref=0.5), Logit("second", 0.2, ref=0.6)
    one = [Episode("yes", [first.yes()]), Episode("no", [first.no()])]
    two = [
        Episode("no", [first.no()]),
        Episode("yes-no", [first.yes(), second.no()]),
        Episode("yes-yes", [first.yes(), second.yes()]),
    ]
    return [
        Problem("KL alone", "No reward. The policy has 0.9 where the reference has 0.5.", [one]),
        Problem("KL downstream", "No reward. One choice decides if a second adds its KL.", [two]),
    ]


def filled(problem: Problem) -> Problem:
    """The problem with two prompts, so that B is the same on all of them."""
    return replace(problem, prompts=[*problem.prompts, filler()][:2])

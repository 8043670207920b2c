"""The command line: parse, call, print.

A command is a function that returns its exit status, or None for 0. Its module loads only when
it runs, which keeps ``varsim --help`` quick.
"""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError

from varsim import __version__
from varsim.common.errors import Unreliable
from varsim.common.typeset import printable

FAULT, BAD_INPUT, INCONCLUSIVE, INTERRUPTED, CUT_OFF = 1, 2, 3, 130, 141
VERDICT_STATUS = {"confirmed": 0, "refuted": FAULT, "inconclusive": INCONCLUSIVE}

_COMMANDS = {
    "reproduce": ("reproduce:reproduce", "Write every table, figure and check to a folder."),
    "explore": ("explore:explore", "Write a page on which sliders move exact results."),
    "list": ("listing:list_all", "List the claims, figures, tables and problems."),
    "check": ("check:check", "Check claims by closed form, exactly, and by sampling."),
    "figure": ("figure:figure", "Draw one figure."),
    "table": ("table:table", "Print one table."),
    "compare": ("compare:compare", "Compare estimators on a problem."),
    "audit": ("audit:audit", "Find out whether your own estimator is biased."),
}

app = App(
    name="varsim",
    help="What a policy-gradient estimator really estimates, and how noisy it is.",
    version=__version__,
)
for _order, (_name, (_target, _help)) in enumerate(_COMMANDS.items()):
    app.command(f"varsim.cli.{_target}", name=_name, help=_help, sort_key=_order)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False)
        with warnings.catch_warnings(action="ignore", category=Unreliable):  # results print theirs
            return command(*bound.args, **bound.kwargs) or 0
    except CycloptsError:  # already printed
        return BAD_INPUT
    except KeyboardInterrupt:
        print("varsim: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as in `varsim list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CUT_OFF  # not 0: the verdict that it was printing may be a fault
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        # cyclopts hides why a command's module would not load
        cause = f": {error.__cause__}" if type(error) is ImportError and error.__cause__ else ""
        lines = f"varsim: {error}{cause}".split("\n")
        print(*map(printable, lines), sep="\n", file=sys.stderr)
        return BAD_INPUT


def main() -> NoReturn:
    gc.set_threshold(200_000)  # or a tenth of a short command goes to rescanning its imports
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a locale may lack Chinese, or even "±"
            stream.reconfigure(errors="backslashreplace")
    if (status := run(sys.argv[1:])) == INTERRUPTED:
        sys.stdout.flush()
        os._exit(status)  # an ordinary exit would wait for a thread that is compiling
    gc.freeze()  # nothing needs collecting on the way out
    sys.exit(status)

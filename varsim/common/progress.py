"""A progress bar for long runs, shown only in a terminal or a notebook."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 1.0
_screen = threading.Lock()  # the outermost run owns the one bar


def watched() -> bool:
    """Whether a person is likely to be looking at standard error."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Give a function to call after each of ``total`` parts. The bar appears after a second."""
    if not (watched() and _screen.acquire(blocking=False)):
        yield lambda: None
        return
    began, done = time.monotonic(), 0
    show: Callable[[int], None] | None = None

    def advance() -> None:
        nonlocal done, show
        done += 1
        if show is None and done < total and time.monotonic() - began > _QUIET_SECONDS:
            show = stack.enter_context(_bar(label, total))
        if show is not None:
            show(done)

    with ExitStack() as stack:
        stack.callback(_screen.release)
        yield advance


@contextmanager
def _bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # Drawn as text even in a notebook, where rich would otherwise need ipywidgets.
    console = Console(stderr=True, force_jupyter=False, force_terminal=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda done: bar.update(task, completed=done)

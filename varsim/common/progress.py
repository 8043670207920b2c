"""A progress bar for long runs, shown only in a terminal or a notebook."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0
_screen = threading.Lock()  # the outermost run owns the one bar


def watched() -> bool:
    """Whether a person is likely to be looking at standard error."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], object]]:
    """Give a function to call after each of ``total`` parts. The bar appears after a second."""
    if not (watched() and _screen.acquire(blocking=False)):
        yield lambda: None
        return
    try:
        from tqdm import tqdm  # as text in a notebook too, where tqdm.auto wants ipywidgets

        with tqdm(desc=label, total=total, delay=_QUIET_SECONDS, leave=False) as bar:
            yield bar.update
    finally:
        _screen.release()

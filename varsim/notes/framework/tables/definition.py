"""What a table is: experiments, and a function that sets their results out in rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, get_args

from varsim.common import checks
from varsim.common.text import Language, Text
from varsim.notes.framework.tables.sheet import Sheet
from varsim.plotting.exhibit import Exhibit


class Table(Exhibit):
    """Call it with its experiments' results to get a ``Sheet``."""

    def __call__(self, *results: Any, lang: Language = "en") -> Sheet:
        """Set out the results of the table's experiments.

        Other Parameters
        ----------------
        lang : {"en", "zh"}
            English or Chinese.

        Returns
        -------
        Sheet
            It prints as Markdown, shows in a notebook, and has ``latex``, ``csv`` and ``html``.
        """
        self.check(results)
        checks.choice("lang", lang, get_args(Language))
        return Sheet(self.name, self.function(*results), lang)


def table(*experiments: Callable[..., Any], section: str, title: Text) -> Callable[..., Table]:
    """Define a table by a function from each experiment's result to its ``Contents``."""
    return partial(Table, experiments=experiments, section=section, title=title)

"""``varsim list [NAME...]``."""

import json as json_module
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from cyclopts import Parameter

from varsim.claims import all_claims
from varsim.cli import options
from varsim.common import checks
from varsim.common.text import Language, Text
from varsim.common.typeset import to_plain
from varsim.figures import FIGURES
from varsim.notes.framework.lab import Lab
from varsim.notes.framework.parameters import Experiment, as_options
from varsim.problems import CATALOGUE
from varsim.tables import TABLES

_HEADINGS = {
    "claims": Text("Claims (varsim check ID)", "命题（varsim check ID）"),
    "figures": Text("Figures (varsim figure NAME)", "图（varsim figure NAME）"),
    "tables": Text("Tables (varsim table NAME)", "表（varsim table NAME）"),
    "problems": Text("Problems (varsim compare NAME)", "问题（varsim compare NAME）"),
}
_HINT = Text(
    "'varsim list NAME' shows an item's parameters.", "用 varsim list NAME 查看某一项的参数。"
)


def list_all(
    *names: Annotated[
        str,
        Parameter(
            help="Some of claims, figures, tables and problems, or items whose parameters to show."
        ),
    ],
    json: Annotated[
        bool,
        Parameter(
            negative="", help="Print a list of objects: the claims, unless others are named."
        ),
    ] = False,
    lang: options.Lang = "en",
) -> None:
    """List the claims, figures, tables and problems."""
    items = list(_items(lang))
    known = dict.fromkeys([*_HEADINGS, *(item["id"] for item in items)])
    asked = {checks.choice("name", name, known) for name in names}
    asked = asked or ({"claims"} if json else set(_HEADINGS))
    items = [item for item in items if {item["kind"] + "s", item["id"]} & asked]
    if json:
        print(json_module.dumps(items, indent=2))
        return
    width, blocks = max(len(item["id"]) for item in items), []
    for kind, heading in _HEADINGS.items():
        lines = []
        for item in (item for item in items if item["kind"] + "s" == kind):
            lines.append(f"  {item['id']:{width}}  {to_plain(item['title'])}")
            if item["id"] in asked and item["parameters"]:
                lines.append(f"  {'':{width}}  {as_options(item['parameters'])}")
        blocks += ["\n".join([heading[lang], *lines])] * bool(lines)
    print(*blocks, *[_HINT[lang]] * (not names), sep="\n\n")


def _items(language: Language) -> Iterator[dict[str, Any]]:
    def item(kind: str, id: str, title: Text, experiments: Sequence[Experiment]) -> dict[str, Any]:
        defaults = Lab().parameters(*experiments)
        return {"id": id, "kind": kind, "title": title[language], "parameters": defaults}

    for id, claim in all_claims().items():
        # A listing runs nothing, but its objects have the keys that those of `varsim check` have.
        yield item("claim", id, claim.title, claim.experiments) | {"verdict": None}
    for kind, gallery in (("figure", FIGURES), ("table", TABLES)):
        yield from (item(kind, id, each.title, each.experiments) for id, each in gallery.items())
    yield from (item("problem", id, each.description, ()) for id, each in CATALOGUE.items())

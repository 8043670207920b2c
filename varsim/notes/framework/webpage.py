"""Fill in a page's template, with wording in one language and the fonts that it needs."""

import base64
from typing import Any

import jinja2
from markupsafe import Markup

from varsim.common import typeset
from varsim.common.text import Language, Text
from varsim.notes.framework.tables.markup import hypertext, mathml
from varsim.plotting.style import FONT

MATH_FONT = FONT.with_name("VarsimMath.woff")


def render(package: str, template: str, lang: Language, /, **values: Any) -> bytes:
    """The page that ``template``, in the package's ``templates`` folder, makes of ``values``."""

    def worded(text: Text | str, **fields: Any) -> str:
        text = text.format(**fields) if fields else text
        return text[lang] if isinstance(text, Text) else text

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters.update(
        t=lambda text, **fields: Markup(hypertext(worded(text, **fields))),
        plain=lambda text, **fields: typeset.to_plain(worded(text, **fields)),
        equation=lambda latex: Markup(mathml(latex, "block")),
        number=typeset.number,
        base64=lambda content: base64.b64encode(content).decode(),
    )
    # The reader may have no font for mathematics, or for Chinese.
    fonts = {"Varsim Math": MATH_FONT} | ({"Varsim Sans": FONT} if lang == "zh" else {})
    return templates.get_template(template).render(lang=lang, fonts=fonts, **values).encode()

"""Wording for users, kept in both languages side by side so that neither can go missing."""

from dataclasses import dataclass
from typing import Any, Literal

Language = Literal["en", "zh"]


@dataclass(frozen=True)
class Text:
    """One phrase in English and Chinese: ``Text("Variance", "方差")["zh"]``."""

    en: str
    zh: str

    def __getitem__(self, language: Language) -> str:
        return getattr(self, language)

    def __add__(self, other: "Text") -> "Text":
        return Text(self.en + other.en, self.zh + other.zh)

    def format(self, **values: Any) -> "Text":
        """Fill the ``{fields}`` of both; a ``Text`` among the values goes in by language."""

        def fill(language: Language) -> str:
            own = {k: v[language] if isinstance(v, Text) else v for k, v in values.items()}
            return self[language].format(**own)

        return Text(fill("en"), fill("zh"))

"""Cut the two bundled fonts out of Noto Sans CJK SC and Latin Modern Math.

Run this when a test reports a missing glyph. The sources default to those of Debian's packages
fonts-noto-cjk and fonts-lmodern.

    python scripts/maintenance/subset_font.py [NotoSansCJK-Regular.ttc latinmodern-math.otf]
"""

import sys
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTCollection, TTFont

PACKAGE = Path(__file__).resolve().parents[2] / "varsim"
FOLDER = PACKAGE / "plotting" / "font"
NOTO = "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc"
LATIN_MODERN = "/usr/share/texmf/fonts/opentype/public/lm-math/latinmodern-math.otf"
# Less common characters and signs that a lecturer's own titles are likely to hold.
TECHNICAL = "熵阈耦鞅赝酉弈悖佯阱骰甄冗瞬†‡→←⇒∂∇≈≠≤≥²³"


def span(first: str, last: str) -> set[str]:
    return set(map(chr, range(ord(first), ord(last) + 1)))


def for_words() -> set[str]:
    """Latin, punctuation, Greek, GB 2312's 3,755 common characters, and all in our source."""
    rows = [0xA1, 0xA3, 0xA6, *range(0xB0, 0xD8)]
    codes = (bytes([row, cell]) for row in rows for cell in range(0xA1, 0xFF))
    common = "".join(code.decode("gb2312", errors="ignore") for code in codes)
    source = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    return {*span(" ", "ſ"), *"−–—", *TECHNICAL, *common, *source}


def for_formulas() -> set[str]:
    """Upright and italic Latin and Greek, accents, and operators."""
    letters = span(" ", "¿") | span("Α", "ϵ") | span("𝐴", "𝑧") | span("𝛢", "𝜛") | set("ℎℝ𝔼")
    return letters | span("\u0300", "\u0307") | span("∀", "≥") | set("×÷ˆ―‖′…→⊤⋅⋆⋯")


def cut(font: TTFont, characters: set[str], family: str, suffix: str) -> None:
    cutter = subset.Subsetter(subset.Options(hinting=False, layout_features=[], name_IDs=["*"]))
    cutter.populate(text="".join(characters))
    cutter.subset(font)

    # A name of its own keeps the subset from hiding a full copy that the user has installed.
    name = family.replace(" ", "")
    for record in font["name"].names:
        if record.nameID in (1, 3, 4, 6, 16):
            record.string = name if record.nameID == 6 else family
    font["CFF "].cff.fontNames[0] = name
    font.flavor = "woff" if suffix == "woff" else None
    font.save(target := FOLDER / f"{name}.{suffix}")
    print(f"{target}: {len(font.getBestCmap()):,} characters, {target.stat().st_size:,} bytes")


def main(noto: str = NOTO, latin_modern: str = LATIN_MODERN) -> None:
    fonts = TTCollection(noto, recalcTimestamp=False).fonts
    sans = next(font for font in fonts if font["name"].getDebugName(1) == "Noto Sans CJK SC")
    cut(sans, for_words(), "Varsim Sans", "otf")
    cut(TTFont(latin_modern, recalcTimestamp=False), for_formulas(), "Varsim Math", "woff")


if __name__ == "__main__":
    main(*sys.argv[1:])

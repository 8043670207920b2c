"""Cut the font that varsim's figures use out of Noto Sans CJK SC.

Run this when a test reports a missing glyph. On Debian the source font is in fonts-noto-cjk.

    python scripts/maintenance/subset_font.py [NotoSansCJK-Regular.ttc]
"""

import sys
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTCollection

PACKAGE = Path(__file__).resolve().parents[2] / "varsim"
TARGET = PACKAGE / "figures" / "font" / "VarsimSans.otf"
DEBIAN = "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc"


def characters() -> set[str]:
    """Latin, punctuation, Greek, GB 2312's 3,755 common characters, and all in our source."""
    rows = [0xA1, 0xA3, 0xA6, *range(0xB0, 0xD8)]
    codes = (bytes([row, cell]) for row in rows for cell in range(0xA1, 0xFF))
    common = "".join(code.decode("gb2312", errors="ignore") for code in codes)
    source = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    return {*map(chr, range(0x20, 0x180)), *"−–—", *common, *source}


def main(source: str = DEBIAN) -> None:
    fonts = TTCollection(source, recalcTimestamp=False).fonts
    font = next(f for f in fonts if f["name"].getDebugName(1) == "Noto Sans CJK SC")
    cutter = subset.Subsetter(subset.Options(hinting=False, layout_features=[], name_IDs=["*"]))
    cutter.populate(text="".join(characters()))
    cutter.subset(font)

    # A name of its own keeps the subset from hiding a full copy that the user has installed.
    for record in font["name"].names:
        if record.nameID in (1, 3, 4, 6):
            record.string = "VarsimSans" if record.nameID == 6 else "Varsim Sans"
    font["CFF "].cff.fontNames[0] = "VarsimSans"
    font.save(TARGET)
    print(f"{TARGET}: {len(font.getBestCmap()):,} characters, {TARGET.stat().st_size:,} bytes")


if __name__ == "__main__":
    main(*sys.argv[1:])

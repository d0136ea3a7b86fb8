"""Drawing helpers for the map and the cover: escaping and measuring SVG text, and rendering PNG."""

from functools import cache
from html import escape
from pathlib import Path

import fontpkg_arimo

from watchline.text.escaping import xml_text

FONTS = "Arimo, Arial, 'Liberation Sans', Helvetica, sans-serif"
"""These fonts have the same widths, so text that is measured here fits in a browser too."""

_FONT_FILES = sorted(Path(fontpkg_arimo.ROOT).glob("files/*.ttf"), key=lambda path: "Italic" in path.name)
_BOLDER = 1.1


def xml(text: str) -> str:
    return escape(xml_text(text))


def width(text: str, size: float, *, bold: bool = False) -> float:
    """The text's width in pixels. A character that the font lacks counts as square, as in Chinese and Japanese."""
    return sum(_advances().get(ord(one), 1.0) for one in text) * size * (_BOLDER if bold else 1)


def wrapped(text: str, size: float, limit: float, *, bold: bool = False) -> list[str]:
    lines = [""]
    for word in text.split():
        if width(longer := f"{lines[-1]} {word}".strip(), size, bold=bold) <= limit:
            lines[-1] = longer
            continue
        if lines[-1]:
            lines.append("")
        for letter in word:
            if width(lines[-1] + letter, size, bold=bold) > limit:
                lines.append("")
            lines[-1] += letter
    return lines


def png(svg: str, zoom: float = 1) -> bytes:
    """Render SVG as PNG, or raise `ValueError`. Characters that Arimo lacks are drawn in the machine's fonts."""
    from resvg_py import svg_to_bytes  # Slow to load, and most commands draw nothing.

    return bytes(svg_to_bytes(svg, zoom=zoom, font_files=list(map(str, _FONT_FILES)), sans_serif_family="Arimo"))


@cache
def _advances() -> dict[int, float]:
    from fontTools.ttLib import TTFont  # Slow to load, and most commands draw nothing.

    with TTFont(_FONT_FILES[0], lazy=True) as font:
        metrics, em = font["hmtx"], font["head"].unitsPerEm
        return {code: metrics[glyph][0] / em for code, glyph in font.getBestCmap().items()}

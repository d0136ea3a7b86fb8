"""An edition's cover as SVG, and its alt text. Pure."""

from textwrap import shorten

from watchline.features.editions.pictures import FONTS, width, xml

_WIDTH, _HEIGHT, _LEFT = 1200, 630, 110
_NIGHT, _ORANGE, _GREY = "#12161f", "#ff9a3c", "#aeb6c4"
_ALT_SHORTEST, _ALT_LONGEST = 100, 160


def draw(publication: str, number: int, week_ending: str, hook: str, subhook: str) -> str:
    """The hook is kept to the middle, which is what survives when a network crops the picture."""
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}"'
            f' viewBox="0 0 {_WIDTH} {_HEIGHT}" font-family="{FONTS}" role="img">',
            f"<title>{xml(alt_text(publication, number, week_ending, hook, subhook))}</title>",
            f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="{_NIGHT}"/>',
            '<path d="M0 600C420 600 760 590 940 470S1140 130 1200 90V630H0z" fill="#1a2130"/>',
            f'<rect x="{_LEFT}" y="92" width="64" height="8" fill="{_ORANGE}"/>',
            _line(publication, 156, 40, "#fff", bold=True),
            _line(hook, 330, 76, "#fff", bold=True),
            _line(subhook, 402, 44, _ORANGE),
            _line(f"ISSUE {number:02}  ·  WEEK ENDING {week_ending}", 540, 26, _GREY),
            "</svg>\n",
        ]
    )


def alt_text(publication: str, number: int, week_ending: str, hook: str, subhook: str) -> str:
    words = " ".join(line if line.endswith(tuple(".?!,:")) else f"{line}." for line in (hook, subhook))
    text = f"Cover of {shorten(publication, 50, placeholder='…')}, issue {number}: {words}"
    for more in (f" Week ending {week_ending}.", " White and orange type on dark blue.", " It has no photograph."):
        text += more if len(text) < _ALT_SHORTEST else ""
    return text if len(text) <= _ALT_LONGEST else f"{text[: _ALT_LONGEST - 1]}…"


def _line(text: str, y: int, size: float, colour: str, *, bold: bool = False) -> str:
    size *= min(1, (_WIDTH - 2 * _LEFT) / max(1, width(text, size, bold=bold)))
    weight = ' font-weight="bold"' * bold
    return f'<text x="{_LEFT}" y="{y}" font-size="{size:.1f}" fill="{colour}"{weight}>{xml(text)}</text>'

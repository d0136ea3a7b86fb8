"""Step 12: the cover as SVG, and its alt text. If it cannot be drawn, the edition goes out as text."""

from textwrap import shorten

from watchline.features.editions import layout
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Cover, Theme, Work
from watchline.features.editions.pictures import FONTS, png, width, xml
from watchline.features.editions.questions import EditorQuestion, choice, needed
from watchline.features.editions.style import CoverDesign
from watchline.text.headings import clipped

_WIDTH, _HEIGHT, _LEFT = 1200, 630, 110
_PLAIN = CoverDesign()
_ALT_LONGEST = 160


def step(context: EditionContext) -> Work:
    theme, edition = _theme(context), context.edition
    words = context.persona.publication, edition.number, edition.start.week_ending, theme.hook, theme.subhook
    svg = draw(*words, context.persona.style.cover)
    if context.work.cover and context.work.cover.svg == svg:
        return Work(theme=theme)
    try:
        png(svg)
    except (ValueError, OSError, ImportError) as error:
        return Work(theme=theme, cover=Cover(failure=str(error) or type(error).__name__))
    return Work(theme=theme, cover=Cover(svg=svg, alt=alt_text(*words)))


def _theme(context: EditionContext) -> Theme:
    """The theme for the cover. If the headline has changed, ask the editor whether the hook still fits."""
    theme, headline = context.work.theme, layout.headline_in(context.work.body)
    assert theme
    if headline in ("", theme.headline):
        return theme
    lines = [f"The headline is now: {headline}", f"Is the cover still right? It says: {theme.hook} / {theme.subhook}"]
    blanks = needed("hook", "line 1", theme.hook), needed("subhook", "line 2", theme.subhook)
    choices = [choice("keep", "It is"), choice("change", "Change it", *blanks)]
    answer = context.ask(EditorQuestion("cover", lines, choices, headline))
    return theme.model_copy(update={"headline": headline, **answer.words})


def draw(publication: str, number: int, week_ending: str, hook: str, subhook: str, design: CoverDesign = _PLAIN) -> str:
    """The cover as SVG. The hook is in the middle, so that it survives when a social network crops the picture."""
    shape = [f'<path d="{design.shape}" fill="{design.shape_colour}"/>'] if design.shape else []
    mark = f'<rect x="{_LEFT}" y="92" width="64" height="8" fill="{design.accent}"/>'
    if design.logo:
        box = f'x="{_LEFT}" y="36" width="320" height="72" preserveAspectRatio="xMinYMax"'
        mark = f'<image {box} href="{design.logo}"/>'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}"'
            f' viewBox="0 0 {_WIDTH} {_HEIGHT}" font-family="{FONTS}" role="img">',
            f"<title>{xml(alt_text(publication, number, week_ending, hook, subhook))}</title>",
            f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="{design.background}"/>',
            *shape,
            mark,
            _line(publication, 156, 40, design.text, bold=True),
            _line(hook, 330, 76, design.text, bold=True),
            _line(subhook, 402, 44, design.accent),
            _line(f"ISSUE {number:02}  ·  WEEK ENDING {week_ending}", 540, 26, design.muted),
            "</svg>\n",
        ]
    )


def alt_text(publication: str, number: int, week_ending: str, hook: str, subhook: str) -> str:
    words = " ".join(line if line.endswith(tuple(".?!,:…")) else f"{line}." for line in (hook, subhook))
    text = f"Cover of {shorten(publication, 50, placeholder='…')}, issue {number}: {words}"
    if len(dated := f"{text} Week ending {week_ending}.") <= _ALT_LONGEST:
        return dated
    return clipped(text, _ALT_LONGEST)


def _line(text: str, y: int, size: float, colour: str, *, bold: bool = False) -> str:
    size *= min(1, (_WIDTH - 2 * _LEFT) / max(1, width(text, size, bold=bold)))
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{_LEFT}" y="{y}" font-size="{size:.1f}" fill="{colour}"{weight}>{xml(text)}</text>'

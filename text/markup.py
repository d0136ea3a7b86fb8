"""Converts markup to one line of plain text.

Entry hashes are taken over this text, so a change to what comes out needs a new `cursors.EXTRACTOR`.
No tree is built: nesting costs nothing, and the result does not vary with the version of libxml2.
"""

import re
from collections.abc import Iterable, Iterator
from html import unescape
from html.entities import html5

from watchline.text.blocks import BLOCK_CHARS, blocks, slices

_BLOCKS = """address article aside audio blockquote body br button canvas caption center dd details dialog
    dir div dl dt embed fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header
    hgroup hr html iframe legend li main marquee menu nav noscript object ol optgroup option p pre search
    section select summary table tbody td textarea tfoot th thead title tr ul video"""
_INLINES = """a abbr acronym area b base bdi bdo big blink cite code col colgroup data datalist del dfn em
    font i img input ins kbd label link map mark math meta meter nobr output param path picture progress q
    rp rt ruby s samp script slot small source span strike strong style sub sup svg template time track tt
    u var wbr"""
# The text that replaces each HTML element's tags. The key None is for comments and scripts.
_GAPS: dict[str | None, str] = {None: ""} | dict.fromkeys(_BLOCKS.split(), " ") | dict.fromkeys(_INLINES.split(), "")
ELEMENTS = frozenset(filter(None, _GAPS))
_BEFORE_BLOCK = re.compile(rf"(?=</?(?:{'|'.join(_BLOCKS.split())})[\s/>])", re.I)
_LINE_END = "\ue001"

# A tag ends at any "<" outside quotes, and what has no end runs to the end of the text. So a failed
# match is never scanned again from each later "<", which would take quadratic time.
_ATTRIBUTES = r"""(?:[^<>"']*+(?:(?<=[=\s])(?:"[^"]*+"|'[^']*+')[^<>"']*+){0,200}|[^<>]*+)"""
_NAME = r"[a-zA-Z][\w.-]*+(?::[\w.-]++)?(?=[\s/>])"
_MARKUP = re.compile(
    rf"""<(?:
        (?i:script)(?:\s[^<>]*+)?(?<!/)>.*?(?:</(?i:script)\s*+>|\Z)
      | (?i:style)(?:\s[^<>]*+)?(?<!/)>.*?(?:</(?i:style)\s*+>|\Z)
      | /?({_NAME}){_ATTRIBUTES}>
      | !--.*?(?:-->|\Z)
      | !\[CDATA\[
      | (?:!(?i:doctype)|!\[|\?xml)[^<>]*+>
      | (?:a|img|iframe|div|span|p)\s++[\w-]++=[^<>]*+\Z
    )""",
    re.S | re.X,
)
_TAG = re.compile(rf"<(/?)({_NAME}){_ATTRIBUTES}>")
_END_TAG = re.compile(rf"</({_NAME})")
_SURELY_HTML = re.compile(r"<(?:/[a-z]|!--|(?:p|br|hr|li)\s*+/?>|[a-z]++\s++[\w-]++=)", re.I)
_REFERENCE = re.compile(r"&(?:#[0-9]{1,8};?|#[xX][0-9a-fA-F]{1,8};?|[a-zA-Z][a-zA-Z0-9]{1,31}+(?:;|(?!=)))")
_CODE = ("script", "style")
_CODE_END = re.compile(r"</(?i:script|style)")
# A <script> or <style> with no end tag is a word, unless it has a `src` or code follows, as in a cut-off excerpt.
_CODE_AS_WORD = re.compile(r"<(?=(?i:script|style)(?![^<>]{0,200}src=)(?:\s[^<>]*+)?(?<!/)>(?![^<]{0,200}\{))")

_ODD_SPACES = re.compile("[\x0b\x0c\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")
# Joiners and direction marks stay: Persian, Hebrew and emoji are misspelt without them.
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]")


def plain(text: str) -> str:
    """Collapse white space, trim, and drop what could steer a terminal or cannot be encoded."""
    return _collapse(text).strip() if len(text) <= BLOCK_CHARS else _join_plain(slices(text))


def html_to_text(markup: str) -> str:
    """What a reader of this HTML would see. `Vec<T>` is kept: HTML has no such element."""
    if _CODE_AS_WORD.search(markup) and not _CODE_END.search(markup):
        markup = _CODE_AS_WORD.sub("&lt;", markup)
    # Some publishers escape a field and wrap it in CDATA as well.
    is_wrapped = "]" in markup and "<![CDATA[" in markup
    if len(markup) <= BLOCK_CHARS:
        return plain(_decode(_strip_markup(markup) if "<" in markup else markup, is_wrapped))
    return _join_plain(_decode(block, is_wrapped) for block in blocks(_between_tags(markup)))


def html_to_lines(markup: str) -> str:
    """Like `html_to_text`, but with each paragraph, cell or other block on a line of its own."""
    lines = html_to_text(_BEFORE_BLOCK.sub(_LINE_END, markup)).split(_LINE_END)
    return "\n".join(filter(None, map(str.strip, lines)))


def description_to_text(text: str) -> str:
    """The text of a field that states no type and is usually HTML, such as an RSS description."""
    return html_to_text(text) if is_html(text) else title_to_text(text)


def is_html(text: str) -> bool:
    return bool(_SURELY_HTML.search(text))


def title_to_text(text: str) -> str:
    """The text of a field that states no type and is usually plain. An unpaired tag is kept as a word."""
    if "<" not in text or len(text) > BLOCK_CHARS:
        return html_to_text(text)
    tags = list(_TAG.finditer(text))
    opened = {tag[2].lower() for tag in tags if not tag[1]}
    # A title with <script> tags is talking about them, and stripping them would drop the words in between.
    paired = {tag[2].lower() for tag in tags if tag[1]} & opened.difference(_CODE)
    pieces, position = [], 0
    for tag in tags:
        if tag[2].lower() in paired or _is_break_or_image(tag):
            pieces += [text[position : tag.start()].replace("<", "&lt;"), tag[0]]
            position = tag.end()
    pieces.append(text[position:].replace("<", "&lt;"))
    return html_to_text("".join(pieces))


def entities_decoded(text: str) -> str:
    """Decode the entities that publishers often put in a plain field. `AT&T` and `<dialog>` stay as they are."""
    return plain(_REFERENCE.sub(lambda found: _character(found) if found[0].endswith(";") else found[0], text))


def _collapse(text: str) -> str:
    text = text.replace("\n", " ").replace("\t", " ").replace("\r", " ").replace("\xa0", " ")
    if not text.isprintable():
        text = CONTROLS.sub("", _ODD_SPACES.sub(" ", text))
    # Faster than splitting into words.
    while "  " in text:
        text = text.replace("  ", " ")
    return text


def _join_plain(pieces: Iterable[str]) -> str:
    kept: list[str] = []
    for piece in map(_collapse, pieces):
        if piece := piece if kept and not kept[-1].endswith(" ") else piece.lstrip():
            kept.append(piece)
    return "".join([*kept[:-1], kept[-1].rstrip()]) if kept else ""


def _is_break_or_image(tag: re.Match[str]) -> bool:
    name = tag[2].lower()
    if name in ("br", "wbr"):
        before, after = tag.string[tag.start() - 1 : tag.start()], tag.string[tag.end() : tag.end() + 1]
        return "/" in tag[0] or before not in ("", " ") or after.isalnum()
    return name == "img" and "src=" in tag[0].lower()


def _strip_markup(markup: str) -> str:
    # This fast path works when every tag is a known one in lower case, as nearly all are.
    pieces = _MARKUP.split(markup)
    try:
        pieces[1::2] = [_GAPS[name] for name in pieces[1::2]]
    except KeyError:
        return "".join(_between_tags(markup))
    return "".join(pieces)


def _between_tags(markup: str) -> Iterator[str]:
    closed = {tag[1].lower() for tag in _END_TAG.finditer(markup)}
    position = 0
    for tag in _MARKUP.finditer(markup):
        start, end = tag.span()
        if start - position > BLOCK_CHARS:
            yield from slices(markup, position, start)
            position = start
        yield markup[position:start] + _gap(tag, closed)
        position = end
    yield from slices(markup, position)


def _gap(tag: re.Match[str], closed: set[str]) -> str:
    name = tag[1] and tag[1].lower()
    if name in _GAPS:
        return _GAPS[name]
    is_markup = name in closed or "=" in tag[0] or tag[0].endswith("/>")
    return "" if is_markup else tag[0]


def _decode(text: str, is_wrapped: bool) -> str:
    text = text.replace("]]>", "") if is_wrapped else text
    return _REFERENCE.sub(_character, text) if "&" in text else text


def _character(reference: re.Match[str]) -> str:
    # Whole names only: a browser's rules would turn "?a=1&copy=2" and "&notes" into symbols.
    written = reference[0]
    return unescape(written) if written[1] == "#" else html5.get(written[1:], written)

"""Fetched text stays text: how it is written into Markdown, links and terminals."""

import re
from urllib.parse import quote, urlsplit

from watchline.text.links import is_web

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
# A control sequence; an operating-system command, such as a hyperlink; a character set, as `tput sgr0` prints.
_TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-~])")
_MARKUP = re.compile(r"[\\`*_\[\]<>]")
_MARKUP_IN_PROSE = re.compile(r"[\\`*\[\]<>]|(?<![^\W_])_|_(?![^\W_])")
_LONE_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")
_PLAIN_URI = re.compile(r"https?://[\w.-]++(?:/[\w.~/?=&+,:-]*+)?", re.ASCII)
"""Matches a link that is valid as it stands, with nothing to quote, as most links are."""


def one_line(text: str) -> str:
    """The text without any character that moves a terminal's cursor, reorders text or starts another line."""
    return text if text.isprintable() else _CONTROLS.sub(" ", text)


def without_escapes(text: str) -> str:
    """Remove whole terminal escape sequences, such as colours, hyperlinks and cursor keys."""
    return _TERMINAL_ESCAPE.sub("", text)


def xml_text(text: str) -> str:
    """Like `one_line`, and also without U+FFFE and U+FFFF, which XML forbids."""
    return one_line(text).replace("\ufffe", "").replace("\uffff", "")


def json_escaped(line: str) -> str:
    """The same JSON, with the characters that `one_line` would replace written as escapes. A tab becomes a space."""
    return _CONTROLS.sub(lambda run: "".join(f"\\u{ord(one):04x}" if one != "\t" else " " for one in run[0]), line)


def markdown_title(text: str) -> str:
    return _MARKUP.sub(_escaped, one_line(text))


def markdown_prose(text: str) -> str:
    """Escape Markdown. An underscore inside a word is not markup, and stays so that an address can be copied."""
    return _MARKUP_IN_PROSE.sub(_escaped, one_line(text))


def web_uri(link: str) -> str:
    """The link as a valid http(s) URI, or "" if it is anything else."""
    if _PLAIN_URI.fullmatch(link):
        return link
    try:
        parts = urlsplit(link)
        host, _ = parts.hostname, parts.port
        if not is_web(link) or not host:
            return ""
        user, at, authority = parts.netloc.rpartition("@")
        if not authority.isascii():
            authority = authority.encode("idna").decode()
    except ValueError:
        return ""
    if not re.fullmatch(r"([\w.~-]+|\[[0-9A-Fa-f:.]+\])(:\d*)?", authority):
        return ""
    scheme, _, rest = re.sub("[\t\r\n]", "", link).partition("//")
    target, mark, fragment = rest[len(parts.netloc) :].partition("#")
    return f"{scheme}//{_quoted(user).replace('@', '%40')}{at}{authority}{_quoted(target)}{mark}{_quoted(fragment)}"


def markdown_link(link: str) -> str:
    return link if _PLAIN_URI.fullmatch(link) else web_uri(link).replace("(", "%28").replace(")", "%29")


def _escaped(markup: re.Match[str]) -> str:
    return f"\\{markup[0]}"


def _quoted(part: str) -> str:
    return _LONE_PERCENT.sub("%25", quote(part, safe="%/?:@!$&'()*+,;=", errors="replace"))

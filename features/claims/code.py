"""Extracts the code from a file: what is left without comments, docstrings, prose and white space."""

import posixpath
import re
import time
from functools import lru_cache
from typing import NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name, guess_lexer
from pygments.token import Comment, Error, Name, Other, String, Text, is_token_subtype

from watchline.features.claims.citations import UncheckableError

_MOST_CHARACTERS = 500_000
_SECONDS = 10
# In these three sets, a lower-case name is a whole module of Pygments lexers, and any other name is one lexer.
_NOT_CODE = {
    *("markup", "special", "textfmts", "bibtex", "typst", "email", "Rd", "Gherkin"),  # prose
    *("Haml", "Pug", "Scaml", "Slim"),  # templates in which Pygments does not tell markup from logic
    *("configs", "data", "json5", "diff", "console", "XML", "DTD", "Turtle", "YAML+Jinja"),  # settings and data
}
_CODE_AMID_PROSE = {"html", "templates", "PHP", "Literate Haskell", "Literate Agda", "Literate Idris"}
_CODE_AFTER_ALL = {"Docker", "Terraform"}
_DOCUMENT = re.compile(
    r"(?i)^(?:docs?|documentation)/|(?:^|/)(?:readme|changelog|changes|news|todo|licen[cs]e)\.(?:html?|\d)$"
    r"|(?:^|/)go\.mod$"  # Pygments takes it for Modula-2.
)
_TAG = re.compile(r"""<[!/][^<>]*>|<([a-z][a-z0-9]*+|[A-Z][A-Z0-9]*+)(?=[\s/>])((?:[^<>"']|"[^"<]*"|'[^'<]*')*+)>""")
_ACTIVE_TAGS = {"script", "form", "input", "button", "select", "textarea", "canvas"}
# A template's expression, an event handler, or a binding of Vue, Angular, Alpine or htmx.
_ACTIVE_ATTRIBUTE = re.compile(r"\{[{%]|\s(?:on[a-z]+|(?:[@:*(\[]|v-|ng-|x-|hx-)[\w.:)\]-]+)=")
_WORD = re.compile(r"\w+|\S")
_TO_DO = re.compile(r"\b(?:TODO|FIXME|XXX)\b|(?i:\bnot (?:yet )?implemented\b|[#/*-] ?(?:todo|fixme)\b)")
_NO_BODY = (
    r"(?:pass|\.\.\.|raise NotImplemented.*|(?:todo|unimplemented)!.*|TODO\(.*"
    r"|(?:throw|panic|raise)\b.*(?i:not ?(?:yet )?implemented|unimplemented|UnsupportedOperation|todo).*)"
)
_FILLER = re.compile(
    rf"{_NO_BODY}|[\s{{}}()\[\];,]*|end|<\?php|\?>|package [\w.]+;?|['\"]use strict['\"];?|export ?\{{ ?\}};?"
)
_EMPTY_RESULT = re.compile(r"return(?: ?(?i:none|null|nil|undefined|true|false|0|\[\]|\{\}|\(\)|\"\"|''),?)*;?")
_INSIDE_BRACKETS = re.compile(r"(?<=[(,])\n|\n(?=\))")
_EMPTY_BRACES = rf"\{{ ?{_NO_BODY}? ?\}}?\)?;?"
# A function's first line, with no real body on it: keyword style, an arrow or callback, or C and Java style.
_FUNCTION = re.compile(
    rf"(?:async )?def \w+(?:\(.*\)(?: ?->[^:]*)?: ?{_NO_BODY}?)?"
    rf"|(?:\w+ )*(?:function|func|fn|fun)\b[^{{}}]*{_EMPTY_BRACES}"
    rf"|[^{{}}]*(?:=>|function ?\(\)) ?{_EMPTY_BRACES}"
    rf"|(?!(?:if|else|for|while|switch|catch)\b)[\w<>\[\]*&:, ]+\([^;{{}}]*\)[^;{{}}=]*{_EMPTY_BRACES}"
)
_CLASS = re.compile(r"(?:\w+ )*class \w[^{}=]*(?:\{ ?\}?)?")
_DECLARATION = re.compile(rf"(?:import|from|use|using|#include)\b.*|@[\w.]+|{_CLASS.pattern}")
_TEST = re.compile(
    r"\bdef (?:self\.)?test\w*|\bfunc (?:Test|Fuzz|test)\w*\(|\bfunction test\w*\(|#\[(?:\w+::)?(?:rs)?test\b"
    r"|(?<![\w.])(?:Deno\.)?(?:it|test|specify|scenario)(?:\.(?:each|concurrent|only))?(?: ?\(| ['\"])"
    r"|@(?:Parameterized)?Test\b|@test |\[(?:Test|TestCase|TestMethod|Fact|Theory)\b|\bTEST(?:_F|_P|_CASE)?\("
)
_SKIP = re.compile(
    r"\b(?:mark|unittest|pytest|describe|it|test)\.(?:skip|xfail|todo)\b|\bx(?:it|describe)\b|\bt\.Skip"
    r"|#\[ignore|@(?:Disabled|Ignore|skip)\b"
)
_LONGEST_LINE = 300


class Code(NamedTuple):
    lines: tuple[str, ...] = ()
    to_dos: int = 0
    """The number of TODO, FIXME and similar notes in the file."""

    @property
    def words(self) -> list[str]:
        """The code's tokens, which are the same however it is laid out."""
        return _WORD.findall("\n".join(self.lines))

    @property
    def tests(self) -> int:
        return sum(len(_TEST.findall(line)) for line in self.lines)

    @property
    def skips(self) -> int:
        return sum(len(_SKIP.findall(line)) for line in self.lines)


def code_in(path: str, text: str) -> Code | None:
    """Return the code in a file's text, or None for prose, settings, data and unknown languages."""
    if _DOCUMENT.search(path):
        return None
    lexer = _lexer_for(posixpath.basename(path))
    if not lexer and text.startswith("#!"):
        lexer = guess_lexer(text[:200].partition("\n")[0])
    if not lexer or (_is_among(lexer, _NOT_CODE) and not _is_among(lexer, _CODE_AFTER_ALL)):
        return None
    if len(text) > _MOST_CHARACTERS:
        raise UncheckableError("it is too long to read as code", True)
    # Ruby and Perl stop reading at this line.
    return _lexed(lexer, text.partition("\n__END__\n")[0])


def is_stub(lines: list[str], *, has_to_do: bool, are_alone: bool) -> bool:
    """Whether these added lines are only a placeholder for code.

    Imports alone count as one only beside a new TODO, or if the file had no code before (`are_alone`).
    """
    lines = _INSIDE_BRACKETS.sub("", "\n".join(lines)).split("\n")
    said = [line for line in lines if len(line) > _LONGEST_LINE or not _FILLER.fullmatch(line)]
    if any(len(line) > _LONGEST_LINE for line in said):
        return False
    rest = [line for line in said if not _FUNCTION.fullmatch(line)]
    if has_to_do:
        rest = [line for line in rest if not _EMPTY_RESULT.fullmatch(line)]
    lacks_a_body = len(rest) < len(said) or any(map(_CLASS.fullmatch, rest))
    return all(map(_DECLARATION.fullmatch, rest)) and (has_to_do or are_alone or not said or lacks_a_body)


@lru_cache(maxsize=1000)
def _lexer_for(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(re.sub(r"\.[cm]([jt]s)$", r".\1", name))
    if found and found.name == "HTML":
        return get_lexer_by_name("html+django")  # Templates are usually named *.html too.
    return found() if found else None


def _is_among(lexer: Lexer, names: set[str]) -> bool:
    return lexer.name in names or lexer.__module__.rpartition(".")[2] in names


@lru_cache(maxsize=100)
def _lexed(lexer: Lexer, text: str) -> Code:
    has_prose = _is_among(lexer, _CODE_AMID_PROSE)
    if has_prose:
        text = re.sub(r"<(?=[\s\d=])", "&lt;", text)  # Pygments would read "1 < 2" as the start of a tag.
    kept, deadline = [], time.monotonic() + _SECONDS
    for kind, token in lexer.get_tokens(text):
        is_comment = is_token_subtype(kind, Comment) and kind not in (Comment.Preproc, Comment.PreprocFile)
        if is_comment or is_token_subtype(kind, String.Doc):
            kept.append("\n" * token.count("\n"))
        elif has_prose and kind in (Text, Other, Error, Name.Entity):
            kept.append(re.sub(r"\S", "", token))
        else:
            kept.append(token)
        if time.monotonic() > deadline:
            raise UncheckableError("it takes too long to read as code", True)
    code = _TAG.sub(_tag_if_active, "".join(kept)) if has_prose else "".join(kept)
    lines = (" ".join(line.split()) for line in code.split("\n"))
    return Code(tuple(filter(None, lines)), len(_TO_DO.findall(text)))


def _tag_if_active(tag: re.Match[str]) -> str:
    """Keep an HTML tag only if it has behaviour. A layout tag, such as `<p class="note">`, counts as prose."""
    is_active = tag[1] and (tag[1].lower() in _ACTIVE_TAGS or _ACTIVE_ATTRIBUTE.search(tag[2]))
    return tag[0] if is_active else ""

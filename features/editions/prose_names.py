"""Finds the names, versions, dates and figures in an editor's take, and checks that a text kept them."""

import html
import re
from collections.abc import Iterator

from readability.langdata import LANGDATA

from watchline.features.editions.rendered import blocks, sentences, without_addresses
from watchline.system.typed_files import composed

_TOKEN = re.compile(r"[$€£¥]?[^\W_]+(?:(?:[-_./&'+]|(?<=\d)[,:–](?=\d))[^\W_]+)*(?:%|\+\+|#)?")
_MONTH = re.compile(
    r"Jan(uary)?|Feb(ruary)?|Mar(ch)?|Apr(il)?|May|June?|July?|Aug(ust)?|Sep(t|tember)?|Oct(ober)?|(Nov|Dec)(ember)?"
)
_UNIT = re.compile(r"(?:[mb]|tr)illion|thousand|percent|[KMGT]i?B")
_NO_NAME = re.compile(r"I(?:'\w+)?|A|OK|IMH?O|FYI|BTW|TBH|PS|e\.g|i\.e|[ap]\.m")
_ORDINARY_ENDING = re.compile(
    r"\w{3}(?:ly|ing|ed|ments?|[aeiu]tions?|[cp]tions?|sions?|ity|ness|[ae]nce|ers|ists|ful|less|[ai]ble|ous|ive|ise|ize)$"
)
# Ordinary words that often start an editor's sentence, and that the library's list of easy words lacks.
_OPENERS = """
adopt agent already also although anyone assume audit avoid benchmark beware budget cannot compare consider context
data despite either engineer ensure evidence expect focus given hence however ignore instead issue key latency legal
meanwhile model nevertheless okay otherwise overall perhaps pilot plus policy prefer quality rather release require
result review risk significant skip software switch therefore thus try unless update upgrade useful vendor whether
worth
"""
_EASY = frozenset(LANGDATA["en"]["basicwords"]) | frozenset(_OPENERS.split())


def missing_names(take: str, text: str) -> list[str]:
    """The names in the plain-text `take` that do not appear whole in the rendered Markdown `text`."""
    shown = _normalised(" | ".join(without_addresses(block.text) for block in blocks(text)))
    take = re.sub(r"(?m)^[ \t]*\d+[.)](?=\s|$)", "", without_addresses(html.unescape(composed(take))))
    in_lower_case = {word for word in _TOKEN.findall(f"{take} {shown}") if word.islower()}
    code = [_normalised(span) for span in re.findall(r"`([^`\n]+)`", take)]
    lines = re.sub(r"`[^`\n]+`", "|", take).splitlines()
    named = [name for line in lines for one in sentences(_normalised(line)) for name in _names(one, in_lower_case)]
    return [name for name in dict.fromkeys([*named, *code]) if not _contains(shown, name)]


def _normalised(text: str) -> str:
    return " ".join(text.replace("’", "'").replace("\u2011", "-").split())


def _contains(text: str, name: str) -> bool:
    """Whether the text has the name by itself: 40% is not in 140%, nor GPT-5 in GPT-5.5."""
    before = r"(?<!\d[.,])" if name[:1].isdigit() else ""
    after = r"(?![.,]\d)" if name[-1:].isdigit() else ""
    return bool(re.search(rf"(?<![^\W_]){before}{re.escape(name)}{after}(?![^\W_])", text))


def _names(sentence: str, in_lower_case: set[str]) -> Iterator[str]:
    """Yield the names in a sentence. Adjacent words can form one name, as in `Gemma 4 12B` and `3 March 2026`."""
    start = end = 0
    last = ""
    for token in _TOKEN.finditer(sentence):
        word = re.sub(r"(?<!\d)((?:-[a-z]+)+|'(?:s|re|ve|ll|d))$|'s$", _kept_ending, token[0])
        opens = not re.search(r"[\w|][^:\"“(]*$", sentence[max(0, token.start() - 8) : token.start()])
        joins = bool(last) and sentence[end : token.start()] == " "
        is_unit = joins and last[-1].isdigit() and bool(_UNIT.fullmatch(word))
        if not is_unit and not _is_name(word, opens, in_lower_case):
            continue
        if not is_unit and not (joins and _belong_together(last, word)):
            yield from [sentence[start:end]] if last else []
            start = token.start()
        last, end = word, token.start() + len(word)
    yield from [sentence[start:end]] if last else []


def _kept_ending(ending: re.Match[str]) -> str:
    """The ending, if it is part of the name: it is in `acme/build-tools`, but not in `Rust-based` or `Rust's`."""
    return ending[0] if ending[0][0] == "-" and re.search(r"[/\d]", ending.string) else ""


def _is_name(word: str, opens: bool, in_lower_case: set[str]) -> bool:
    if _NO_NAME.fullmatch(word):
        return False
    if re.search(r"\d|\w\w[._]\w\w|/.*-|-.*/", word) or any(letter.isupper() for letter in word[1:]):
        return True
    return word[0].isupper() and not (opens and _is_ordinary(word.lower(), in_lower_case))


def _is_ordinary(word: str, in_lower_case: set[str]) -> bool:
    """Whether a sentence's first word is an ordinary word. Its capital letter does not show that it is a name."""
    forms = {word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("er"), word.removesuffix("n't")}
    return word in in_lower_case or not forms.isdisjoint(_EASY) or bool(_ORDINARY_ENDING.search(word))


def _belong_together(last: str, word: str) -> bool:
    """Whether two adjacent words form one name. Those in `2025 Acme`, `March Acme` and `Acme $5` do not."""
    if word[0] in "$€£¥" or word.endswith("%") or last.endswith("%"):
        return False
    if _MONTH.fullmatch(last) or last.endswith("day"):
        return word[0].isdigit()
    return last[0].isalpha() or word[0].isdigit() or bool(_MONTH.fullmatch(word))

"""Finds the statements in a commit message that a diff can confirm: files, functions, new tests, "docs only"."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from watchline.text.masking import tokens_masked

_LONGEST = 10_000
_TRAILER = re.compile(r"(?i)(?:[a-z]+(?:-[a-z]+)+|cc|fixes|closes|refs?|link|see): .*|\(cherry picked from .*")
# A Conventional Commits type, a subsystem, a ticket or an emoji.
_PREFIX = re.compile(r"(?:[\w./-]+(?:\([^()]*\))?!?: +|\[[^\]]*\] *|#\d+:? +|[A-Z]+-\d+ +|:\w+: *|[^\w`'\".\[#]+)*")
_ADD = r"add(?:s|ed)?|creat(?:es?|ed)|introduc(?:es?|ed)|implement(?:s|ed)?|writes?|wrote"
_REMOVE = r"remov(?:es?|ed)|delet(?:es?|ed)|drop(?:s|ped)?"
_EDIT = r"(?:updat|chang|renam|mov|rewrit)(?:es?|ed)|(?:edit|refactor)(?:s|ed)?|modif(?:y|ies|ied)|fix(?:e[sd])?"
_VERB = re.compile(rf"(?i)(?:(?:also|i|we|this(?: commit| change)?) )*(?:({_ADD})|({_REMOVE})|{_EDIT}) ")
_NEXT_CLAUSE = re.compile(rf"(?i)(?:[,;] (?:and )?| and | & | \+ )(?=(?:also )?(?:{_ADD}|{_REMOVE}|{_EDIT}) )")
# After one of these words, the text may be about what the program does, or what the commit does not do.
_HEDGE = re.compile(r"(?i)\b(?:to|when|if|that|which|so|can|will|should|must|let|not|no|never|todo|later)\b|n't")
_SOURCE = r"py|pyi|[cm]?[jt]sx?|go|rs|rb|java|kt|php|cs|c|h|cpp|swift|sh|sql|css|html|vue|md|rst"
_DATA = r"json|toml|ya?ml|cfg|ini|lock|txt|xml"
_PATH = (
    rf"(?:[\w.-]{{1,100}}/){{0,20}}(?:[\w.-]{{0,100}}\w\.(?:{_SOURCE}|{_DATA})|readme|changelog|dockerfile|makefile)"
)
_FILE = re.compile(rf"(?i)(?<![\w./:@*\\-]){_PATH}(?![\w/(-]|\.\w)")
_FILLER = r"(?:(?:an?|the|new|old|unused|missing|obsolete|file|module|function|method) )*"
_BEFORE_OBJECT = re.compile(rf"(?i){_FILLER}(?:{_PATH}(?:,| and|, and) ){{0,10}}")
_AFTER_OBJECT = re.compile(rf"(?i)(?: file| module)?(?:$|(?:,| and|, and) {_PATH}| with )")
_BEFORE_PLACE = re.compile(
    r"(?i)(?!.*\b(?:link|ref|path|support|import|call|mention|test|(?:for|of|about|used) )).* (?:in|to|from) (?:the )?"
)
_FUNCTION = re.compile(rf"(?i){_FILLER}(?:\w+\.)*(\w{{2,100}})\(\)")
_TESTS = re.compile(
    r"(?i)(?:(?!(?:to|for|in|of|on|from|with|about|around|no|and|that|when)\b)[\w-]+ ){0,3}tests?(?: cases?)?"
    r"(?:$|[,:]| (?:for|of|that|covering|and|to (?:cover|check|verify|ensure))\b)"
)
_WITH_TESTS = re.compile(r"(?i),? (?:with|and|plus) (?:(?:an?|its|new|unit|regression|\d+) )*tests?$")
_AREAS = r"(docs?|documentation|comments?|tests?|formatting|whitespace)"
_ONLY = re.compile(
    rf"(?i)(?:^|[(\[]|[,;:-] )(?:this is )?(?:an? )?(?:{_AREAS}(?: changes?)?[ -]only|only (?:touch(?:es)? |changes? )?"
    rf"{_AREAS}|(?:update|change)s? (?:the )?{_AREAS} only|no code(?= change))(?: changes?| changed| update)?"
    r"(?:$|[)\],;:])"
)
_TYPES = {"doc": "docs", "docs": "docs", "test": "tests", "tests": "tests"}

Verb = Literal["add", "remove", "edit", ""]


class Statement(NamedTuple):
    kind: Literal["file", "function", "tests", "only", "type", "change"]
    name: str
    """The file or function named, or the phrase about tests. For `only` and `type`, either `docs` or `tests`."""
    verb: Verb = ""
    is_firm: bool = False
    """Whether the statement is unambiguous. Only a firm statement can fail a commit."""


def description_of(message: str) -> str:
    """The message without its trailers, such as Signed-off-by, and without the secrets in its addresses."""
    paragraphs = re.split(r"\n\s*\n", message[:_LONGEST].replace("\r\n", "\n").strip())
    while paragraphs[1:] and all(map(_TRAILER.fullmatch, paragraphs[-1].split("\n"))):
        paragraphs.pop()
    return tokens_masked("\n\n".join(paragraphs)).strip() or "(no message)"


def statements_in(description: str) -> list[Statement]:
    subject, _, body = description.partition("\n")
    # A squashed pull request lists its commits' messages, and a later commit may have undone an earlier one.
    title = re.sub(r" \(#\d+\)$", "", subject.strip())
    is_squashed = title != subject.strip() or subject.startswith("Squashed commit")
    body = re.sub(r"(?ms)^```.*?(?:^```|\Z)|^(?: {4}|\t|>)[^\n]*", "", body)
    found = list(_in_paragraph(title, is_subject=True))
    for paragraph in re.split(r"\n\s*+(?:[-*+]|\d+\.) |\n\s*\n", f"\n{body}"):
        said = _in_paragraph(paragraph, is_subject=False)
        found += (one._replace(is_firm=False) for one in said if one.kind != "only") if is_squashed else said
    return list(dict.fromkeys(found))


def _in_paragraph(text: str, *, is_subject: bool) -> Iterator[Statement]:
    text = " ".join(text.split())
    prefix = text[: found.end()] if (found := _PREFIX.match(text)) else ""
    if is_subject and (area := _TYPES.get(re.split("[(!:]", prefix)[0].lower())):
        yield Statement("type", area)
    for only in _ONLY.finditer(re.sub(r"\.(?: |$)", "; ", text)):
        yield Statement("only", "tests" if "test" in only[0].lower() else "docs", is_firm=True)
    if is_subject:
        yield from (Statement("file", name) for name in _FILE.findall(prefix))
    is_firm = is_subject or not prefix  # In a body, a prefix may be "TODO:" or "Before:".
    for sentence in re.split(r"[.!](?: |$)", re.sub(r"[`\"]|(?<!\w)'|'(?!\w)", "", text[len(prefix) :])):
        if not (is_subject or _VERB.match(sentence)):
            continue
        is_plain = is_firm
        for clause in _NEXT_CLAUSE.split(sentence):
            yield from _in_clause(clause[:300], is_firm=is_plain and not clause[300:])
            is_plain = is_plain and not _HEDGE.search(_FILE.sub("", re.sub(rf"(?i) to (?={_PATH})", " ", clause)))
    if is_subject and _VERB.match(text, len(prefix)) and not re.search(r"(?i)empty|trigger|release|\bci\b", text):
        yield Statement("change", "", is_firm=True)


def _in_clause(clause: str, *, is_firm: bool) -> Iterator[Statement]:
    led = _VERB.match(clause)
    verb: Verb = "" if not led else "add" if led[1] else "remove" if led[2] else "edit"
    rest, is_firm = clause[led.end() if led else 0 :], is_firm and bool(led)
    for file in _FILE.finditer(rest):
        before, after = rest[: file.start()], rest[file.end() :]
        is_moved = re.match(r"(?i)renam|mov", clause) and after.startswith(" to ")
        if _BEFORE_OBJECT.fullmatch(before) and (is_moved or _AFTER_OBJECT.match(after)):
            yield Statement("file", file[0], verb, is_firm)
            continue
        # A fault that shows in one file may be fixed in another, and a settings file may be the user's.
        is_place = _BEFORE_PLACE.fullmatch(before) and not after and not re.search(rf"\.(?:{_DATA})$", file[0])
        is_edit = not re.match(r"(?i)fix(?!.*\btypos?\b)", clause) and not _HEDGE.search(before.removesuffix("to "))
        yield Statement("file", file[0], "edit" if is_place and led else "", is_firm and bool(is_place) and is_edit)
    if verb in ("add", "remove") and (function := _FUNCTION.match(rest)):
        yield Statement("function", function[1], verb, is_firm)
    if verb == "add" and (tests := _TESTS.match(rest) or _WITH_TESTS.search(rest)):
        yield Statement("tests", tests[0].strip(" ,:"), verb, is_firm and not _HEDGE.search(rest[: tests.start()]))

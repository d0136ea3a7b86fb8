"""An `email` watch's query as IMAP search keys. Pure.

IMAP writes `OR` and `NOT` before their operands, so the keys are one flat list, with no brackets.
"""

import re
from collections import deque
from functools import reduce

from watchline.events.errors import SourceError

Keys = list[str]

_TOKEN = re.compile(r'[(){}]|-(?=[^\s-])|[A-Za-z][\w-]*:|"[^"]*"|[^\s(){}"]+|"')
_IMAP_WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|(\S+)')
_MOST_OPERATORS = 100

_OPERANDS = (
    dict.fromkeys(["ALL", "SEEN", "UNSEEN", "FLAGGED", "UNFLAGGED", "ANSWERED", "UNANSWERED"], 0)
    | dict.fromkeys(["DELETED", "UNDELETED", "DRAFT", "UNDRAFT"], 0)
    | dict.fromkeys(["FROM", "TO", "CC", "BCC", "SUBJECT", "BODY", "TEXT"], 1)
    | dict.fromkeys(["KEYWORD", "UNKEYWORD", "LARGER", "SMALLER"], 1)
    | {"HEADER": 2}
)
_IMAP_BOUNDS = ("UID", "SINCE", "BEFORE", "ON", "SENTSINCE", "SENTBEFORE", "SENTON", "OLDER", "YOUNGER")
_GMAIL_BOUNDS = ("after:", "before:", "older:", "newer:", "older_than:", "newer_than:")
_FIELDS = {
    "": ["TEXT"],
    "from:": ["FROM"],
    "to:": ["TO"],
    "cc:": ["CC"],
    "bcc:": ["BCC"],
    "subject:": ["SUBJECT"],
    "list:": ["HEADER", "List-Id"],
    "deliveredto:": ["HEADER", "Delivered-To"],
    "rfc822msgid:": ["HEADER", "Message-ID"],
}
_STATES = {"is:unread": "UNSEEN", "is:read": "SEEN", "is:starred": "FLAGGED"}
_SIZES = {"larger:": "LARGER", "size:": "LARGER", "smaller:": "SMALLER"}


def vet_query(query: str) -> None:
    """Refuse a query that would be wrong on any server."""
    if _imap_keys(query):
        return
    tokens = _TOKEN.findall(query)
    for token in tokens:
        if token.startswith("--"):
            raise _refusal(f'"{token}" looks like a flag; put it in double quotes to search for it')
        if token.lower() in _GMAIL_BOUNDS:
            raise _bounded(token)
    if not tokens:
        raise _refusal('it is empty; write "ALL" for every message')
    if '"' in tokens or any(tokens.count(left) != tokens.count(right) for left, right in ("()", "{}")):
        raise _refusal("a quote or a bracket has no partner; add it")


def search_keys(query: str, mailbox: str, *, is_gmail: bool) -> Keys:
    if keys := _imap_keys(query):
        return keys
    if is_gmail:
        return ["X-GM-RAW", query]
    tokens = deque(_TOKEN.findall(query))
    if sum(token in "({-" or token.endswith(":") for token in tokens) > _MOST_OPERATORS:
        raise _refusal(f"it has over {_MOST_OPERATORS} operators; split it between watches")
    return [key for term in _GmailParser(tokens, mailbox).terms("", "") for key in term]


def _imap_keys(query: str) -> Keys:
    """The keys of a query in IMAP's own syntax. Empty unless it starts with an IMAP key in capitals."""
    if next(iter(query.lstrip("( ").split()), "") not in (*_OPERANDS, *_IMAP_BOUNDS, "OR", "NOT"):
        return []
    words = deque(_IMAP_WORD.findall(query))
    keys, missing_operands = [], 0
    while words:
        keys.append(key := words.popleft()[1].upper())
        if key in _IMAP_BOUNDS:
            raise _bounded(key)
        if key not in (*_OPERANDS, "OR", "NOT"):
            raise _refusal(f'"{key}" is not an IMAP key that can be used; quote each value, and leave out brackets')
        missing_operands = max(missing_operands - 1, 0) + {"OR": 2, "NOT": 1}.get(key, 0)
        for _ in range(_OPERANDS.get(key, 0)):
            quoted, bare = words.popleft() if words else ("", '"')
            if '"' in bare or bare.startswith("--"):
                raise _refusal(f"{key} needs a value; put it in double quotes")
            keys.append(bare or re.sub(r"\\(.)", r"\1", quoted))
    if missing_operands:
        raise _refusal("OR needs two keys after it, and NOT one; add what is missing")
    return keys


class _GmailParser:
    """Translates a Gmail search, in which `OR` binds more tightly than a space."""

    def __init__(self, tokens: deque[str], mailbox: str) -> None:
        self._tokens = tokens
        self._mailbox = mailbox

    def terms(self, operator: str, end: str) -> list[Keys]:
        terms = [self._term(operator)]
        while (token := self._next()) != end:
            if token in ("OR", "|"):
                terms[-1] = _either(terms[-1], self._term(operator))
                continue
            if token != "AND":
                self._tokens.appendleft(token)
            terms.append(self._term(operator))
        return terms

    def _next(self) -> str:
        return self._tokens.popleft() if self._tokens else ""

    def _term(self, operator: str) -> Keys:
        token = self._next()
        if token in ("", ")", "}", "OR", "AND", "|", '""'):
            raise _refusal(f"a word is missing {f'at {token}' if token else 'at its end'}; add it")
        if token in ("-", "NOT"):
            return _negated(self._term(operator))
        if token == "(":
            return _negated(reduce(_either, map(_negated, self.terms(operator, ")"))))
        if token == "{":
            return reduce(_either, self.terms(operator, "}"))
        if token.endswith(":") and not operator:
            return self._term(token.lower())
        return self._match(operator, token)

    def _match(self, operator: str, token: str) -> Keys:
        value, written = token.strip('"'), operator + token.lower()
        is_special = "*" in token or token == "AROUND" or token.startswith("+") or token.endswith(":")
        if operator in _FIELDS and (value != token or not (is_special or (operator and value.lower() == "me"))):
            return [*_FIELDS[operator], value]
        if written in _STATES:
            return [_STATES[written]]
        if written == "in:inbox" and self._mailbox.upper() == "INBOX":
            return ["ALL"]
        if operator in _SIZES and (size := re.fullmatch("([0-9]{1,9})(?:([km])b?)?", value.lower())):
            return [_SIZES[operator], str(int(size[1]) << {"k": 10, "m": 20}.get(size[2], 0))]
        raise _refusal(
            f'only Gmail can search for "{operator}{token}"; use from:, to:, cc:, subject:, list:, is:unread '
            "or quoted words, and name a folder with mailbox"
        )


def _either(first: Keys, second: Keys) -> Keys:
    return ["OR", *first, *second]


def _negated(term: Keys) -> Keys:
    return term[1:] if term[0] == "NOT" else ["NOT", *term]


def _bounded(word: str) -> SourceError:
    return _refusal(f'"{word}" would hide mail from the cursor; remove it, and set last_checked_ts for a start')


def _refusal(problem: str) -> SourceError:
    return SourceError(f"query: {problem}", "misconfig")

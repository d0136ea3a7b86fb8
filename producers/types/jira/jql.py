"""A user's JQL, made safe to put in parentheses beside the watch's own bound and order."""

import re

from watchline.events.errors import SourceError

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?:\\.|[^\s"'\\()=!<>~,&|])+|\S""", re.S)
_BEFORE_FIELD = ("", "(", "and", "or", "not", "&", "|", "!")


def condition(jql: str) -> str:
    """The query without its ORDER BY, since only a search in order of update can be resumed."""
    tokens = list(_TOKEN.finditer(jql))
    words = [token[0].lower() for token in tokens]
    depth, end = 0, len(jql)
    for token, before, word, after in zip(tokens, ["", *words], words, [*words[1:], ""], strict=False):
        depth += (word == "(") - (word == ")")
        if depth < 0 or word in ('"', "'", "\\"):
            raise _refused(f"has a {word} with no partner; add or remove one")
        if not before and word.startswith("-"):
            raise _refused("begins like a flag; write a condition, such as project = OPS")
        if word.strip("\"'") in ("updated", "updateddate") and before in _BEFORE_FIELD and after not in (",", ")"):
            raise _refused("has a condition on updated, which the watch sets itself; remove it")
        if (word, after) == ("order", "by"):
            end = token.start()
            break
    if depth:
        raise _refused("has a ( with no partner; add or remove one")
    if not (kept := jql[:end].strip()):
        raise _refused("has no condition; write one, such as project = OPS")
    return kept


def _refused(problem: str) -> SourceError:
    return SourceError(f"jql {problem}", "misconfig")

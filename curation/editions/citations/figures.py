"""The counts, shares and sums in a text, and whether another text has them unrounded. Pure."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|(?:Nov|Dec)(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_NO_FIGURE = re.compile(
    rf"\b\d{{4}}-\d\d-\d\d\b|\b{_MONTH}\.? {_DAY}\b(?![.,]\d|%)|\b{_DAY}(?: of)? {_MONTH}\b|\b\d\d?:\d\d\b"
    r"|\b\d+(?:\.\d+){3}\b|(?<![\w.-])[\w-]++(?:\.[a-z]{2,})+\b"
    r"|\b(?:Items?|Issues?) \d+(?:(?:,| and| to) \d\d?\b)*"
    r"|(?:\b(?i:in|since|by|from|until|of|late|early|mid)[ -]|\b[QH]\d |\b" + _MONTH + r" )(?:19|20)\d\d\b(?![.,]\d|%)"
)
_DATED = re.compile(rf"(\b{_MONTH}\.? {_DAY}|\b{_DAY} {_MONTH}),? (?:19|20)\d\d\b")
_FIGURE = re.compile(
    r"""(?ix) (?P<currency> [$€£¥] \s? | \b(?:USD|EUR|GBP) \s? | (?<![\w.]) (?<![^\W\d]-) (?<!\d,(?=\d{3}\b)) )
    (?P<number> \d{1,3} (?: [,\u202f\u2009] \d{3} (?!\d) )+ (?:\.\d+)? | \d+ (?:\.\d+)* )
    (?: [\s-]? (?P<unit> % | (?:per\s?cent|thousand|million|billion|trillion)\b ) | (?P<short> (?:k|m|bn|b|tn)\b ) )?"""
)
_UNITS = {"percent": "%", "k": "thousand", "m": "million", "b": "billion", "bn": "billion", "tn": "trillion"}
_CURRENCIES = {"usd": "$", "eur": "€", "gbp": "£"}
_SPELT = "zero one two three four five six seven eight nine ten eleven twelve"
_RANGE = re.compile(r"(?i)\s?(?:-|–|to|and)\s?")


class _Figure(NamedTuple):
    number: str
    unit: str
    currency: str


def missing_figures(claim: str, article: str) -> list[str]:
    """As the claim writes them. `40%` is not in `140%`, `40.5%` or `40 teams`, but is in `40 per cent`."""
    spelt = re.sub(rf"(?i)\b(?:{_SPELT.replace(' ', '|')})\b", _in_digits, article)
    stated = {figure for _, figure in _figures(spelt)}
    # A name's number, as in GPT-5, may be written apart in the claim.
    bare = {figure.number for figure in stated} | set(re.findall(r"(?<=[^\W\d])-?(\d+(?:\.\d+)*)", article))
    return list(
        dict.fromkeys(
            written
            for written, one in _figures(_NO_FIGURE.sub(" ", _DATED.sub(r"\1", claim)))
            if not any(
                one[:2] == other[:2] and (one.currency or other.currency) == (other.currency or one.currency)
                for other in stated
            )
            and (one.unit or one.currency or one.number not in bare)
        )
    )


def _in_digits(word: re.Match[str]) -> str:
    return str(_SPELT.split().index(word[0].casefold())) if word[0].isascii() else word[0]


def _figures(text: str) -> Iterator[tuple[str, _Figure]]:
    found = list(_FIGURE.finditer(text))
    for index, one in enumerate(found):
        unit, currency = _unit(one), one["currency"].strip().lower()
        following = found[index + 1] if index + 1 < len(found) else None
        if not unit and following and _RANGE.fullmatch(text, one.end(), following.start()):
            unit = _unit(following)  # As in "10 to 20%".
        number = re.sub(r"[^\d.]", "", one["number"])
        number = number.rstrip("0").rstrip(".") if re.fullmatch(r"\d+\.\d+", number) and currency else number
        yield one[0].strip(), _Figure(number, unit, _CURRENCIES.get(currency, currency))


def _unit(figure: re.Match[str]) -> str:
    written = "".join((figure["unit"] or figure["short"] or "").lower().split())
    return _UNITS.get(written, written)

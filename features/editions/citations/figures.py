"""Finds the counts, percentages and amounts in a text, and checks that another text has the same values. Pure."""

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
    r"|(?:\b(?i:in|since|until|late|early|mid)[ -]|\b(?i:by|from|of) (?!2000|\d+ (?:people|[a-z]+s)\b)|"
    r"\b[QH]\d |\b" + _MONTH + r" )(?:19|20)\d\d\b(?![.,]\d|%)"
)
_DATED = re.compile(rf"(\b{_MONTH}\.? {_DAY}|\b{_DAY} {_MONTH}),? (?:19|20)\d\d\b")
_UNITS = {
    "%": r"%|per\s?cent(?!age)",
    "points": r"percentage points?|pp|points?",
    "times": r"x|×|times|fold",
    "ms": r"ms|milliseconds?",
    "seconds": r"secs?|seconds?|(?<!\s)s",
    "minutes": r"mins?|minutes?",
    "hours": r"hrs?|hours?|h",
    **{name: f"{name}?" for name in ("days", "weeks", "months", "years")},
    **{f"{size[0]}b": f"{size[0]}i?b|{size}bytes?" for size in ("kilo", "mega", "giga", "tera")},
    "thousand": "thousand|k",
    "million": "million|m",
    "billion": "billion|bn|b",
    "trillion": "trillion|tn",
}
_CURRENCIES = {"$": r"\$|usd|dollars?", "€": "€|eur|euros?", "£": "£|gbp|pounds?", "¥": "¥|yen|yuan"}
_FIGURE = re.compile(
    r"""(?ix) (?P<currency> [$€£¥] \s? | \b(?:USD|EUR|GBP) \s? | (?<![\w.]) (?<![^\W\d]-) (?<!\d,(?=\d{3}\b)) )
    (?P<number> \d{1,3} (?: [,\u202f\u2009] \d{3} (?!\d) )+ (?:\.\d+)? | \d+ (?:\.\d+)* )"""
    rf"(?-x:(?:[\s-]?(?P<unit>{'|'.join(_UNITS.values())})(?![^\W\d]))?)"
    rf"(?:\s?(?P<after>{'|'.join(_CURRENCIES.values())})(?!\w))?"
)
_SPELT = "zero one two three four five six seven eight nine ten eleven twelve"
_RANGE = re.compile(r"(?i)\s?(?:-|–|to|and)\s?")


class _Figure(NamedTuple):
    number: str
    unit: str
    currency: str


def missing_figures(claim: str, article: str) -> list[str]:
    """The claim's figures that the article lacks. `40%` is in `40 per cent`, not in `140%` or `40 teams`."""
    spelt = re.sub(rf"(?i)\b(?:{_SPELT.replace(' ', '|')})(?=\b|fold)", _in_digits, article)
    stated = {figure for _, figure in _figures(spelt)}
    stated |= {less for one in stated for less in (one._replace(currency=""), _Figure(one.number, "", ""))}
    # The claim may write the number of a name such as GPT-5 as a separate word, so that number counts as stated.
    stated |= {_Figure(number, "", "") for number in re.findall(r"(?<=[^\W\d])-?(\d+(?:\.\d+)*)", article)}
    claimed = _figures(_NO_FIGURE.sub(" ", _DATED.sub(r"\1", claim)))
    # "Ran 40 times" is a count, which the article may give as "40 runs".
    counted = ((written, one._replace(unit="") if written.endswith("times") else one) for written, one in claimed)
    return list(dict.fromkeys(written for written, one in counted if one not in stated))


def _in_digits(word: re.Match[str]) -> str:
    return str(_SPELT.split().index(word[0].casefold())) if word[0].isascii() else word[0]


def _figures(text: str) -> Iterator[tuple[str, _Figure]]:
    found = list(_FIGURE.finditer(text))
    for before, one, after in zip([None, *found], found, [*found[1:], None], strict=False):
        # A unit or currency on one end of a range applies to both ends, as in "$10 to 20 million".
        opener = before if before and _RANGE.fullmatch(text, before.end(), one.start()) else one
        closer = after if after and _RANGE.fullmatch(text, one.end(), after.start()) else one
        unit = _named(_UNITS, one["unit"] or closer["unit"])
        currency = _named(_CURRENCIES, one["currency"] or one["after"] or opener["currency"] or closer["after"])
        number = re.sub(r"[^\d.]", "", one["number"])
        number = number.rstrip("0").rstrip(".") if re.fullmatch(r"\d+\.\d+", number) and currency else number
        yield one[0].strip(), _Figure(number, unit, currency)


def _named(spellings: dict[str, str], written: str | None) -> str:
    return next((name for name, forms in spellings.items() if re.fullmatch(forms, (written or "").strip(), re.I)), "")

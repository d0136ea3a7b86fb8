"""Text as words, and words as stems."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

from watchline.text.vocabulary import NAME_ENDINGS, PLAIN_LETTERS, SPELLINGS

# Thai, kana, Han and Hangul: no space marks where a word ends, so they are read as overlapping pairs of characters.
_UNSPACED = "\u0e00-\u0e7f\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_RUN = f"[{_UNSPACED}]+"  # Not compiled here: that is slow, and most texts never need it.
# Python's \w leaves out combining marks, which are the vowels of Indic scripts.
_LETTER = "[\\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff]"
_WORD = re.compile(
    rf"""
    {_LETTER}+ (?:
        (?<=\d) (?:\.\d+)+ \w*              # 3.12
        | \+\+                              # c++
        | (?<=\b[acfjq]) \# (?!\w)          # c#
        | '(?:s|t|d|m|ll|re|ve)\b
    )?
    | (?:(?<!\S)|(?<=[(/"'“])|(?<=\basp)|(?<=\bvb)|(?<=\bado)) \.net\b  # but not example.net
    """,
    re.VERBOSE,
)
_NAME = re.compile(rf"([a-z]{{3,20}}|go)(?:{'|'.join(sorted(NAME_ENDINGS))})|([a-z]{{3,20}})\d{{1,2}}(?:\.\d+)*")
SITE_NAME = re.compile(r"\s[-|–—·]\s(?:\S+\s){0,2}\S+$")
"""A title's ending that may be the name of its site, such as " | The Register"."""
_URL = re.compile(r"https?://[!-~]+")
_ACCENT = re.compile("[\u0300-\u036f]")
# Snowball would make these "io" and "window", and leaves the plural of an acronym that has no vowel.
_EXCEPTIONS = {"ios": "ios", "windows": "windows", "llms": "llm", "gpus": "gpu", "cpus": "cpu", "cves": "cve"}


def words(text: str) -> list[str]:
    """The text's words, in lower case and in order."""
    text = text.lower().replace("_", " ")
    if "://" in text:
        text = _URL.sub(" ", text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("♯", "#").replace("\xad", "")
        text = re.sub(_RUN, _pairs, text)
    return _WORD.findall(text)


def _pairs(run: re.Match[str]) -> str:
    characters = run[0]
    return f" {' '.join(characters[at : at + 2] for at in range(max(1, len(characters) - 1)))} "


def unspaced(word: str) -> bool:
    return not word.isascii() and re.match(_RUN, word) is not None


@lru_cache(maxsize=1 << 18)
def stem(word: str) -> str:
    if not word.isascii():
        if unspaced(word):
            return word
        word = _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold())).translate(PLAIN_LETTERS)
    # A stemmer is not safe to share between threads, and takes under a microsecond to make.
    return _EXCEPTIONS.get(word) or str(Stemmer.Stemmer("english", 0).stemWord(SPELLINGS.get(word, word)))


def bare_name(word: str) -> str:
    """`vue` for "vuejs" and `python` for "python3". Empty for any other kind of word."""
    name = _NAME.fullmatch(word)
    return (name[1] or name[2]) if name else ""

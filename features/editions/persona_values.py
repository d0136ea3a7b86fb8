"""Parses and validates the values of a persona's fields."""

import os
import re
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path

from watchline.features.editions.style import CoverDesign
from watchline.system.typed_files import read_text

EVIDENCE = ("shipped", "benchmarked", "demo", "not yet")

_GUIDE_BYTES = 1 << 20
_LOGO_BYTES = 200_000
_PICTURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}


def read_inside(root: Path, name: str) -> Path:
    path = Path(os.path.realpath(root / name.replace("\\", "/")))
    # The file is sent to the judge or put on the cover, and the persona that names it may be someone else's.
    if not path.is_relative_to(root.resolve()):
        raise ValueError(f"is outside the workspace; copy it into {root}")
    if not path.is_file():
        raise ValueError(f"is not a file in {root}; create it, or correct the path")
    return path


def read_guide(root: Path, name: str) -> str:
    path = read_inside(root, name)
    if path.stat().st_size > _GUIDE_BYTES:
        raise ValueError(f"is over {_GUIDE_BYTES >> 20} MB; name a shorter file")
    if not (text := read_text(path).strip()):
        raise ValueError("is empty; write it, or name another file")
    return text


def read_logo(root: Path, name: str) -> str:
    """Return a PNG or JPEG logo as a data URL. SVG is refused, since it can hold scripts and name other files."""
    try:
        with read_inside(root, name).open("rb") as file:
            data = file.read(_LOGO_BYTES + 1)
    except (ValueError, OSError) as error:
        raise ValueError(f'"{name}" {getattr(error, "strerror", error)}') from None
    kind = next((kind for start, kind in _PICTURES.items() if data.startswith(start)), "")
    if not kind or len(data) > _LOGO_BYTES:
        raise ValueError(f'"{name}" must be a PNG or JPEG picture of {_LOGO_BYTES // 1000} KB at most')
    return f"data:{kind};base64,{b64encode(data).decode()}"


def read_colours(written: str) -> CoverDesign:
    colours = written.replace(",", " ").split()
    if not 3 <= len(colours) <= 5 or not all(re.fullmatch("#([0-9a-fA-F]{3}){1,2}", one) for one in colours):
        raise ValueError('write those of the background, the text and the accent, as in "#fff #222 #0055cc"')
    background, text, accent, *more = colours
    return CoverDesign(background, text, accent, more[0] if more else text, more[1] if more[1:] else accent)


def read_path_data(written: str) -> str:
    if not re.fullmatch(r"[Mm][MmLlHhVvCcSsQqTtAaZzEe0-9 ,.+-]{1,20000}", written):
        raise ValueError("write the d of an SVG path and nothing else, as in M0 600H1200V630H0z")
    return written


def read_number(most: int) -> Callable[[str], int]:
    def read(written: str) -> int:
        if not re.fullmatch("[0-9]{1,6}", written) or not 1 <= int(written) <= most:
            raise ValueError(f"write a number from 1 to {most}")
        return int(written)

    return read


def read_either(strict: str, free: str) -> Callable[[str], bool]:
    def read(written: str) -> bool:
        if written.lower() not in (strict, free):
            raise ValueError(f"write {strict} or {free}")
        return written.lower() == strict

    return read


def read_span(written: str) -> tuple[int, int]:
    ends = re.fullmatch(r"([0-9]{1,2}) ?(?:-|–|to) ?([0-9]{1,2})", written)
    if not ends or not 0 < int(ends[1]) <= int(ends[2]):
        raise ValueError("write the fewest and the most, as in 6-12")
    return int(ends[1]), int(ends[2])


def read_label(written: str) -> str:
    return written.strip("*#: ")


def read_opener(written: str) -> str:
    if written.lower() in ("true", "yes", "false", "no"):
        raise ValueError("write the words that open an edition, or leave the field out")
    return written


def read_post_name(written: str) -> str:
    if not re.fullmatch("[a-z0-9-]{1,30}", name := written.lower()):
        raise ValueError("write one word of letters and digits, such as mastodon")
    if name in ("prep", "working", "reviews", "capture"):
        raise ValueError(f"DATE.{name}.md is another of the edition's files; write a word such as post")
    return name


def read_rules(written: str) -> str:
    letters = re.sub(r"[\s,]", "", written.lower())
    if not re.fullmatch("[a-k]+|none", letters):
        raise ValueError("write letters from a to k, as in abcdefg, or none")
    return "" if letters == "none" else letters


def read_statement(written: str) -> str:
    if written.lower() in ("true", "yes", "false", "no"):
        raise ValueError("write the sentence that readers should see, or none to say nothing")
    return "" if written.lower() == "none" else written


def read_key(title: str) -> str:
    return re.sub(r"[\s_]+", "-", title.strip().lower())


def read_grade(written: str) -> float:
    if not re.fullmatch(r"\d\d?([.,]\d+)?", written):
        raise ValueError("write a school grade, such as 10")
    return float(written.replace(",", "."))


def read_evidence_labels(written: str) -> tuple[str, ...]:
    labels = tuple(filter(None, map(str.strip, written.split(","))))
    if len(labels) > 1:
        return labels
    try:
        return EVIDENCE if read_switch(written) else ()
    except ValueError:
        raise ValueError("write true, false, or your own labels with commas between them") from None


def read_switch(written: str) -> bool:
    if written.lower() not in ("true", "yes", "false", "no"):
        raise ValueError("write true or false")
    return written.lower() in ("true", "yes")

"""Several things in a sentence: a number with its noun, or a list of names."""

from collections.abc import Sequence


def counted(number: int, one: str, many: str = "", *, commas: bool = False) -> str:
    return f"{number:{',' * commas}} {one if number == 1 else many or f'{one}s'}"


def joined_with_and(names: Sequence[str]) -> str:
    """Such as `a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def first_few(names: Sequence[str], most: int) -> str:
    """Such as `a, b and 7 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")

"""A number with its noun."""


def counted(number: int, one: str, many: str = "", *, commas: bool = False) -> str:
    return f"{number:{',' * commas}} {one if number == 1 else many or f'{one}s'}"

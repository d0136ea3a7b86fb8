"""Reading a form's fields."""

from collections.abc import Mapping


def field(form: Mapping[str, object], name: str) -> str:
    """Empty if it is missing, or is a file. A browser sends each line's end as CRLF."""
    return value.replace("\r\n", "\n") if isinstance(value := form.get(name), str) else ""

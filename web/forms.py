"""Reading a form's fields."""

from collections.abc import Mapping


def field(form: Mapping[str, object], name: str) -> str:
    """Return a field's text, or "" if it is missing or is a file. The CRLF that browsers send becomes LF."""
    return value.replace("\r\n", "\n") if isinstance(value := form.get(name), str) else ""

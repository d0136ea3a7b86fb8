"""Short texts for lists."""

_HEADING_CHARS = 90


def cut(text: str, length: int) -> str:
    """Shorten the text to `length`, between words if it can."""
    if len(text) <= length:
        return text
    space = text.rfind(" ", length * 3 // 4, length)
    return text[: space if space > 0 else length - 1] + "…"


def clipped(text: str, length: int) -> str:
    """Shorten the text to `length`, even in the middle of a word."""
    return text if len(text) <= length else text[: length - 1] + "…"


def first_words(text: str) -> str:
    return cut(text, _HEADING_CHARS)


def heading(title: str, summary: str, link: str = "") -> str:
    """What to call an item. A microblog's post has no title, so it goes by its first words."""
    return title or first_words(summary) or first_words(link.partition("//")[2]) or "Untitled"

"""The words of a Block Kit block, in the markup of a message's `text`. Pure.

Blocks are read by their keys and not by a list of types, so that a type that Slack adds is not blank.
"""

from typing import Any

_KEYS = (
    *("title", "subtitle", "label", "text", "fields", "description", "body", "details", "output"),
    *("elements", "rows", "blocks", "child_blocks", "accessory", "alt_text"),
)
"""The keys that hold what a reader sees, in order. A menu's options and a button's dialog are not among them."""
_MENTIONS = {
    "user": ("<@{}>", "user_id"),
    "channel": ("<#{}>", "channel_id"),
    "usergroup": ("<!subteam^{}>", "usergroup_id"),
    "broadcast": ("<!{}>", "range"),
    "emoji": (":{}:", "name"),
    "date": ("{}", "fallback"),
}
_RUNS = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
"""The elements of these blocks are pieces of one text, which may be cut within a word."""
_DEPTH = 32


def block_markup(node: object, depth: int = 0) -> str:
    if isinstance(node, str):
        return node.replace("<", "&lt;").replace(">", "&gt;")
    if depth > _DEPTH:
        return ""
    if isinstance(node, list):
        return " ".join(filter(None, (block_markup(one, depth + 1) for one in node)))
    return _element(node, depth + 1) if isinstance(node, dict) else ""


def _element(node: dict[str, Any], depth: int) -> str:
    kind = str(node.get("type"))
    if kind == "mrkdwn" and isinstance(text := node.get("text"), str):
        return text
    if kind in _MENTIONS:
        form, key = _MENTIONS[kind]
        return form.format(block_markup(node.get(key), depth))
    if kind in _RUNS and isinstance(elements := node.get("elements"), list):
        return "".join(block_markup(one, depth) for one in elements)
    words = block_markup([node.get(key) for key in _KEYS], depth)
    url = block_markup(node.get("url") or node.get("title_url"), depth)
    return f"<{url.replace('|', '%7C')}|{words}>" if url else words

"""Reading what someone typed for a source or an address."""

import re
from collections.abc import Sequence
from pathlib import Path

from watchline.app.config.whitelist.entry import same_feed, web_address
from watchline.events.errors import NotFoundError, UsageError, suggest
from watchline.events.sources import Source
from watchline.text.links import is_web
from watchline.text.masking import tokens_masked


def source_named(sources: Sequence[Source], typed: str) -> Source:
    name = typed.strip()
    meant = [one for one in sources if one.id == name.lower()] or [
        one
        for one in sources
        if one.title.casefold() == name.casefold()
        or name in (one.address, tokens_masked(one.url))
        or (one.type != "watch" and same_feed(one.url, name))
    ]
    if not meant:
        fix = suggest(name, (one.id for one in sources)) if sources else "none is listed"
        raise NotFoundError(f'there is no source "{name}"; {fix}')
    if len(meant) > 1:
        raise UsageError(f'"{name}" could be any of {", ".join(one.id for one in meant)}; give its id')
    return meant[0]


def typed_address(written: str, *, may_be_file: bool) -> str:
    """The typed address as a URL. A bare host gets https, unless `may_be_file` is set and a file has that name."""
    url = re.sub(r"^git@([\w.-]+):", r"https://\1/", web_address(written.strip().strip("<>")))
    if is_web(url):
        return url
    if re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?([/?]|$)", url) and not (may_be_file and Path(written).exists()):
        return f"https://{url}"
    hint = "; for an OPML file, use `sources import`" if may_be_file else ""
    raise UsageError(f"give an address that starts with https:// or http://{hint}")

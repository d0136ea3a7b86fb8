"""Changing an address or an option in the whitelist, and nothing else."""

from pathlib import Path

import pytest

from watchline.app.config.whitelist.edit import Whitelist
from watchline.events.errors import FileError

OLD, NEW = "http://old.example/feed", "https://new.example/rss"
HEAD = f"[A, url: {OLD}]({OLD})"


def whitelist(data):
    return Whitelist(Path("feeds.md"), data, ["general"])


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
@pytest.mark.parametrize(
    "line",
    [
        f"- **{HEAD}** — `id: a` · `kind: general` · `url: @`+ · *Was at {OLD}.*  ",
        f"| {HEAD} | id: a | kind: general | url: @+ | Café |",
        f"> 1. {HEAD}, `ID = a`, `Kind = general`, `URL = <@>`+ <!-- `url: old` -->",
        f"* {HEAD} - id: a - kind: general - url: `@`+ - redirect-host: one.example",
    ],
)
def test_only_the_value_changes(line, encoding, newline):
    def saved(url, more):
        other = f"- [B](https://b.example/) `kind: general` · `url: {OLD}/b`"
        return newline.join(["# Café", "", line.replace("@", url).replace("+", more), other, "", "End"]).encode(
            encoding
        )

    before = whitelist(saved(OLD, ""))
    assert before.setting({"a": {"url": NEW}}) == saved(NEW, "")
    options = {"url": NEW, "redirect-host": "cdn.example"}
    assert before.setting({"a": options}) == saved(NEW, " · `redirect-host: cdn.example`")


def test_a_value_cannot_become_another_field_or_cell():
    before = whitelist("| [Café](https://a.example/) | kind: general | url: a.xml | user-agent: Old |".encode("cp1252"))
    changed = before.setting({"caf": {"url": f"{NEW}/日?a=1|tier:1,", "user-agent": "Mozilla/5.0 (a; b)"}})
    [entry] = whitelist(changed).listed
    assert (entry.source.url, entry.source.user_agent) == (f"{NEW}/%E6%97%A5?a=1%7Ctier:1,", "Mozilla/5.0 (a; b)")
    assert (entry.source.tier, changed.count(b"|")) == (None, 5)
    for url in (f"{NEW}` · `tier: 1", f"{NEW}\n- more"):
        with pytest.raises(FileError, match=":1: it was not changed"):
            before.setting({"caf": {"url": url}})

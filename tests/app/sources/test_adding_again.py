import pytest

from support.project import source
from support.site import post


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--id", "a"), ("--id", "other")])
def test_add_says_that_a_source_is_still_paused_and_muted(inline, site, options):
    url = site.feed("/a", post("0"))
    inline.watch(source("A", url))
    for action in ("pause", "mute", "remove"):
        inline.call("sources", action, "a")
    assert inline.call("sources", "add", site.feed("/b", post("1")), "--title", "B").err == ""
    added = inline.call("sources", "add", url, "--json", *options)
    name = added.json["source"]["id"]
    assert f"{name} is still paused; to check it again, run `watchline sources resume {name}`" in added.err
    assert f"`watchline sources unmute {name}`" in added.err
    inline.call("sources", "resume", name)
    again = inline.call("sources", "add", url).err
    assert ("paused" in again, "muted" in again) == (False, True)

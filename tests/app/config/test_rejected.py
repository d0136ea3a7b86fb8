import re
from importlib.resources import files

import pytest

from support.project import source
from watchline.app.config.settings import load_configuration
from watchline.app.config.whitelist.reader import read_whitelist

RELEASED = """Nothing below this heading is read. Above it, an entry whose line names one of these is an error:
dribbble.com, behance.net, linkedin.com, medium.com/topic, producthunt.com/posts, "top 10 UI", "trending-ui".
"""
FEEDS = {
    "LinkedIn Engineering": "https://engineering.linkedin.com/blog.rss",
    "Shots": "https://DRIBBBLE.com/shots.rss",
    "Topic": "https://medium.com/topic/design",
    "Top10 UI": "https://ten.example/feed",
    "Trends": "https://trends.example/trending-ui/feed",
    "Writer": "https://medium.com/feed/@writer",
    "Lookalike": "https://notlinkedin.com/feed?from=linkedin.com",
}


def left_out(project):
    outlines = "".join(f'<outline text="{title}" xmlUrl="{url}"/>' for title, url in FEEDS.items())
    file = project.write("feeds.opml", f"<opml><body>{outlines}</body></opml>")
    found = project.call("sources", "import", file, "--json").json["left_out"]
    assert all("rejected source" in one["reason"] for one in found)
    return [one["title"] for one in found]


def test_nothing_is_rejected_unless_the_whitelist_says_so(inline):
    assert left_out(inline) == []
    assert len(load_configuration(inline.files).sources) == len(FEEDS)


def test_the_design_whitelist_rejects_by_its_own_section(inline):
    inline.files.settings.unlink()
    inline.call("init")
    assert left_out(inline) == [*FEEDS][:5]


@pytest.mark.parametrize(
    ("section", "rejected"),
    [
        (RELEASED, [*FEEDS][:5]),
        ("- `linkedin.com`\n  Use medium.com instead.\n1. **No dribbble.com.**", ["LinkedIn Engineering", "Shots"]),
        ("### Noise\n- https://medium.com/feed/@writer\n## Notes\n- linkedin.com", ["Writer"]),
        (f"{source('Other', 'https://medium.com/feed/@other')}\n<!-- linkedin.com -->\nWe like medium.com.", []),
        ("- medium.com comment threads: too noisy (the main feed above is fine)\n- linkedin.com: only its jobs", []),
        ("medium.com was rejected once, but is back now. So is\nlinkedin.com.", []),
        ('- "Writer" is fine\n- dribbble.com?', []),
    ],
)
def test_only_a_list_of_names_rejects(inline, section, rejected):
    inline.watch("## Rejected kinds", section)
    assert left_out(inline) == rejected


def test_a_rejected_source_is_an_error_and_is_never_requested(inline, site):
    url = site.feed("/top-list")
    inline.watch("## Rejected kinds", '- "top-list"')
    assert '"top-list" is a rejected source' in inline.call("sources", "add", url, expect=2).err
    inline.watch(source("A", url), "## Rejected kinds", '- "top-list"')
    assert 'authority-feeds.md:3: "top-list" is a rejected source' in inline.run(expect=2).err
    assert site.visits == []


@pytest.mark.parametrize("between", ["", "## Later"])
def test_an_entry_below_the_heading_gets_a_warning(inline, site, between):
    late = source("Late", site.feed("/late"))
    inline.watch(source("A", site.feed("/a")), "## Rejected kinds", "- https://spam.example/feed", between, late)
    [warning] = (line for line in inline.run().err.splitlines() if "not watched" in line)
    assert 'authority-feeds.md:7: this entry is not watched; move it above "## Rejected kinds"' in warning
    inline.watch(source("A", site.url("/a")), "## Rejected kinds", f"<!-- {late} -->")
    assert "not watched" not in inline.run().err


def test_no_starter_whitelist_gets_a_warning(caplog):
    starters = list((files("watchline.app") / "starter" / "whitelists").iterdir())
    assert starters
    for path in starters:
        read_whitelist(path, re.findall(r"kind: ([\w-]+)", path.read_text()))
    assert caplog.messages == []

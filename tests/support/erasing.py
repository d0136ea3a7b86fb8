"""Items whose every field holds a marker, and the search for it."""

import re
from xml.sax.saxutils import escape

from support.site import post

MARKER = "zq7mark"


def leak(summary="Nothing else here.", name="leak", **fields):
    """An RSS item. Each field has a marker of its own, so that none is found only through another."""
    return {
        "guid": f"https://blog.example/?p={MARKER}id-{name}",
        "title": f"Known issues with {MARKER}title1 in the {name}",
        "link": f"https://blog.example/{MARKER}link/{name}",
        "pubDate": "02 Mar 2020 12:00:00 GMT",
        "description": f"The key is {MARKER}summary1, or {MARKER.upper()}HINT. {summary}",
        "content:encoded": f'<p>All of it, <a href="https://x.example/{MARKER}">at length</a>: {MARKER}content1.</p>',
        "author": f"Jo {MARKER}",
        "category": MARKER,
        **fields,
    }


def feed(*posts):
    """With an enclosure for each leak, and a post that stays."""

    def item(one):
        fields = "".join(f"<{key}>{escape(value)}</{key}>" for key, value in one.items() if value)
        file = f'<enclosure url="https://cdn.example/{MARKER}.mp3" type="audio/mpeg"/>' if one.get("author") else ""
        return f"<item>{fields}{file}</item>"

    start = '<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel><title>T</title>'
    return f"{start}{''.join(map(item, (*posts, post('0'))))}</channel></rss>".encode()


def holding(project, marker=MARKER):
    """The files whose name or bytes hold the marker, in any letter case, as UTF-8 or UTF-16."""
    pattern = re.compile(rb"\0?".join(re.escape(letter.encode()) for letter in marker), re.IGNORECASE)
    paths = sorted(project.root.rglob("*"))
    found = (one for one in paths if pattern.search(one.name.encode() + (one.read_bytes() if one.is_file() else b"")))
    return [project.files.relative(path) for path in found]


def in_redis(server, marker=MARKER):
    """The keys that hold the marker. A dump shows the bytes of deleted entries too."""
    server.client.config_set("rdbcompression", "no")
    return sorted(
        key for key in server.client.scan_iter() if marker.encode() in (server.client.dump(key) or b"").lower()
    )


def erase(project, *options, expect=0):
    return project.call("log", "erase", "--yes", "--as", "ann", *options, expect=expect)


def assert_sound(project):
    project.call("log", "verify")
    project.call("replay", "--check")

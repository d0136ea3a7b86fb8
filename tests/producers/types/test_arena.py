import json
import re
import time

import pytest

from support.project import source

MADE, JOINED = "2011-01-01T00:00:00.000Z", "2020-03-05T10:00:00.000Z"


def block(version, number, kind="Image", description=None, **fields):
    if version == "v2":
        own = {"class": kind, "description": description, "connected_at": JOINED}
    else:
        text = description and {"markdown": f"*{description}*", "html": f"<p>{description}</p>", "plain": description}
        own = {"type": kind, "description": text, "connection": {"connected_at": JOINED}}
    return {"id": number, "title": f"Block {number}", "created_at": MADE, "source": None, **own, **fields}


def channel(site, version, blocks, per=100):
    def page(request):
        number = int(request.visit.query["page"])
        some = blocks[(number - 1) * per : number * per]
        more = {"meta": {"has_more_pages": number * per < len(blocks)}}
        request.reply(
            body=json.dumps({"contents": some or None} if version == "v2" else {"data": some, **more}).encode()
        )

    return source("Refs", site.handle(f"/{version}/channels/refs/contents", page) + "?mine=1", "arena")


@pytest.fixture(params=["v2", "v3"])
def version(request):
    return request.param


def test_blocks_become_entries(project, site, version):
    blocks = [
        block(version, 1, "Link", "A <grid> study", source={"url": "https://site.example/grid"}),
        block(version, 2, "Link", title=None, generated_title="Generated"),
        block(version, 3, "Image", "x" * 3000, title="", source={"url": "https://cdn.example/3.png"}),
        block(version, 4, "Channel", slug="nested"),
    ]
    project.watch(channel(site, version, blocks))
    project.run("--since", "2020-01-01")
    assert {one["item_id"]: (one["title"], one["summary"], one["link"]) for one in project.events("item-seen")} == {
        "1": ("Block 1", "A <grid> study", "https://site.example/grid"),
        "2": ("Generated", "", "https://are.na/block/2"),
        "3": ("Untitled", "x" * 2000, "https://are.na/block/3"),
        "4": ("Block 4", "", "https://are.na/channel/nested"),
    }
    assert {one["published"] for one in project.events("item-seen")} == {"2020-03-05T10:00:00Z"}
    assert "## pattern-guidance (4)" in project.report
    order = {"sort": "position", "direction": "desc"} if version == "v2" else {"sort": "created_at_desc"}
    assert site.visits[0].query == {"mine": "1", "per": "100", "page": "1", **order}


@pytest.mark.parametrize(("count", "read"), [(0, 0), (60, 60), (1000, 125)])
def test_short_pages_are_followed_up_to_a_bound(inline, site, version, count, read):
    inline.watch(channel(site, version, [block(version, n) for n in range(count)], per=25))
    inline.run()
    assert len(inline.seen()) == read
    assert len(site.visits) <= 5


def test_a_failure_on_a_later_page_fails_the_whole_check(inline, site):
    inline.watch(channel(site, "v3", [block("v3", n) for n in range(150)]))
    [(path, page)] = site.pages.items()
    limited = {"status": 429, "x_ratelimit_reset": 4102444800}
    site.handle(path, lambda request: page(request) if request.visit.query["page"] == "1" else request.reply(**limited))
    inline.run(expect=1)
    [check] = inline.events("source-checked")
    assert (check["outcome"], inline.seen()) == ("ratelimited", [])
    assert check["checked_at"] < check["retry_at"] < "2100"


@pytest.mark.parametrize("body", [b'{"message": "Unauthorized"}', b'{"data": null}', b'{"contents": [{}]}', b"[]"])
def test_a_reply_of_another_shape_is_a_failed_check(inline, site, body):
    inline.watch(source("Refs", site.serve("/refs", body), "arena"))
    assert "the reply " in inline.run(expect=1).err


def note(version, number, text, **fields):
    html = f"<p><b>{text}</b></p>"
    own = {"content": text, "content_html": html} if version == "v2" else {"content": {"plain": text, "html": html}}
    return block(version, number, "Text", **{"title": None, "user": {"name": "Ana"}, **own, **fields})


def test_a_text_block_is_its_text_and_a_change_in_it_is_an_edit(project, site, version):
    project.watch(channel(site, version, blocks := []))
    project.run()
    blocks += [note(version, 1, "Grids are a habit"), note(version, 2, "The body", title="Named")]
    project.run()
    assert sorted((one["title"], one["summary"], one["author"]) for one in project.events("item-seen")) == [
        ("Grids are a habit", "Grids are a habit", "Ana"),
        ("Named", "The body", "Ana"),
    ]
    blocks[1] = note(version, 2, "Another body", title="Named")
    assert [project.surfaced() for _ in range(2)] == [["2"], []]
    assert project.seen()[-1] == ("2", "edited")


def test_a_text_block_that_was_recorded_blank_gains_its_text_in_silence(inline, site):
    blocks = [block("v3", 1, "Text", title=None), block("v3", 2, "Text")]
    inline.watch(channel(site, "v3", blocks))
    inline.run()
    # As a release that recorded no content wrote them.
    inline.rewrite_log(lambda line: re.sub(rb',"content_hash":"\w+"', b"", line))
    blocks[:] = [note("v3", 1, "Grids are a habit"), note("v3", 2, "The body", title="Retitled")]
    assert [inline.surfaced() for _ in range(2)] == [["2"], []]
    assert "Grids are a habit" in inline.call("search", "habit").out


def test_a_long_description_is_kept_whole(inline, site):
    inline.watch(channel(site, "v2", [block("v2", 1, description="word " * 500 + "CVE-2031-4455")]))
    inline.run()
    assert inline.events("item-seen")[0]["content"].endswith("word CVE-2031-4455")


def test_channels_past_the_minutes_limit_wait_for_the_next(project, site):
    window = {"until": 0, "left": 0}

    def page(request):
        if time.time() >= window["until"]:
            window.update(until=int(time.time()) + 2, left=4)
        window["left"] -= 1
        if window["left"] < 0:
            return request.reply(429, x_ratelimit_reset=window["until"])
        number = int(request.visit.query["page"])
        document = {"data": [block("v3", number)], "meta": {"has_more_pages": number < 2}}
        return request.reply(body=json.dumps(document).encode())

    project.watch(*(source(f"C{n}", site.handle(f"/v3/channels/{n}/contents", page), "arena") for n in range(3)))
    project.run()
    assert (project.notes, len(project.seen())) == ([], 6)

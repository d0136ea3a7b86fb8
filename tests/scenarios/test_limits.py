"""Each limit passed once, in one run with a gigabyte of address space."""

import resource
import zlib

import pytest

from support.project import source
from support.site import post, rss


def gzip_bomb():
    """A gigabyte of spaces. One flushed block is repeated, since compressing it all would take seconds."""
    packer = zlib.compressobj(9, wbits=31)
    first, block = (packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * 1023


@pytest.mark.slow
def test_each_limit_fails_only_its_source_under_a_memory_cap(inline, site):
    def drip(request):
        request.reply(200, content_length=10**6)
        while not site.closing.wait(0.2):
            request.wfile.write(b" ")

    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    laughs = f'<!DOCTYPE rss [<!ENTITY e0 "ha">{entities}]>'.encode() + rss(post("1")).replace(b"About", b"&e12;")
    deep = rss(post("1")).replace(b"About", b"<a>" * 100_000 + b"</a>" * 100_000)
    deep_json = (
        b'{"version":"https://jsonfeed.org/version/1","items":[{"id":' + b"[" * 100_000 + b"]" * 100_000 + b"}]}"
    )
    hostile = {
        "bomb": (site.answer("/bomb", 200, gzip_bomb(), content_encoding="gzip"), "limits.body-mb"),
        "laughs": (site.serve("/laughs", laughs), "entities"),
        "deep": (site.serve("/deep", deep), "nest"),
        "deep-json": (site.serve("/deep-json", deep_json), "nest"),
        "drip": (site.handle("/drip", drip), "limits.fetch-seconds"),
        "loop": (site.answer("/loop", 302, location="/loop"), "limits.redirects"),
        "many": (site.feed("/many", *(post(str(n)) for n in range(20_001))), "limits.entries"),
    }
    long = site.feed("/long", post("1", description="word " * 4000))
    inline.watch(*(source(name, url) for name, (url, _) in hostile.items()), source("long", long))
    run = inline.start("run", "--json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)))
    finished = inline.finish(run)
    assert finished.code == 0, finished
    checks = {check["source_id"]: check for check in finished.json["checks"]}
    for name, (_, named) in hostile.items():
        assert (checks[name]["outcome"], named in checks[name]["reason"]) == ("error", True), checks[name]
    assert [len(item["summary"]) for item in inline.events("item-seen")] == [16_000]

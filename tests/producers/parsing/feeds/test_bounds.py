import json
import tracemalloc
from hashlib import sha256

import pytest
from pydantic import ValidationError

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.parsing.feeds import read_feed

DEEP = 100_000


def read(text, **limits):
    return read_feed(text.encode(), base_url="https://example.org/", charset=None, limits=Limits(**limits))


def rss(fields, count=1):
    return "<rss><channel>" + f"<item>{fields}</item>" * count + "</channel></rss>"


def json_feed(count):
    return json.dumps({"version": "https://jsonfeed.org/version/1", "items": [{"id": 1}] * count})


@pytest.mark.parametrize(
    "document",
    [
        lambda count: rss("", count),
        lambda count: rss("&", count),
        lambda count: rss(f"<item/><x><![CDATA[{'<item></item>' * 30_000}]]></x>", count),
        json_feed,
    ],
    ids=["xml", "repaired", "large", "json"],
)
def test_the_entry_limit_is_exact_and_names_its_setting(document):
    assert len(read(document(3), entries=3)) == 3
    with pytest.raises(SourceError, match=r"more than 3 entries; raise limits\.entries in watchline\.toml"):
        read(document(4), entries=3)


@pytest.mark.parametrize("kind", ["xml", "json"])
def test_a_flood_of_tiny_nodes_is_refused(kind):
    flood = rss("<a/>" * 1_000_001) if kind == "xml" else '{"items": [' + "{}," * 500_001 + "{}]}"
    with pytest.raises(SourceError, match=r"raise limits\.entries"):
        read(flood)


@pytest.mark.parametrize("damage", ["", "&"])
def test_nested_entities_are_refused(damage):
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    with pytest.raises(SourceError, match="entities"):
        read(f'<!DOCTYPE rss [<!ENTITY e0 "ha">{levels}]>' + rss(f"<title>&e10;{damage}</title>"))


def test_an_entity_that_names_itself_is_refused():
    with pytest.raises(SourceError, match="entities"):
        read('<!DOCTYPE rss [<!ENTITY a "&a;">]>' + rss("<title>&a;</title>"))


def test_external_entities_and_dtds_are_not_opened(tmp_path):
    (tmp_path / "private").write_text("private")
    (tmp_path / "dtd").write_text('<!ENTITY b "private">')
    dtd, private = (tmp_path / "dtd").as_uri(), (tmp_path / "private").as_uri()
    doctype = f'<!DOCTYPE rss SYSTEM "{dtd}" [<!ENTITY a SYSTEM "{private}"><!ENTITY % p SYSTEM "{dtd}">%p;]>'
    assert read(doctype + rss("<title>&a; &b;</title>"))[0].title == "&a; &b;"


def test_a_harmless_internal_entity_is_expanded_outside_cdata():
    doctype = '<!DOCTYPE rss [<!ENTITY co "Acme"><!ENTITY full "&co; &#38;#38; Sons">]>'
    assert read(doctype + rss("<title>By &full;, <![CDATA[&co;]]></title>"))[0].title == "By Acme & Sons, &co;"


def test_the_netscape_dtd_brings_the_html_entities():
    doctype = '<!DOCTYPE rss PUBLIC "-//Netscape Communications//DTD RSS 0.91//EN" "rss-0.91.dtd">'
    assert read(doctype + rss("<title>Caf&eacute; &pound;3</title>"))[0].title == "Café £3"


@pytest.mark.parametrize("kind", ["xml", "json"])
def test_a_deeply_nested_document_is_refused(kind):
    document = rss("<a>" * DEEP + "</a>" * DEEP) if kind == "xml" else '{"items":' + "[" * DEEP + "]" * DEEP
    with pytest.raises(SourceError, match="nested too deeply"):
        read(document)


def test_deeply_nested_html_keeps_its_text():
    html = "<div>" * DEEP + "core" + "</div>" * DEEP
    assert read(rss(f"<description><![CDATA[{html}]]></description>"))[0].summary == "core"


def test_a_huge_text_is_hashed_whole():
    text = "word " * 2_200_000 + "end"
    [entry] = read(rss(f"<description>{text}</description>"))
    assert entry.hash == sha256(f"\n{text}".encode()).hexdigest()


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["", "&"])
def test_a_huge_text_is_not_copied_at_every_step(damage):
    html = "<p>Some words &amp; then some more of them, on a line.</p>\n" * 50_000
    body = rss(f"<title>{damage}</title><description><![CDATA[{html}]]></description>").encode()
    tracemalloc.start()
    try:
        read_feed(body, base_url="", charset=None, limits=Limits())
        assert tracemalloc.get_traced_memory()[1] < 3 * len(body)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", Limits.model_fields)
def test_every_limit_has_an_upper_bound(name):
    with pytest.raises(ValidationError, match="less than or equal"):
        Limits(**{name: 10**18})


def test_a_huge_namespace_is_not_multiplied_by_its_elements():
    document = rss("<a/>" * 20_000 + "<title>t</title>").replace("<rss>", f'<rss xmlns="urn:{"n" * 99_999}">')
    assert read(document)[0].title == "t"

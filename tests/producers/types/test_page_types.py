"""A page watch on what is not HTML."""

import pytest

from support.pdf import pdf
from support.services.page import html, showing
from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.types.page.pdf import read_pdf

TYPES = [
    ("text/plain", str.encode),
    ("text/markdown; charset=utf-16", lambda text: text.encode("utf-16")),
    ("application/pdf", pdf),
    ("application/pdf", lambda text: pdf(text, password="")),
    ("application/octet-stream", pdf),
]


@pytest.fixture
def show(bench):
    return showing(bench)


def summaries(bench):
    return [item["summary"] for item in bench.project.events("item-seen")]


@pytest.mark.parametrize(("media_type", "made"), TYPES)
@pytest.mark.parametrize("fields", [{}, {"text": "body"}, {"text": "p", "open_ended": True}])
def test_a_body_is_read_by_its_type(media_type, made, fields, bench, show):
    texts = ["needs <libone> &amp; <b>", "needs <libtwo> &amp; <b>"]
    assert [show(made(text), media_type, **fields).outcome for text in texts] == ["clean", "dirty"]
    assert summaries(bench) == texts


def test_a_change_to_a_text_file_or_a_pdf_is_reported(project, site):
    project.settings(
        "".join(f'[[watch]]\nid = "{name}"\ntype = "page"\nurl = "{site.url("/" + name)}"\n' for name in ("txt", "pdf"))
    )
    for library in ("libone", "libtwo"):
        site.serve("/txt", f"needs <{library}>".encode(), content_type="text/plain")
        site.serve("/pdf", pdf("Notes", f"needs <{library}>"), content_type="application/pdf")
        project.run()
    edits = {item["source_id"]: item["summary"] for item in project.events("item-seen") if item["change"] == "edited"}
    assert edits == {"txt": "needs <libtwo>", "pdf": "Notes needs <libtwo>"}


def test_a_pdf_that_is_only_saved_again_is_no_edit(show):
    assert [show(pdf("Same", padding=size), "application/pdf").outcome for size in (0, 9)] == ["clean", "clean"]


@pytest.mark.parametrize("media_type", ["text/plain", None])
@pytest.mark.parametrize("fields", [{"text": "p"}, {"items": "#one"}])
def test_html_that_is_sent_as_something_else_is_html_to_a_selector(media_type, fields, bench, show):
    show(html("<p id=one>One <b>two</b></p><div>Advert</div>"), media_type, **fields)
    assert summaries(bench) == ["One two"]


def test_a_change_of_type_hides_no_change_of_text(show):
    assert show(html("Ten"), text="body").outcome == "clean"
    assert show("Eleven", "text/plain", text="body").outcome == "dirty"


@pytest.mark.parametrize(
    ("body", "media_type", "fields", "problem"),
    [
        (html("<p>Not found"), "text/html", {}, "needs items, or text"),
        (html("<p>Not found"), "application/pdf", {}, "is not a PDF"),
        ("Back soon", "text/plain", {"text": "#plans"}, "remove text"),
        (pdf("One"), "application/pdf", {"items": "li"}, "remove items"),
        (pdf("One")[:-20], "application/pdf", {}, "cut off"),
        (b"%PDF-1.4\nnothing\n%%EOF", "application/pdf", {}, "damaged"),
        (pdf(""), "application/pdf", {}, "has no text"),
        (pdf("One", password="secret"), "application/pdf", {}, "needs a password"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "image/png", {}, "not HTML, text or a PDF"),
        ("", "text/plain", {}, "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_body_that_cannot_be_watched_fails_the_check(body, media_type, fields, problem, bench, show):
    result = show(body, media_type, **fields)
    assert (result.outcome, problem in result.reason, summaries(bench)) == ("error", True, [])


@pytest.mark.parametrize(
    ("body", "limits", "setting"),
    [
        (pdf("One", padding=20_000), Limits(body_mb=0.01), "body-mb"),
        (pdf(*["word " * 1000] * 3), Limits(body_mb=0.01), "body-mb"),
        (pdf("One"), Limits(fetch_seconds=1e-9), "fetch-seconds"),
    ],
    ids=["a page", "all pages", "time"],
)
def test_a_pdf_past_a_limit_names_the_setting(body, limits, setting):
    with pytest.raises(SourceError, match=f"raise limits.{setting}"):
        read_pdf(body, limits)


@pytest.mark.parametrize(
    ("after", "outcome"),
    [("a:\n  b: 1\nc: 2", "dirty"), ("a:\n  b: 1\n    c: 2", "dirty"), ("a:\r\n\r\n  b: 1 \r\n  c: 2\r\n", "clean")],
)
def test_a_text_files_indentation_counts(after, outcome, show):
    assert [show(text, "text/plain").outcome for text in ("a:\n  b: 1\n  c: 2", after)] == ["clean", outcome]


@pytest.mark.parametrize("fields", [{}, {"text": "door", "open_ended": True}])
@pytest.mark.parametrize("door", ['<door state="{}">Front</door>', "<door>Front <![CDATA[{}]]></door>"])
def test_an_xml_documents_attributes_and_cdata_count(door, fields, show):
    bodies = [f'<?xml version="1.0"?><lab>{door.format(state)}</lab>' for state in ("open", "shut")]
    assert [show(body, "application/xml", **fields).outcome for body in bodies] == ["clean", "dirty"]


def test_a_latin_1_header_outranks_a_meta_tag(bench, show):
    show(html("<p>Café", "<meta charset=windows-1251>").encode("latin-1"), "text/html; charset=ISO-8859-1", text="p")
    assert summaries(bench) == ["Café"]

import pytest

from watchline.app.config.detection.json_paths import study_json
from watchline.events.errors import SourceError

DAY = "2026-03-01T09:00:00Z"


def two(make):
    return [make(number) for number in (1, 2)]


def release(n):
    author = {"id": n, "html_url": "https://git.example/ada"}
    links = {"url": f"https://api.example/{n}", "html_url": f"https://git.example/{n}"}
    assets = [{"id": 9, "name": "a.zip"}]
    return {
        "author": author,
        "assets": assets,
        **links,
        "id": n,
        "tag_name": f"v{n}",
        "name": None,
        "published_at": DAY,
        "body": "Notes",
    }


def incident(n):
    updates = [{"id": f"u{n}", "body": "Resolved"}]
    return {
        "id": f"i{n}",
        "name": f"Outage {n}",
        "shortlink": f"https://s.example/{n}",
        "created_at": DAY,
        "incident_updates": updates,
    }


def nvd(n):
    texts = [{"lang": "es", "value": "Fallo"}, {"lang": "en", "value": "Flaw"}]
    return {
        "cve": {"id": f"CVE-{n}", "published": DAY, "descriptions": texts, "references": [{"url": "https://a.example"}]}
    }


def kev(n):
    return {"cveID": f"CVE-{n}", "vulnerabilityName": f"Flaw {n}", "dateAdded": "2026-03-01", "shortDescription": "Bad"}


STATUS = {"page": {"name": "Acme"}, "components": two(lambda n: {"id": n}), "status": {"indicator": "none"}}


@pytest.mark.parametrize(
    ("document", "paths"),
    [
        (two(release), "items=$ id=$.id title=$.tag_name link=$.html_url date=$.published_at summary=$.body"),
        (release(1), "text=$.tag_name"),
        (
            {"info": {"version": "2"}, "releases": {"1.0": [{"upload_time": DAY}], "2.0": []}, "vulnerabilities": []},
            "items=$.releases date=$[0].upload_time",
        ),
        (
            {"name": "a", "versions": {v: {"name": "a", "version": v} for v in ("1.0", "1.1")}, "time": {"1.0": DAY}},
            "items=$.versions title=$.version",
        ),
        (
            STATUS | {"incidents": two(incident)},
            "items=$.incidents id=$.id title=$.name link=$.shortlink date=$.created_at "
            "summary=$.incident_updates[0].body",
        ),
        (STATUS | {"incidents": []}, "items=$.incidents"),
        (STATUS, "text=$.status"),
        (
            {"version": "2.0", "vulnerabilities": two(nvd)},
            "items=$.vulnerabilities id=$.cve.id title=$.cve.id date=$.cve.published "
            "summary=$.cve.descriptions[?@.lang=='en'].value",
        ),
        (
            {"count": 2, "vulnerabilities": two(kev)},
            "items=$.vulnerabilities id=$.cveID title=$.vulnerabilityName date=$.dateAdded summary=$.shortDescription",
        ),
        (
            {"data": {"dc:hits": two(lambda n: {"userId": n, "key": "same", "title": f"T{n}"})}},
            "items=$.data['dc:hits'] id=$.title title=$.title",
        ),
        (two(lambda n: {"name": f"v{n}", "commit": {"id": f"c{n}"}}), "items=$ id=$.name title=$.name"),
        (
            two(lambda n: {"hash": f"c{n}", "name": f"N{n}", "description": "Up", "status": "ok"}),
            "items=$ id=$.hash title=$.name",
        ),
        ({"status": "ok", "message": "All is well"}, "text=$.status"),
        ({"rates": {"EUR": 1.1}, "sources": [{"name": "ECB"}], "${KEY}": two(kev)}, "text=$"),
        ([], "items=$"),
    ],
)
def test_the_paths_for_common_shapes(document, paths):
    _, keys = study_json(document)[1][0]
    assert " ".join(f"{key.removeprefix('item_')}={path}" for key, path in keys.items()) == paths


@pytest.mark.parametrize(
    "document",
    [
        {"error": "invalid key", "items": []},
        {"errors": [{"message": "Bad query"}], "data": None},
        {"ok": False},
        {"message": "API rate limit exceeded", "documentation_url": "https://docs.example"},
        {"type": "about:blank", "title": "Forbidden", "status": 403},
        {"detail": "Not authenticated"},
        {},
    ],
)
def test_an_error_is_no_api(document):
    with pytest.raises(SourceError, match="the API answers with an"):
        study_json(document)

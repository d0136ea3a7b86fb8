"""A corpus of captured public feeds, named by WATCHLINE_FEED_CORPUS."""

import json

from support.project import source


def test_every_captured_feed_comes_out_as_expected(project, site, corpus):
    expected = json.loads((corpus / "expected.json").read_bytes())
    ids = {name: f"feed-{number}" for number, name in enumerate(expected)}
    project.watch(*(source(ids[name], site.answer(f"/{name}", body=(corpus / name).read_bytes())) for name in ids))
    project.run()
    recorded = {source_id: [] for source_id in ids.values()}
    for item in project.events("item-seen"):
        recorded[item["source_id"]].append({**item, "id": item["item_id"]})
    for name, wanted in expected.items():
        items = recorded[ids[name]]
        if wanted.get("truncated"):
            assert items == []
            assert [note for note in project.notes if note.startswith(f"- {ids[name]}: ") and "cut off" in note]
            continue
        assert len(items) == wanted["count"], name
        for entry in wanted["entries"]:
            assert any(entry.items() <= item.items() for item in items), (name, entry)
    assert project.surfaced() == []

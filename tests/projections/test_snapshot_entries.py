import orjson

from watchline.app.workspace import Workspace
from watchline.events.item_events import ItemSeen


def seen(name, digest="0", change="new"):
    fields = {"title": "", "summary": "", "link": "", "published": None}
    return ItemSeen(source_id="a", item_id=str(name), hash=digest * 64, change=change, **fields)


def test_a_sources_part_of_the_snapshot_is_the_same_however_its_items_came(tmp_path):
    odd = 'a",\n        {é'
    appends = [
        [seen(odd)],
        [seen(number) for number in range(196)],
        [seen("x"), seen("y")],
        [seen("z"), seen("over the limit")],
        [seen("x", "1"), seen("beside one that is not as new as it says")],
        [seen("twice"), seen("twice", "2")],
        [seen("y", "3", "edited"), seen("beside an edit")],
    ]
    hashes = {}
    with Workspace(tmp_path).store() as store:
        for items in appends:
            store.append(*items)
            hashes |= {item.item_id: item.hash for item in items}
            entries = [{"id": name, "hash": digest} for name, digest in hashes.items()][-200:]
            expected = orjson.dumps(entries, option=orjson.OPT_INDENT_2).decode().replace("\n", "\n      ")
            assert store.read(lambda state: state.log.value("SELECT json FROM snapshot_entries")) == expected

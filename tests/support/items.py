from watchline.events.envelope import Event
from watchline.events.item_events import ItemSeen


def item(title, kind="research", **fields):
    defaults = {"summary": "", "link": "https://blog.example/1", "published": None, "change": "new"}
    return ItemSeen(source_id="blog", item_id="1", hash="0" * 64, title=title, kind=kind, **{**defaults, **fields})


def recorded(payload):
    return Event(7, "2020-03-01T12:00:00.123Z", payload, b"")

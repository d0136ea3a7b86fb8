"""Miniflux's JSON objects. Each has every field that Miniflux sends, since typed clients fail on a missing one."""

from collections.abc import Iterable
from hashlib import sha256
from math import ceil

from watchline.app.inbox.syncing import SyncedItem
from watchline.app.ops import Row
from watchline.app.people.roles import Person
from watchline.events import times
from watchline.projections.read_model import ReadModel
from watchline.text.escaping import web_uri
from watchline.text.headings import heading
from watchline.text.masking import masked, tokens_masked
from watchline.text.safe_html import safe_html
from watchline.web.miniflux.calls import Call, user_id
from watchline.web.miniflux.catalog import Category, Feed

ENCLOSURES_PER_ENTRY = 1000
"""An enclosure's id is its entry's id times this, plus its place in the entry."""

_NEVER = "0001-01-01T00:00:00Z"
_WORDS_A_MINUTE = 265

UNUSED_FEED_OPTIONS: Row = {
    **dict.fromkeys(("scraper_rules", "rewrite_rules", "urlrewrite_rules", "blocklist_rules", "keeplist_rules"), ""),
    **dict.fromkeys(("block_filter_entry_rules", "keep_filter_entry_rules", "description"), ""),
    **dict.fromkeys(("user_agent", "cookie", "username", "password", "proxy_url"), ""),
    **dict.fromkeys(("no_media_player", "ignore_http_cache", "allow_self_signed_certificates"), False),
    **dict.fromkeys(("fetch_via_proxy", "hide_globally", "disable_http2", "crawler", "ignore_entry_updates"), False),
}
_UNUSED_FEED_FIELDS: Row = {
    **dict.fromkeys(("language", "etag_header", "last_modified_header"), ""),
    **dict.fromkeys(("apprise_service_urls", "webhook_url", "ntfy_topic"), ""),
    **dict.fromkeys(("pushover_enabled", "ntfy_enabled"), False),
    **dict.fromkeys(("pushover_priority", "ntfy_priority"), 0),
}
_PREFERENCES: Row = {
    "theme": "system_sans_serif",
    "language": "en_US",
    "timezone": "UTC",
    "entry_sorting_direction": "desc",
    "entry_sorting_order": "published_at",
    "entries_per_page": 100,
    "gesture_nav": "tap",
    "last_login_at": None,
    "display_mode": "standalone",
    "default_reading_speed": _WORDS_A_MINUTE,
    "cjk_reading_speed": 500,
    "default_home_page": "unread",
    "categories_sorting_order": "alphabetical",
    "media_playback_rate": 1,
    **dict.fromkeys(("stylesheet", "custom_js", "external_font_hosts", "google_id", "openid_connect_id"), ""),
    **dict.fromkeys(("block_filter_entry_rules", "keep_filter_entry_rules"), ""),
    **dict.fromkeys(("mark_read_on_media_player_completion", "always_open_external_links"), False),
    **dict.fromkeys(("mark_read_on_view", "open_external_links_in_new_tab", "keyboard_shortcuts"), True),
    **dict.fromkeys(("show_reading_time", "entry_swipe"), True),
}


def user_json(person: Person) -> Row:
    name = person.name or "visitor"
    return {"id": user_id(person), "username": name, "is_admin": person.role == "admin", **_PREFERENCES}


def category_json(call: Call, category: Category) -> Row:
    return {"id": category.id, "title": category.title, "user_id": call.user_id, "hide_globally": False}


def feeds_json(call: Call, state: ReadModel, feeds: Iterable[Feed]) -> list[Row]:
    feeds, watched = list(feeds), call.catalog.watched
    logged = state.sources.named([feed.logged_id for feed in feeds if feed.logged_id])
    return [_feed_json(call, feed, watched.row(state, feed.source, logged.get(feed.logged_id))) for feed in feeds]


def _feed_json(call: Call, feed: Feed, status: Row) -> Row:
    source = feed.source
    return {
        "id": feed.id,
        "user_id": call.user_id,
        # A watch's address is no URL, and some apps refuse one that has spaces.
        "feed_url": source.address.replace(" ", "%20"),
        "site_url": web_uri(source.address if source.homepage in ("", source.url) else tokens_masked(source.homepage)),
        "title": tokens_masked(source.title),
        "checked_at": status["last_check"] or _NEVER,
        "next_check_at": status["next_check"] or _NEVER,
        "parsing_error_message": tokens_masked(status["reason"]) if status["failures"] else "",
        "parsing_error_count": status["failures"],
        "disabled": bool(status["paused_at"]),
        **UNUSED_FEED_OPTIONS,
        **_UNUSED_FEED_FIELDS,
        "category": category_json(call, feed.category),
        "icon": {"feed_id": feed.id, "icon_id": 0, "external_icon_id": ""},
    }


def entry_json(item: SyncedItem, feed: Row) -> Row:
    entry, latest, text = item.entry, item.latest, item.latest.full_text
    return {
        "id": entry.id,
        "user_id": feed["user_id"],
        "feed_id": feed["id"],
        "status": "unread" if item.unread else "read",
        "hash": sha256(f"{feed['id']}/{entry.id}".encode()).hexdigest(),
        "title": heading(latest.title, latest.summary, item.link),
        "url": web_uri(item.link),
        "comments_url": "",
        "language": "",
        "published_at": times.whole_seconds(entry.date),
        "created_at": item.created_at,
        "changed_at": item.changed_at,
        "content": safe_html(latest.content_html, text, item.link, with_images=True).html,
        "author": latest.author,
        "share_code": "",
        "starred": item.starred,
        "reading_time": ceil(len(text.split()) / _WORDS_A_MINUTE),
        "enclosures": [
            {
                "id": entry.id * ENCLOSURES_PER_ENTRY + place,
                "user_id": feed["user_id"],
                "entry_id": entry.id,
                "url": address,
                "mime_type": enclosure.type or "application/octet-stream",
                "size": enclosure.length or 0,
                "media_progression": 0,
            }
            for place, enclosure in enumerate(latest.enclosures[:ENCLOSURES_PER_ENTRY])
            if (address := web_uri(masked(enclosure.url)))
        ],
        "feed": feed,
        "tags": latest.tags,
    }

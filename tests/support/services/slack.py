"""Slack's Web API, with the traps that its documentation describes."""

import json
import re
from base64 import b64decode, b64encode
from typing import ClassVar

from support.services.bench import SECOND, START
from support.services.service import SECRET, Service
from watchline.events import times

WORKSPACE = "https://acme.slack.example/"
CHANNEL, DIRECT, ME, ADA, BOB = "C0GENERAL", "D0ADA", "U0ME", "U0ADA", "U0BOB"
PARENT = START - 3600 * SECOND + 120

_TS = re.compile(r"\d+(\.\d{1,6})?")
_CODES = {
    "ratelimited": "ratelimited",
    "service_unavailable": "ratelimited",
    "invalid_auth": "misconfig",
    "missing_scope": "misconfig",
    "invalid_cursor": "error",
}


def ts(moment):
    return times.epoch_text(moment)


def _moment(text):
    return times.epoch_micros(text)


class Slack(Service):
    page_size = 4
    margin = 0
    has_credential = True
    failures: ClassVar = _CODES | {"429": "ratelimited", "503": "ratelimited", "html": "error", "no messages": "error"}
    method: str
    channel = CHANNEL

    def __init__(self, bench):
        super().__init__(bench)
        self.messages = {}
        self.once_a_minute = False
        self._allowed_at = 0
        self._failure, self._grace = None, 0
        bench.site.handle(f"/api/{self.method}", self._handle)
        bench.site.handle("/api/auth.test", self._identify)

    def table(self):
        return {"base_url": self.bench.site.url("/api/"), "credential": "SERVICE_TOKEN"}

    def post(self, at, visible_at=0, channel=None, **fields):
        """No two messages of a conversation share a time, so a tie is moved, but never across the first watermark."""
        channel = channel or self.channel
        while (at, channel) in self.messages:
            at += 1 if at > START else -1
        message = {"type": "message", "user": ADA, "text": "Hello", "ts": ts(at), **fields}
        self.messages[at, channel] = visible_at, message
        return f"{channel}:{ts(at)}"

    def add(self, at, visible_at=0, **fields):
        return self.post(at, visible_at, **fields)

    def fail(self, kind, after=0):
        self._failure, self._grace = kind, after

    def _visible(self):
        for (at, channel), (visible_at, message) in sorted(self.messages.items()):
            if max(at, visible_at) <= self.bench.now:
                yield at, channel, message

    def _identify(self, request):
        is_known = request.visit.headers.get("authorization") == f"Bearer {SECRET}"
        _send(request, {"ok": True, "url": WORKSPACE, "user_id": ME} if is_known else _refusal("invalid_auth"))

    def _handle(self, request):
        self.requests.append(asked := request.visit.query)
        token = request.visit.headers.get("authorization", "").removeprefix("Bearer ")
        self._grace -= 1
        failure = self._failure if self._grace < 0 else None
        if failure == "429" or self.bench.now < self._allowed_at:
            return _send(request, _refusal("ratelimited"), 429, retry_after=60)
        if failure in ("503", "html"):
            return request.reply(503 if failure == "503" else 200, f"<html>{token}</html>".encode())
        if failure:
            return _send(request, {"ok": True} if failure == "no messages" else _refusal(failure, needed=token))
        if token != SECRET:
            return _send(request, _refusal("invalid_auth" if token else "not_authed"))
        if self.once_a_minute:
            self._allowed_at = self.bench.now + 60 * SECOND
        return _send(request, self.answer(asked))


class _Conversation(Slack):
    per_check = 18 * Slack.page_size
    hostile: ClassVar = [{"channel_id": "#general"}, {"channel_id": "C1&oldest=0"}, {"filter_user_ids": ["@ada"]}]
    newest_first: bool
    hidden = frozenset()
    """Times of rows that take up room in a page and are not shown, which makes it short or empty."""

    def table(self):
        return super().table() | {"channel_id": CHANNEL}

    def answer(self, asked):
        if asked["channel"] != CHANNEL:
            return _refusal("channel_not_found")
        bounds = asked.get("oldest", "0"), asked.get("latest", ts(self.bench.now))
        if not all(map(_TS.fullmatch, bounds)):
            return {"ok": True, "messages": [], "has_more": False}
        oldest, latest = map(_moment, bounds)
        if asked.get("inclusive") not in ("true", "1"):
            oldest, latest = oldest + 1, latest - 1
        if "cursor" in asked:
            *issued_for, start = b64decode(asked["cursor"]).decode().split()
            if tuple(issued_for) != bounds:
                return _refusal("invalid_cursor")
            oldest, latest = (oldest, int(start)) if self.newest_first else (int(start), latest)
        rows = [(at, one) for at, _, one in self._visible() if oldest <= at <= latest and self.holds(one)]
        rows = rows[::-1] if self.newest_first else rows
        size = min(int(asked.get("limit", 100)), self.page_size)
        cursor = b64encode(" ".join([*bounds, str(rows[size][0])]).encode()).decode() if rows[size:] else ""
        return {
            "ok": True,
            "messages": [one for at, one in rows[:size] if at not in self.hidden],
            "has_more": bool(cursor),
            "response_metadata": {"next_cursor": cursor},
        }

    def assert_query(self, since):
        (asked,) = self.requests
        bounds = {"oldest": ts(since), "latest": ts(self.bench.now), "inclusive": "true"}
        thread = {"ts": ts(PARENT)} if self.type == "slack_thread" else {}
        assert asked == {"channel": CHANNEL, "limit": "200", **bounds, **thread}


class SlackChannel(_Conversation):
    type = "slack_channel"
    method = "conversations.history"
    newest_first = True
    failures: ClassVar = Slack.failures | {"not_in_channel": "misconfig"}

    def holds(self, message):
        return message.get("thread_ts", message["ts"]) == message["ts"]


class SlackThread(_Conversation):
    type = "slack_thread"
    method = "conversations.replies"
    newest_first = False
    failures: ClassVar = Slack.failures | {"thread_not_found": "misconfig"}
    hostile: ClassVar = [{"thread_ts": "p1785920000123456"}, {"thread_ts": "1.0000001"}, {"channel_id": "--all"}]
    parent_at = 0
    """Where on each page the parent is put, whatever the bounds."""

    def __init__(self, bench):
        super().__init__(bench)
        self.post(PARENT, text="The parent", thread_ts=ts(PARENT))

    def table(self):
        return super().table() | {"thread_ts": ts(PARENT)}

    def add(self, at, visible_at=0, **fields):
        return self.post(at, visible_at, thread_ts=ts(PARENT), **fields)

    def holds(self, message):
        return message.get("thread_ts") == ts(PARENT) != message["ts"]

    def answer(self, asked):
        named = next((one for _, _, one in self._visible() if one["ts"] == asked["ts"]), None)
        if not named:
            return _refusal("thread_not_found")
        if named["ts"] != ts(PARENT):
            return {"ok": True, "messages": [named], "has_more": False}
        page = super().answer(asked)
        page.get("messages", []).insert(self.parent_at, named)
        return page


class _Search(Slack):
    method = "search.messages"
    per_check = 6 * Slack.page_size
    index_lag = 120
    failures: ClassVar = Slack.failures | {"not_allowed_token_type": "misconfig"}
    hostile: ClassVar = [{"user_id": "U0ADA> in:#board <@U0ADA"}, {"user_id": "U0ADA\n"}, {"user_id": "-U0ADA"}]
    terms: str

    def answer(self, asked):
        rows = [row for row in self._visible() if all(_matches(term, *row) for term in asked["query"].split())]
        if asked.get("sort") != "timestamp":
            rows.sort(key=lambda row: row[0] % 7)
        elif asked.get("sort_dir") != "asc":
            rows.reverse()
        size, page = min(int(asked.get("count", 20)), self.page_size), int(asked.get("page", 1))
        page = page if page <= 100 else 1
        matches = [
            message
            | {
                "channel": {"id": channel, "name": ADA if channel == DIRECT else "general"},
                "permalink": f"{WORKSPACE}archives/{channel}/p{at}",
            }
            for at, channel, message in rows[(page - 1) * size : page * size]
        ]
        paging = {"count": size, "page": page, "pages": -(-len(rows) // size), "total": len(rows)}
        return {"ok": True, "messages": {"matches": matches, "paging": paging, "total": len(rows)}}

    def assert_query(self, since):
        (asked,) = self.requests
        query = f"{self.terms} after:{times.from_micros(since - 2 * 86_400 * SECOND)[:10]}"
        assert asked == {"query": query, "sort": "timestamp", "sort_dir": "asc", "count": "100", "page": "1"}


class SlackDirectMessages(_Search):
    type = "slack_dm"
    channel = DIRECT
    terms = f"from:<@{ADA}> in:<@{ADA}>"

    def table(self):
        return super().table() | {"channel_id": DIRECT, "user_id": ADA}


class SlackMentions(_Search):
    type = "slack_mention"
    terms = f"<@{ME}>"
    too_many_ties = 100 * Slack.page_size + 1

    def table(self):
        return super().table() | {"user_id": ME}

    def add(self, at, visible_at=0, text="Hello", **fields):
        """Each in a channel of its own, so that times can be tied."""
        return self.post(at, visible_at, f"C{len(self.messages)}", text=f"<@{ME}> {text}", **fields)


def _matches(term, at, channel, message):
    modifier, _, value = term.partition(":")
    if modifier == "after":
        # The least generous reading: that day is left out, in the time zone furthest west.
        return times.from_micros(at - 12 * 3600 * SECOND)[:10] > value
    if modifier == "from":
        return value == f"<@{message['user']}>"
    return (value, channel) == (f"<@{ADA}>", DIRECT) if modifier == "in" else term in message["text"]


def _refusal(code, **details):
    return {"ok": False, "error": code, **details}


def _send(request, document, status=200, **headers):
    request.reply(status, json.dumps(document).encode(), content_type="application/json", **headers)

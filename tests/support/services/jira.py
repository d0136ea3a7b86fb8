"""Jira's search on Cloud and on Data Center, with its documented and reported traps."""

import json
import re
from base64 import b64encode
from datetime import timedelta, timezone
from typing import ClassVar

from support.services.bench import SECOND
from support.services.service import SECRET
from support.services.tracker import Tracker
from watchline.events import times
from watchline.producers.types.jira import PAGES_OF_ONE_SEARCH

_REFUSALS = {"429": (429, {"retry_after": 30}), "503": (503, {}), "bad jql": (400, {}), "418": (418, {})}
_BOUNDS = re.compile(r"\(.+\) AND updated >= (\d+)(?: AND updated < (\d+))? ORDER BY updated ASC, key ASC")


class JiraCloud(Tracker):
    """It gives `page_size` rows however many are asked for, and its page token is no more than an offset."""

    type = "jira"
    id_form = "OPS-{}"
    root, path = "/rest/api/3", "/search/jql"
    login = f"Basic {b64encode(f'ana@acme.example:{SECRET}'.encode()).decode()}"
    too_many_ties = PAGES_OF_ONE_SEARCH * Tracker.page_size + 1
    index_lag = 15
    failures: ClassVar = {
        **dict.fromkeys(["429", "503", "reset"], "ratelimited"),
        **dict.fromkeys(["bad jql", "expired", "expired with no header"], "misconfig"),
        **dict.fromkeys(["418", "page", "shapeless"], "error"),
    }
    hostile: ClassVar = [
        {"jql": "--help"},
        {"jql": "project = OPS) OR (project = HR"},
        {"jql": "project = OPS AND updated > -1d"},
        {"base_url": None},
        {"credential": None},
    ]

    def __init__(self, bench, gateway=""):
        super().__init__(bench)
        self.empty_pages = 0
        self.projects = {"OPS"}
        self.gateway, self.root = gateway, gateway + self.root
        for old in ("/rest/api/2/search", "/rest/api/3/search"):
            self.serve(old, lambda *_: (410, {"errorMessages": ["The requested API has been removed."]}, {}))
        self.serve(self.root + self.path, self._search)
        self.serve(f"{self.root}/myself", self._myself)
        self.serve(f"{self.root}/serverInfo", lambda *_: (200, {"baseUrl": "https://acme.jira.example"}, {}))
        self.serve(f"{gateway}/rest/api/3/jql/parse", self._parse)

    def table(self):
        base_url = self.bench.site.url(self.gateway)
        return {
            "jql": "project = OPS",
            "base_url": base_url,
            "email": "ana@acme.example",
            "credential": "SERVICE_TOKEN",
        }

    def assert_query(self, since):
        bound = ((since + 1) // SECOND - 1) * 1000
        paths = [self.path, "/myself", *([] if self.table().get("data_center") else ["/jql/parse"])]
        assert [visit.path for visit in self.requests] == [self.root + path for path in paths]
        assert self.requests[0].query == {
            "jql": f"(project = OPS) AND updated >= {bound} ORDER BY updated ASC, key ASC",
            "fields": "summary,description,updated,reporter",
            "expand": "renderedFields",
            "maxResults": "100",
        }

    def _is_known(self, visit, failure):
        return visit.headers.get("authorization") == self.login and not str(failure).startswith("expired")

    def _refusal(self, visit, status, headers):
        return status, {"errorMessages": [f"Refused for {visit.headers.get('authorization')}."]}, headers

    def _myself(self, visit, failure):
        if failure in _REFUSALS:
            return self._refusal(visit, *_REFUSALS[failure])
        return (200, {"displayName": "Ana"}, {}) if self._is_known(visit, failure) else self._refusal(visit, 401, {})

    def _unknown_projects(self, jql):
        return sorted(set(re.findall(r"\b[A-Z]{3}\b", jql)) - self.projects - {"AND", "ASC"})

    def _parse(self, visit, failure):
        if failure in _REFUSALS:
            return self._refusal(visit, *_REFUSALS[failure])
        assert (visit.query, visit.headers["content-type"]) == ({"validation": "strict"}, "application/json")
        (jql,) = json.loads(visit.body)["queries"]
        errors = [f"The value '{name}' does not exist for the field 'project'." for name in self._unknown_projects(jql)]
        return 200, {"queries": [{"query": jql, **({"errors": errors} if errors else {"structure": {}})}]}, {}

    def _search(self, visit, failure):
        self.before_search(visit)
        if failure in _REFUSALS:
            return self._refusal(visit, *_REFUSALS[failure])
        if not self._is_known(visit, failure):
            headers = {} if failure == "expired with no header" else {"x_seraph_loginreason": "AUTHENTICATED_FAILED"}
            return 200, self._page(visit.query, []), headers
        low, high = (int(bound) * 1000 for bound in _BOUNDS.fullmatch(visit.query["jql"]).groups(10**15))
        rows = [row for row in self.visible() if low <= row.indexed < high and "OPS" in visit.query["jql"]]
        return 200, self._page(visit.query, sorted(rows, key=lambda row: (row.indexed // 1000, row.number))), {}

    def _page(self, query, rows):
        start = int(query.get("nextPageToken", "at0")[2:])
        end = start + (0 if self.empty_pages else self.page_size)
        self.empty_pages = max(0, self.empty_pages - 1)
        following = {"nextPageToken": f"at{end}"} if end < len(rows) else {}
        return {"issues": [self._issue(row) for row in rows[start:end]], "isLast": not following, **following}

    def _issue(self, row):
        local = times.parse(times.from_micros(row.at)).astimezone(timezone(timedelta(hours=4)))
        updated = local.isoformat(timespec="milliseconds").replace("+04:00", "+0400")
        fields = {"summary": f"Number {row.number}", "description": row.body, "updated": updated}
        return {
            "id": str(10_000 + row.number),
            "key": self.id_form.format(row.number),
            "fields": fields | {"reporter": {"displayName": "Ana"}},
            "renderedFields": {"description": row.html},
        }


class JiraDataCenter(JiraCloud):
    root, path = "/rest/api/2", "/search"
    login = f"Bearer {SECRET}"
    too_many_ties = 0
    failures: ClassVar = {
        "429": "ratelimited",
        "expired with no header": "misconfig",
        "shapeless": "error",
    }
    hostile: ClassVar = []

    def table(self):
        return super().table() | {"email": None, "data_center": True}

    def _page(self, query, rows):
        start = int(query.get("startAt", 0))
        issues = [self._issue(row) for row in rows[start : start + self.page_size]]
        return {"startAt": start, "maxResults": self.page_size, "total": len(rows), "issues": issues}

"""GitHub's `/search/issues`, with its documented traps."""

import random
import re
import time
from typing import ClassVar

from support.services.bench import SECOND
from support.services.service import SECRET
from support.services.tracker import Tracker
from watchline.events import times

_REFUSALS = {
    "primary limit": (403, "API rate limit exceeded", {"x_ratelimit_remaining": 0}),
    "secondary limit": (403, "You have exceeded a secondary rate limit", {"x_ratelimit_remaining": 12}),
    "429": (429, "Too many requests", {"retry_after": 30}),
    "503": (503, "Service unavailable", {}),
    "forbidden": (403, "Resource not accessible by personal access token", {"x_ratelimit_remaining": 12}),
    "404": (404, "Not Found", {}),
    "418": (418, "Unheard of", {}),
}


class GitHubIssues(Tracker):
    type = "github_issue"
    qualifier = "is:issue"
    id_form = "acme/app#{}"
    too_many_ties = 1001
    index_lag = 30
    failures: ClassVar = {
        **dict.fromkeys(["primary limit", "secondary limit", "429", "503", "reset"], "ratelimited"),
        **dict.fromkeys(["forbidden", "404", "invisible repository"], "misconfig"),
        **dict.fromkeys(["418", "page", "shapeless"], "error"),
        "incomplete": "hold",
    }
    hostile: ClassVar = [
        {"repo": "--help"},
        {"repo": "acme/app repo:acme/other"},
        {"search": "--include-prs"},
        {"search": "label:bug is:pr"},
        {"search": "repo:acme/other"},
    ]

    def __init__(self, bench):
        super().__init__(bench)
        self.repo = "acme/app"
        self.remaining = None
        """How many searches the limit still allows, if it is counted."""
        self.serve("/api/v3/search/issues", self._search)

    def table(self):
        base_url = self.bench.site.url("/api/v3/")
        return {"repo": self.repo, "limit": self.page_size, "base_url": base_url, "credential": "SERVICE_TOKEN"}

    def assert_query(self, since):
        (visit,) = self.requests
        bound = times.whole_seconds(times.from_micros(since + 1 - SECOND))
        words = f"repo:acme/app {self.qualifier} updated:>={bound}"
        assert visit.query == {"q": words, "sort": "updated", "order": "asc", "per_page": "3", "page": "1"}
        assert visit.headers["user-agent"]

    def _search(self, visit, failure):
        self.before_search(visit)
        login, words = visit.headers.get("authorization"), visit.query["q"].split()
        size, page = min(100, int(visit.query.get("per_page", 30))), int(visit.query.get("page", 1))
        limit = {"x_ratelimit_reset": int(time.time()) + 50}
        if self.remaining is not None:
            failure = failure if self.remaining else "primary limit"
            self.remaining = limit["x_ratelimit_remaining"] = max(0, self.remaining - 1)
        if failure in _REFUSALS:
            status, message, headers = _REFUSALS[failure]
            return status, {"message": f"{message} for {login}"}, limit | headers
        if login not in (None, f"Bearer {SECRET}"):
            return 401, {"message": f"Bad credentials: {login}"}, {}
        if failure == "invisible repository" or f"repo:{self.repo}" not in words:
            return 422, {"message": "Validation Failed", "errors": [{"message": "It cannot be searched."}]}, {}
        if not {"is:issue", "is:pr"} & set(words):
            return 422, {"message": "Query must include 'is:issue' or 'is:pull-request'"}, {}
        if (page - 1) * size >= 1000:
            return 422, {"message": "Only the first 1000 search results are available"}, {}
        rows = self._matching(visit.query) if self.qualifier in words and failure != "incomplete" else []
        items = [self._item(row) for row in rows[:1000][(page - 1) * size : page * size]]
        return 200, {"total_count": len(rows), "incomplete_results": failure == "incomplete", "items": items}, limit

    def _matching(self, query):
        low, high = re.search(r"updated:(?:>=)?([^\s.]+)(?:\.\.(\S+))?", query["q"]).groups("9000-01-01")
        low, high = times.micros(low), times.micros(high) + SECOND
        rows = [row for row in self.visible() if low <= row.indexed < high]
        # Nothing is promised of the order among equals.
        random.Random(len(self.requests)).shuffle(rows)
        keys = {"updated": lambda row: row.indexed // SECOND, "created": lambda row: row.number}
        return sorted(rows, key=keys[query["sort"]], reverse=query.get("order") != "asc")

    def _item(self, row):
        return {
            "number": row.number,
            "title": f"Number {row.number}",
            "body": row.body,
            "user": {"login": "ana"},
            "html_url": f"https://github.example/acme/app/issues/{row.number}",
            "updated_at": times.whole_seconds(times.from_micros(row.at)),
        }


class GitHubPulls(GitHubIssues):
    """All but the qualifier is shared with issues, so the costly and the many cases run there alone."""

    type = "github_pr"
    qualifier = "is:pr"
    too_many_ties = 0
    failures: ClassVar = {"primary limit": "ratelimited", "invisible repository": "misconfig", "418": "error"}
    hostile: ClassVar = [{"search": "--state=all"}, {"search": "is:issue"}]

"""What the stand-ins for GitHub and Jira share: rows that are updated, and an index that may lag."""

import json
from dataclasses import dataclass

from support.services.service import Service


@dataclass
class Row:
    number: int
    at: int
    visible_at: int = 0
    sorted_at: int | None = None
    """Its time in the index, where that is behind the time that it shows."""
    body: object = None
    html: str | None = None

    @property
    def indexed(self):
        return self.sorted_at or self.at


class Tracker(Service):
    page_size = 3
    per_check = 30
    has_edits = True
    has_credential = True

    def __init__(self, bench):
        super().__init__(bench)
        self.rows = {}
        self.before_search = lambda visit: None
        self.fail(None)

    def add(self, at, visible_at=0):
        number = len(self.rows) + 1
        self.rows[name := self.id_form.format(number)] = Row(number, at, visible_at)
        return name

    def edit(self, item_id, at):
        self.rows[item_id].at = at

    def fail(self, kind, after=0):
        self._failure, self._fails_after = kind, after

    def visible(self):
        return [row for row in self.rows.values() if row.visible_at <= self.bench.now]

    def serve(self, path, answer):
        """`answer` takes the visit and the failure that is due, and gives a status, a document and headers."""

        def handler(request):
            self.requests.append(request.visit)
            self._fails_after -= 1
            failure = self._failure if self._fails_after < 0 else None
            if failure == "reset":
                request.close_connection = True
            elif failure == "page":
                request.reply(200, b"<html><body>Sign in</body></html>")
            elif failure == "shapeless":
                request.reply(200, b"{}")
            else:
                status, document, headers = answer(request.visit, failure)
                request.reply(status, json.dumps(document).encode(), **headers)

        self.bench.site.handle(path, handler)

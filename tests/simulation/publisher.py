"""Feeds that post and edit, and the checks that a producer would make of them.

An edit never brings back an earlier text and no entry leaves its feed, so the log is owed each version at most once,
and the last exactly once.
"""

from collections import Counter
from hashlib import sha256

from watchline.events import times
from watchline.events.checks import Check, Failed, FetchResult
from watchline.events.entries import Entry
from watchline.events.sources import Source

KFM_PHRASE = "Known issues"


class Publisher:
    def __init__(self, scheduler):
        self._scheduler = scheduler
        self._revisions = 0
        self._edits = Counter()
        names = ["alpha", "beta"][: scheduler.random.randint(1, 2)]
        self.sources = [Source(id=name, title=name, kind="research", url=f"https://{name}.example/") for name in names]
        self.feeds = {name: {} for name in names}
        self._etags = dict.fromkeys(names, 0)
        for _ in range(scheduler.random.randint(0, 3)):
            self.post_or_edit()

    def post_or_edit(self):
        random = self._scheduler.random
        name = random.choice(self.sources).id
        feed = self.feeds[name]
        # A third edit could be damped, and every version is expected in the log.
        editable = [entry for entry in feed.values() if self._edits[entry.link] < 2]
        if old := random.choice(editable) if editable and random.random() < 0.6 else None:
            self._edits[old.link] += 1
        self._etags[name] = self._revisions = self._revisions + 1
        entry_id = old.id if old else f"post-{self._revisions}"
        title = f"{random.choice([KFM_PHRASE, 'Notes'])}, revision {self._revisions}"
        feed[entry_id] = Entry(
            id=entry_id,
            hash=sha256(f"{title}\n".encode()).hexdigest(),
            title=title,
            summary="",
            link=f"https://{name}.example/{entry_id}",
            published=old.published if old else times.whole_seconds(times.stamp(self._scheduler.clocks.true())),
        )
        self._scheduler.note("edit" if old else "post", (name, entry_id, title))

    def answer(self, request, *, failing=False):
        name = request.source.id
        cursor = {"etag": str(self._etags[name])}
        if failing:
            result = Failed(outcome="error", reason="HTTP 503")
        elif request.cursor == cursor:
            result = FetchResult(cursor=cursor)
        else:
            result = FetchResult(cursor=cursor, entries=list(reversed(self.feeds[name].values())))
        dates = {"asked_at": request.asked_at, "checked_at": times.stamp(times.now())}
        return Check(check_id=request.check_id, source_id=name, version=request.version, result=result, **dates)

"""What the contract suite needs of a service. A case runs only on the services that declare what it uses."""

from typing import ClassVar

SECRET = "s3cret/Planted+9f2c"
"""The value of the variable `SERVICE_TOKEN`."""


class Service:
    """Times are integer microseconds since the epoch, by `bench.now`."""

    type: str
    by_time = True
    """Whether it is asked for what came after the watermark. If not, it gets one check before any activity."""
    margin = 1
    """Seconds by which a drained check's watermark may trail now minus the lag."""
    page_size = 0
    """Rows in a page, or 0 if it is not paged. Keep it small."""
    per_check = 0
    """A number of rows that one check cannot finish, or 0 if there is none."""
    too_many_ties = 0
    """A number of rows with one timestamp that cannot be paged through, or 0 if there is none."""
    index_lag = 0
    """The most seconds for which `add` may be asked to hide a row."""
    has_requests = True
    has_edits = False
    has_credential = False
    """Whether `table` has `credential = "SERVICE_TOKEN"`, and the service refuses any value but `SECRET`."""
    failures: ClassVar = {}
    """The outcome of each kind that `fail` takes. Its message should repeat the credential, if it was sent one."""
    hostile: ClassVar = []
    """Fields, each set laid over `table`, that must be `misconfig` before any request."""

    def __init__(self, bench):
        self.bench = bench
        self.requests = []
        """Every request received, in any form."""

    def table(self):
        """The `[[watch]]` keys other than `id`, `type` and `last_checked_ts`."""
        raise NotImplementedError

    def add(self, at, visible_at=0):
        """One piece of activity; returns the item's id. Calls need not come in order of time, and may share one."""
        raise NotImplementedError

    def edit(self, item_id, at):
        raise NotImplementedError

    def fail(self, kind, after=0):
        """Answer `after` more requests, then fail every one until `fail(None)`."""
        raise NotImplementedError

    def assert_query(self, since):
        """That `requests`, which holds those of one check, asked in the right way for what came after `since`."""
        raise NotImplementedError

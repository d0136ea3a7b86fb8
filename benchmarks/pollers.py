"""The tools that are compared. Each is set up untimed, and then polled as a whole process."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from email.utils import format_datetime
from pathlib import Path

from measuring import Command, Cost, measure
from workload import ENTRIES, WATCHLINE, Publisher, count_events, modified, program, workspace


class Poller:
    command: Command

    def __init__(self, name: str, folder: Path, site: Publisher) -> None:
        self.name, self.folder, self.site = name, folder, site
        folder.mkdir(parents=True)

    def stored(self) -> int | None:
        """How many entries it holds, if it holds any."""
        return None

    def after_cold(self) -> None:
        """Tuning that needs a full database, and is not timed."""

    def poll(self, *, changed: int, entries: int) -> Cost:
        """One run, which must download just the changed feeds and leave this many entries stored."""
        self.site.replies()
        cost = measure(self.command)
        due = +Counter({200: changed, 304: self.site.feeds - changed})
        if (replies := self.site.replies()) != due:
            raise SystemExit(f"{self.name} got the replies {dict(replies)}, and not {dict(due)}")
        if (stored := self.stored()) not in (None, entries):
            raise SystemExit(f"{self.name} stored {stored} entries, and not {entries}")
        return cost

    def _count(self, database: str, table: str) -> int:
        with closing(sqlite3.connect(self.folder / database)) as db:
            return int(db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


class Watchline(Poller):
    def __init__(self, name: str, folder: Path, site: Publisher, options: Sequence[str] = ()) -> None:
        super().__init__(name, folder, site)
        self.watchline = [WATCHLINE, "-C", str(workspace(folder, site.urls)), *options]
        self.command = [*self.watchline, "run", "--strict"]

    def stored(self) -> int:
        return count_events(self.folder, "item-seen")


class Curl(Poller):
    """The floor: it parses nothing and stores nothing."""

    def __init__(self, name: str, folder: Path, site: Publisher) -> None:
        super().__init__(name, folder, site)
        (folder / "urls").write_text("".join(f"url = {url}\noutput = /dev/null\n" for url in site.urls))
        self.command = [program("curl"), "--disable", "--silent", "--fail", "--parallel", "--config", folder / "urls"]

    def after_cold(self) -> None:
        since = format_datetime(modified(ENTRIES), usegmt=True)
        self.command = [*self.command, "--header", f"If-Modified-Since: {since}"]


class Reader(Poller):
    _OPEN = "import sys, reader\nwith reader.make_reader(sys.argv[1]) as feeds:\n  "

    def __init__(self, name: str, folder: Path, site: Publisher, python: Path, workers: int) -> None:
        super().__init__(name, folder, site)
        database = folder / "db.sqlite"
        measure([python, "-c", f"{self._OPEN}for url in sys.argv[2:]: feeds.add_feed(url)", database, *site.urls])
        self.command = [python, "-c", f"{self._OPEN}feeds.update_feeds(scheduled=False, workers={workers})", database]

    def stored(self) -> int:
        return self._count("db.sqlite", "entries")


class Newsboat(Poller):
    def __init__(self, name: str, folder: Path, site: Publisher, threads: int) -> None:
        super().__init__(name, folder, site)
        (folder / "urls").write_text("\n".join([*site.urls, ""]))
        (folder / "config").write_text(f"reload-threads {threads}\n")
        files = ["-u", folder / "urls", "-c", folder / "cache.db", "-C", folder / "config"]
        # It makes folders of its own in the home folder.
        self.command = ["env", f"HOME={folder}", program("newsboat"), *files, "-x", "reload"]

    def after_cold(self) -> None:
        """Its later runs are far slower without these."""
        with closing(sqlite3.connect(self.folder / "cache.db")) as db:
            db.execute("ANALYZE")
        measure(self.command)

    def stored(self) -> int:
        return self._count("cache.db", "rss_item")

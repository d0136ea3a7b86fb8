"""A source type, a receiver and a consumer for git repositories on the same host."""

import re
import subprocess
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from pydantic import Field

from watchline.extend import Check, Consumer, Item, Message, PluginError, Receiver, Source

_ADVISORY = re.compile(r"\b(?:CVE-\d{4}-\d{4,}|GHSA(?:-[a-z0-9]{4}){3})\b", re.IGNORECASE)


class Commits(Source):
    """The latest commits of a branch."""

    runs_locally = True

    repository: Path
    branch: str = "HEAD"
    count: int = Field(default=100, gt=0)

    def fetch(self, check: Check) -> Iterator[Item]:
        form = "--format=%H%n%cI%n%an%n%s%n%b"
        log = git(check, self.repository, "log", "-z", f"-{self.count}", form, "--end-of-options", self.branch, "--")
        for commit in filter(None, log.split("\0")):
            sha, date, author, subject, body = commit.split("\n", 4)
            yield Item(id=sha, title=subject, summary=body, author=author, published=datetime.fromisoformat(date))


class Journal(Receiver):
    """Commits each message to a repository, as a text file."""

    repository: Path
    directory: Path = Path("news")

    def send(self, message: Message) -> None:
        git(message, self.repository, "rev-parse")
        # The id names the file, so a message that comes again changes nothing.
        name = self.directory / f"{message.event['timestamp'][:10]}-{message.id}.txt"
        path = message.folder / self.repository / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{message.text}\n", encoding="utf-8")
        git(message, self.repository, "add", "--", str(name))
        if git(message, self.repository, "status", "--porcelain", "--", str(name)):
            git(message, self.repository, "commit", f"--message={message.subject}", "--", str(name))


class Mentions(Consumer):
    """Finds the files of a repository that name the same CVE or GHSA as an item."""

    repository: Path

    def handle(self, message: Message) -> dict[str, list[str]] | None:
        git(message, self.repository, "rev-parse")
        item, found = message.event["payload"], {}
        text = " ".join(str(item.get(key)) for key in ("title", "summary", "content"))
        for advisory in sorted(set(_ADVISORY.findall(text))):
            if files := git(message, self.repository, "grep", "-zliwF", advisory, allowed=(0, 1)):
                found[advisory] = files.rstrip("\0").split("\0")
        return found or None


def git(call: Check | Message, repository: Path, *arguments: str, allowed: tuple[int, ...] = (0,)) -> str:
    command = ["git", "-C", str(call.folder / repository), *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=call.seconds)
    if done.returncode not in allowed:
        raise PluginError(f"git {arguments[0]} failed: {done.stderr.strip()}")
    return done.stdout

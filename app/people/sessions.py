"""Who is signed in. The browser holds a secret and the workspace stores its hash, so sessions survive a restart."""

from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import AwareDatetime, BaseModel

from watchline.app.people.accounts import Account, Roster
from watchline.app.people.credentials import new_secret, secret_hash
from watchline.app.people.private_file import PrivateFile
from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.errors import StorageError

LONGEST_SESSION = timedelta(days=90)
_LONGEST_IDLE = timedelta(days=21)
_NOTE_USE_EVERY = timedelta(hours=12)
_MOST_FOR_A_PERSON = 20


class _Session(BaseModel):
    name: str
    key_hash: str
    started_at: AwareDatetime
    used_at: AwareDatetime

    def is_live(self, now: datetime) -> bool:
        return now < min(self.started_at + LONGEST_SESSION, self.used_at + _LONGEST_IDLE)


class _Stored(BaseModel):
    sessions: dict[str, _Session]


class Sessions:
    def __init__(self, workspace: Workspace) -> None:
        self._file = PrivateFile(workspace, "sessions", _Stored(sessions={}), "delete it, which signs everyone out")

    def start(self, account: Account, replacing: str = "") -> str:
        """Start a session and return its secret. A person with too many sessions loses the least recently used."""
        now, secret = times.now(), new_secret()
        with self._file.editing() as stored:
            stored.sessions.pop(secret_hash(replacing), None)
            live = {hashed: one for hashed, one in stored.sessions.items() if one.is_live(now)}
            own = sorted((one.used_at, hashed) for hashed, one in live.items() if one.name == account.name)
            for _, hashed in own[: 1 - _MOST_FOR_A_PERSON]:
                del live[hashed]
            session = _Session(
                name=account.name, key_hash=secret_hash(account.session_key), started_at=now, used_at=now
            )
            stored.sessions = live | {secret_hash(secret): session}
        return secret

    def account_of(self, secret: str, roster: Roster) -> Account | None:
        now, hashed = times.now(), secret_hash(secret)
        session = self._file.read().sessions.get(hashed)
        if not (session and session.is_live(now)):
            return None
        account = roster.find(session.name)
        if not account or secret_hash(account.session_key) != session.key_hash:
            return None
        if now - session.used_at > _NOTE_USE_EVERY:
            # A full disk must not keep anyone from reading.
            with suppress(StorageError), self._file.editing() as stored:
                if hashed in stored.sessions:
                    stored.sessions[hashed].used_at = now
        return account

    def end(self, secret: str) -> None:
        with self._file.editing() as stored:
            stored.sessions.pop(secret_hash(secret), None)

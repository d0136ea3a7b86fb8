"""Checking passwords and the one-time link, for one running server."""

import hmac
import logging
import math
import secrets
from threading import BoundedSemaphore, Lock
from time import monotonic

from watchline.app.people.accounts import Account, Accounts, normal_name
from watchline.app.people.credentials import new_secret, password_matches, secret_hash
from watchline.app.people.sessions import Sessions
from watchline.app.people.throttle import Recent, Throttle
from watchline.app.workspace import Workspace
from watchline.events.errors import WatchlineError
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

_MOST_WAITING = 16
"""How many sign-ins may wait for the hasher. Each holds one of the server's threads, and pages need the rest."""


class ThrottledError(WatchlineError):
    def __init__(self, seconds: float) -> None:
        self.seconds = math.ceil(seconds)
        super().__init__(f"There have been too many tries. Try again in {counted(self.seconds, 'second')}.")


class Authenticator:
    def __init__(self, workspace: Workspace) -> None:
        self.accounts = Accounts(workspace)
        self.sessions = Sessions(workspace)
        self._throttle = Throttle()
        self._verified: Recent[bytes, bool] = Recent()
        self._key = secrets.token_bytes()
        self._link_hash = ""
        self._lock = Lock()
        # One hash at a time, since each takes 64 MB.
        self._hasher, self._queue = Lock(), BoundedSemaphore(_MOST_WAITING)

    def with_password(self, typed: str, password: str, client: str) -> Account | None:
        """The account with this name and password, or None.

        Feed readers send the password with every request, so a password that was right is not hashed again.
        """
        name = normal_name(typed[:200])
        account = self.accounts.roster().find(name)
        hashed = account.password_hash if account else ""
        fingerprint = hmac.digest(self._key, f"{hashed} {password}".encode(errors="replace"), "sha256")
        if self._is_verified(name, client, fingerprint):
            return account
        if not self._queue.acquire(blocking=False):
            # Count this as a failure, since the client has learnt that the password is not a verified one.
            self._note(name, client, fingerprint, is_right=False)
            raise ThrottledError(1)
        try:
            with self._hasher:
                is_right = self._is_verified(name, client, fingerprint) or password_matches(hashed, password)
                self._note(name, client, fingerprint, is_right=is_right)
        finally:
            self._queue.release()
        if not is_right:
            # An unknown name is left out, as it may be a password in the wrong field.
            logger.warning("a wrong password for %s came from %s", name if account else "an unknown name", client[:64])
        return account if is_right else None

    def _is_verified(self, name: str, client: str, fingerprint: bytes) -> bool:
        with self._lock:
            if seconds := self._throttle.wait(name, client, monotonic()):
                raise ThrottledError(seconds)
            if is_verified := bool(self._verified.get(fingerprint)):
                self._throttle.succeeded(name, client)
            return is_verified

    def _note(self, name: str, client: str, fingerprint: bytes, *, is_right: bool) -> None:
        with self._lock:
            if is_right:
                self._verified.set(fingerprint, True)
                self._throttle.succeeded(name, client)
            else:
                self._throttle.failed(name, client, monotonic())

    def new_link_key(self) -> str:
        """The secret of the link that signs in as `me`. Only this process knows it."""
        self._link_hash = secret_hash(key := new_secret())
        return key

    def with_link_key(self, key: str) -> Account | None:
        with self._lock:
            if secret_hash(key) != self._link_hash:
                return None
            self._link_hash = ""
        return None if self.accounts.people() else self.accounts.stored_me()

"""The people of a workspace. They are kept outside the log, in a folder that only its owner can read."""

import re
import secrets
import unicodedata
from collections.abc import Iterable

from pydantic import BaseModel, Field

from watchline.app.people.credentials import new_password, new_secret, password_hash, secret_hash
from watchline.app.people.private_file import PrivateFile
from watchline.app.people.roles import ME, Person, Role
from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.errors import NotFoundError, UsageError, suggest
from watchline.events.triage import Order
from watchline.text.escaping import one_line

_NAME = re.compile(r"\w[\w.+@'-]{0,99}")
_MOST_TOKENS = 50
_LONGEST_LABEL = 60


def _now() -> str:
    return times.stamp(times.now())


class Token(BaseModel):
    id: str
    label: str
    created_at: str
    hash: str = Field(repr=False)


class Account(BaseModel):
    name: str
    role: Role
    added_at: str = Field(default_factory=_now)
    password_hash: str = Field(default="", repr=False)
    session_key: str = Field(default_factory=new_secret, repr=False)
    """A session is valid only while this key is unchanged, so replacing it ends all of the person's sessions."""
    tokens: list[Token] = []
    order: Order = "newest"
    """The order of the person's inbox."""

    @property
    def person(self) -> Person:
        return Person(self.name, self.role)


def _new_me() -> Account:
    return Account(name=ME.name, role="admin")


class Roster(BaseModel):
    """What `people.json` holds."""

    people: list[Account]
    me: Account = Field(default_factory=_new_me)
    """The account that is used while there are no people. It has no password."""
    has_had_people: bool = False
    leaving: dict[str, int | None] = {}
    """The people whose removal may not be in the log yet, each with the position after which to look for it."""

    @property
    def accounts(self) -> list[Account]:
        return self.people or [self.me]

    def find(self, name: str) -> Account | None:
        name = normal_name(name)
        return next((account for account in self.accounts if account.name == name), None)

    def with_token(self, token: str) -> Account | None:
        hashed = secret_hash(token)
        return next((one for one in self.accounts if any(known.hash == hashed for known in one.tokens)), None)


def normal_name(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed).strip().lower()


def _named(typed: str, among: Iterable[Account]) -> Account:
    accounts = {account.name: account for account in among}
    if (name := normal_name(typed)) not in accounts:
        fix = suggest(name, accounts) if accounts else "add one with `watchline people add NAME`"
        raise NotFoundError(f'there is no person "{typed}"; {fix}')
    return accounts[name]


class Accounts:
    def __init__(self, workspace: Workspace) -> None:
        fix = "restore it from a backup, or delete it and add the people again"
        self.file = PrivateFile(workspace, "people", Roster(people=[]), fix)

    def roster(self) -> Roster:
        return self.file.read()

    def people(self) -> list[Person]:
        return [account.person for account in self.roster().people]

    def acting_as(self, typed: str | None) -> Person:
        """The person whom a command acts as. No password is needed: whoever runs it has the workspace's files."""
        roster = self.roster()
        return _named(typed or ME.name, [roster.me, *roster.people]).person

    def add(self, typed: str, role: Role) -> tuple[Person, str]:
        """Add a person. Returns them and their first password."""
        if not _NAME.fullmatch(name := normal_name(typed)):
            raise UsageError(
                f'"{typed[:110]}" cannot be a name; write one such as ada or ada@example.com, '
                "with no spaces and at most 100 characters"
            )
        account = Account(name=name, role=role, password_hash=password_hash(password := new_password()))
        with self.file.editing() as roster:
            if any(other.name == name for other in roster.people):
                raise UsageError(f"{name} is a person already; see `watchline people reset` and `people role`")
            if name in roster.leaving:
                raise UsageError(f"{name} is still being removed; try again")
            roster.people = sorted([*roster.people, account], key=lambda one: one.name)
            # The sessions and tokens of `me` must not come back when the last person leaves.
            roster.me, roster.has_had_people = _new_me(), True
        return account.person, password

    def shut_out(self, typed: str) -> Person:
        """The first step of `removal.remove_person`."""
        with self.file.editing() as roster:
            roster.people.remove(account := _named(typed, roster.people))
            roster.leaving[account.name] = None
        return account.person

    def set_role(self, typed: str, role: Role) -> Person:
        with self.file.editing() as roster:
            (account := _named(typed, roster.people)).role = role
        return account.person

    def order_of(self, name: str) -> Order:
        roster = self.roster()
        return _named(name, [roster.me, *roster.people]).order if name else "newest"

    def keep_order(self, name: str, order: Order) -> None:
        with self.file.editing() as roster:
            _named(name, [roster.me, *roster.people]).order = order

    def reset(self, typed: str) -> tuple[Person, str]:
        """Give a person a new password. Their sessions end, and so do their tokens, which an intruder may have made."""
        hashed = password_hash(password := new_password())
        with self.file.editing() as roster:
            account = _named(typed, roster.people)
            account.password_hash, account.session_key, account.tokens = hashed, new_secret(), []
        return account.person, password

    def change_password(self, verified: Account, password: str) -> Account:
        """Set a new password. This ends the person's sessions, and keeps their tokens."""
        hashed = password_hash(password)
        with self.file.editing() as roster:
            account = _named(verified.name, roster.people)
            if account.session_key != verified.session_key:
                raise UsageError("your password has just been reset; sign in again")
            account.password_hash, account.session_key = hashed, new_secret()
        return account

    def stored_me(self) -> Account:
        """The account `me`, after saving it. Until the file is written, each process gives it another session key."""
        with self.file.editing() as roster:
            return roster.me

    def add_token(self, typed: str, label: str = "") -> tuple[Person, Token, str]:
        """Make a token. Returns the person, the stored record and the secret, which cannot be retrieved again."""
        if len(label := one_line(label).strip()) > _LONGEST_LABEL:
            raise UsageError(f"a token's label may have {_LONGEST_LABEL} characters; shorten it")
        secret = f"wl_{new_secret()}"
        token = Token(id=secrets.token_hex(4), label=label, created_at=_now(), hash=secret_hash(secret))
        with self.file.editing() as roster:
            account = _named(typed, roster.accounts)
            if len(account.tokens) >= _MOST_TOKENS:
                raise UsageError(f"{account.name} has {_MOST_TOKENS} tokens already; revoke one first")
            account.tokens.append(token)
        return account.person, token, secret

    def revoke(self, typed: str, token_id: str | None) -> list[Token]:
        """Revoke one token, or all of the person's if `token_id` is None. Returns the revoked tokens."""
        with self.file.editing() as roster:
            account = _named(typed, roster.accounts)
            revoked = [token for token in account.tokens if token_id in (None, token.id)]
            if token_id is not None and not revoked:
                # What was typed is not repeated, as it may be the token itself.
                ids = ", ".join(token.id for token in account.tokens)
                raise NotFoundError(
                    f"{account.name} has no token with that id; give one of {ids}"
                    if ids
                    else f"{account.name} has no tokens"
                )
            account.tokens = [token for token in account.tokens if token not in revoked]
        return revoked

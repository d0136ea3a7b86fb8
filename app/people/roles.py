"""Who a person is, and what each role may do."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

from watchline.events.errors import ForbiddenError

Role = Literal["admin", "member", "viewer"]


class Right(Enum):
    """Everyone who is let in may read. Each value completes "may not …"."""

    OWN_ACCOUNT = "change a password or make tokens"
    MARK_OWN = "mark items read, starred or snoozed"
    TRIAGE = "mark items done, assign them, leave notes or correct classes"
    REVIEW = "give a verdict or answer a question"
    CONFIGURE = "change the sources or the rules"


_RIGHTS: dict[Role | None, set[Right]] = {
    "admin": {Right.OWN_ACCOUNT, Right.MARK_OWN, Right.TRIAGE, Right.REVIEW, Right.CONFIGURE},
    "member": {Right.OWN_ACCOUNT, Right.MARK_OWN, Right.TRIAGE, Right.REVIEW},
    "viewer": {Right.OWN_ACCOUNT, Right.MARK_OWN},
    None: set(),
}


@dataclass(frozen=True)
class Person:
    name: str
    role: Role | None

    def may(self, right: Right) -> bool:
        return right in _RIGHTS[self.role]

    def require(self, right: Right) -> None:
        if not self.role:
            raise ForbiddenError(f"a visitor may not {right.value}; sign in first")
        if not self.may(right):
            raise ForbiddenError(f"{self.name} is a {self.role}, and may not {right.value}; ask an admin")


ME = Person("me", "admin")
"""Whoever has the workspace's files, where no other person is named."""
VISITOR = Person("", None)
"""Someone who is not signed in, or who gave WATCHLINE_WEB_TOKEN. They only read."""

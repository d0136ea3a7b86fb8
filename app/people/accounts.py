"""The people of a workspace. They are kept outside the log, in a folder that only its owner can read."""

import orjson

from watchline.app.people.roles import ME, Person
from watchline.app.workspace import Workspace
from watchline.events.errors import UsageError, suggest


class Accounts:
    def __init__(self, workspace: Workspace) -> None:
        self._path = workspace.private / "people.json"

    def people(self) -> list[Person]:
        stored = orjson.loads(self._path.read_bytes())["people"] if self._path.exists() else {}
        return [Person(name, account["role"]) for name, account in stored.items()]

    def acting_as(self, typed: str | None) -> Person:
        """Whom a command acts as. It needs no password: whoever runs it has the workspace's files."""
        people = {person.name: person for person in (ME, *self.people())}
        if (name := (typed or ME.name).strip().lower()) not in people:
            raise UsageError(f'there is no person "{typed}"; {suggest(name, people)}')
        return people[name]

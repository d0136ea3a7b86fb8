"""Removing a person, which changes both the people's file and the log.

Access ends first. The file then lists the person as leaving until the log has `person-removed`, so whatever comes
after a crash can finish the work, and record it once.
"""

from functools import partial

from watchline.app.application import Watchline
from watchline.app.people.accounts import Accounts
from watchline.app.people.roles import Person
from watchline.events.triage import PersonRemoved
from watchline.projections.read_model import ReadModel


def remove_person(app: Watchline, name: str) -> Person:
    try:
        return Accounts(app.workspace).shut_out(name)
    finally:
        finish_removals(app)


def finish_removals(app: Watchline) -> None:
    accounts = Accounts(app.workspace)
    if not accounts.roster().leaving:
        return
    with app.recording(needs_settings=False) as store:
        with accounts.file.editing() as roster:
            end = store.write(lambda state: ([], state.log.position))
            roster.leaving = {name: end if after is None else after for name, after in roster.leaving.items()}
        with accounts.file.editing() as roster:
            store.write(partial(_unrecorded, roster.leaving))
            roster.leaving = {}


def _unrecorded(leaving: dict[str, int | None], state: ReadModel) -> tuple[list[PersonRemoved], None]:
    def is_recorded(name: str, after: int | None) -> bool:
        return after is not None and any(one.payload.name == name for one in state.log.events(PersonRemoved, after + 1))

    return [PersonRemoved(name=name) for name, after in leaving.items() if not is_recorded(name, after)], None

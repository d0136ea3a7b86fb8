"""`people`."""

from typing import Annotated

import typer

from watchline.app.people.accounts import Accounts
from watchline.app.people.removal import finish_removals, remove_person
from watchline.app.people.roles import Person, Role
from watchline.cli.console import print_json, print_rows, say
from watchline.cli.context import JsonOption, application_of, group, workspace_of
from watchline.events.errors import UsageError
from watchline.text.plurals import counted

app = group("Who may sign in, and what each may do.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="Such as ada, or an e-mail address.")]

_ROLES = (
    "A viewer keeps their own marks, a member also triages for the team, and an admin also edits sources and rules."
)


def _accounts(context: typer.Context) -> Accounts:
    return Accounts(workspace_of(context))


def _show(person: Person, as_json: bool, words: str, **more: object) -> None:
    if as_json:
        print_json({"name": person.name, "role": person.role, **more})
    else:
        print(words)


def _note_if_no_admin(people: list[Person]) -> None:
    if not any(person.role == "admin" for person in people):
        say("note: nobody can edit sources or rules on the web until you run `watchline people role NAME admin`")


@app.command()
def add(
    context: typer.Context,
    name: Name,
    role: Annotated[Role, typer.Option(case_sensitive=False, help=_ROLES)] = "member",
    as_json: JsonOption = False,
) -> None:
    """Add a person, and print their first password."""
    finish_removals(application_of(context))
    person, password = (accounts := _accounts(context)).add(name, role)
    words = f"Added {person.name} as {role}. Their password is shown only this once:\n{password}"
    _show(person, as_json, words, password=password)
    if len(people := accounts.people()) == 1:
        say(
            "note: from here on, the web app asks everyone to sign in. "
            "Atom readers and /metrics need a token: see `watchline people token`, or set WATCHLINE_WEB_TOKEN"
        )
        _note_if_no_admin(people)


@app.command("list")
def list_people(context: typer.Context, as_json: JsonOption = False) -> None:
    """Each person, with their role and the ids of their tokens."""
    roster = _accounts(context).roster()
    accounts = roster.accounts if roster.me.tokens else roster.people
    cells = (
        (one.name, one.role, one.added_at[:10], ", ".join(f"{t.id} {t.label}".strip() for t in one.tokens))
        for one in accounts
    )
    hint = "There are no people, so you are `me`. To work as a team: watchline people add NAME --role admin"
    rows = [
        {
            "name": account.name,
            "role": account.role,
            "added_at": account.added_at,
            "tokens": [token.model_dump(exclude={"hash"}) for token in account.tokens],
        }
        for account in accounts
    ]
    print_rows(rows, as_json, ("NAME", "ROLE", "ADDED", "TOKENS"), cells, if_empty=hint)


@app.command()
def remove(context: typer.Context, name: Name, as_json: JsonOption = False) -> None:
    """Remove a person, with their sessions, tokens, own marks and assignments."""
    person = remove_person(application_of(context), name)
    _show(person, as_json, f"Removed {person.name}. Their notes, and what they marked done, stay.")
    if people := _accounts(context).people():
        _note_if_no_admin(people)
    else:
        say("note: no people are left, so whoever reaches the web app through this machine's loopback can read it")


@app.command()
def reset(context: typer.Context, name: Name, as_json: JsonOption = False) -> None:
    """Print a new password, and end the person's sessions and tokens."""
    person, password = _accounts(context).reset(name)
    words = f"The sessions and tokens of {person.name} have ended. The new password is shown only this once:"
    _show(person, as_json, f"{words}\n{password}", password=password)


@app.command("role")
def set_role(
    context: typer.Context,
    name: Name,
    role: Annotated[Role, typer.Argument(metavar="admin|member|viewer", case_sensitive=False, help=_ROLES)],
    as_json: JsonOption = False,
) -> None:
    """Change a person's role. It holds from their next request."""
    person = (accounts := _accounts(context)).set_role(name, role)
    _show(person, as_json, f"The role of {person.name} is {role}.")
    _note_if_no_admin(accounts.people())


@app.command()
def token(
    context: typer.Context,
    name: Name,
    label: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.", show_default=False)] = "",
    as_json: JsonOption = False,
) -> None:
    """Print a new token, with which a feed reader or a program acts as the person."""
    person, made, secret = _accounts(context).add_token(name, label)
    _show(person, as_json, secret, id=made.id, label=made.label, token=secret)
    if not as_json:
        say(f"note: it is shown only this once. To end it: watchline people revoke {person.name} {made.id}")


@app.command()
def revoke(
    context: typer.Context,
    name: Name,
    token_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="As `people list` shows it.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every token of the person.")] = False,
    as_json: JsonOption = False,
) -> None:
    """End a token."""
    if (token_id is not None) == everything:
        raise UsageError("give either a token's id, which `watchline people list` shows, or --all")
    revoked = (accounts := _accounts(context)).revoke(name, token_id)
    ids = [one.id for one in revoked]
    _show(accounts.acting_as(name), as_json, f"Revoked {counted(len(ids), 'token')}.", revoked=ids)

"""The rules page. Its form carries a draft of the whole file, and nothing is stored until the draft is saved."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.config.rules.draft import RulesDraft, TableName
from watchline.app.config.rules.file import ConflictError, RulesFile, save_rules
from watchline.app.config.rules.form import LISTS, PATTERNS, FieldError, RuleForm
from watchline.app.config.rules.names import folder_choices, with_sources
from watchline.app.config.rules.wording import conditions_in_words
from watchline.app.ops.corrections import try_corrections
from watchline.app.ops.rules_trial import try_rules
from watchline.app.people.roles import Right
from watchline.events.errors import FileError, StorageError, UsageError
from watchline.events.sources import Source
from watchline.text.masking import tokens_masked
from watchline.web.forms import field
from watchline.web.pages import WebAction, WebPage
from watchline.web.site import WebContext
from watchline.web.templating import page

_VERSIONS, _CORRECTIONS, _TRIAL_SECONDS = 2000, 200, 2.0
_BUTTON = re.compile(r"(open|apply|remove|swap) (rule|skip|candidate) (new|[0-9]{1,6})")


@dataclass
class _Editing:
    """What the page holds between two requests."""

    text: str
    version: str
    as_text: bool = False
    place: tuple[TableName, int | None] | None = None
    """The name and index of the TOML table whose form is open. A new table's index is None."""
    form: RuleForm | None = None


def rules(site: WebContext, request: Request) -> Response:
    try:
        file = RulesFile(site.workspace)
    except FileError as error:
        return _show(site, request, None, _Editing("", ""), error)
    return _show(site, request, file, _Editing(file.text, file.version))


def edit(site: WebContext, request: Request, form: FormData) -> Response:
    """Handle the rules form. The pressed button sends its action in the field `do`."""
    file, button = None, field(form, "do")
    editing = _Editing(field(form, "draft"), field(form, "version"), as_text=button == "text")
    try:
        file = RulesFile(site.workspace)
        if button == "save":
            save_rules(site.workspace, editing.text, editing.version)
            return RedirectResponse("/rules?saved=1", 303)
        if found := _BUTTON.fullmatch(button):
            _press(found, file, editing, form)
    except (UsageError, StorageError) as error:
        return _show(site, request, file, editing, error)
    return _show(site, request, file, editing)


def _press(button: re.Match[str], file: RulesFile, editing: _Editing, form: FormData) -> None:
    action, name, number = button[1], cast(TableName, button[2]), None if button[3] == "new" else int(button[3])
    draft = file.draft(editing.text)
    if number is not None and number + (action == "swap") >= len(draft.tables(name)):
        raise UsageError(f"there is no such {name}; reload the page, and try again")
    if action in ("open", "apply"):
        before = RuleForm() if number is None else RuleForm.of(draft.tables(name)[number])
        editing.place, editing.form = (name, number), before
        if action == "apply":
            editing.form = _rule_form(form)
            values = editing.form.changes_from(before, file.sources(draft))
            if name == "rule":
                editing.form.check_gives()
            text = draft.adding(name, values) if number is None else draft.changing(name, number, values)
            editing.text, editing.place = file.draft(text).text, None
    elif number is not None:
        editing.text = draft.removing(name, number) if action == "remove" else draft.swapping(name, number)


def _rule_form(form: FormData) -> RuleForm:
    return RuleForm(
        words={name: field(form, name) for name in PATTERNS + LISTS},
        kinds=frozenset(kind for kind in form.getlist("kind") if isinstance(kind, str)),
        all_but=field(form, "scope") == "except",
        classification=field(form, "class"),
        new_class=field(form, "new_class"),
        folders=frozenset(folder for folder in form.getlist("folder") if isinstance(folder, str)),
        labels=field(form, "labels"),
    )


def _show(
    site: WebContext, request: Request, file: RulesFile | None, editing: _Editing, error: Exception | None = None
) -> Response:
    """Render the rules page. `file` is None while the settings have a mistake."""
    sources: list[Source] = []
    draft, is_changed = None, not file or editing.text != file.text
    trials: dict[str, object] = {"trial": None, "corrections": None}
    if file:
        try:
            draft = file.draft(editing.text)
            sources = file.sources(draft)
            if is_changed and not editing.place:
                file.check(draft, editing.version)
            trials = _trials(site, file, draft, sources)
        except UsageError as refusal:
            error = error or refusal
    is_conflict = isinstance(error, ConflictError)
    editing.as_text |= is_conflict or not draft
    status = 409 if is_conflict else 503 if isinstance(error, StorageError) else 400
    return page(
        request,
        "rules.html",
        status if error and request.method == "POST" else 200,
        editing=editing,
        file=file,
        file_name=file and _relative(site, str(file.path)),
        rules=draft and draft.rules,
        folders=folder_choices(sources, editing.form.folders if editing.form else ()),
        in_words=conditions_in_words,
        is_changed=is_changed,
        is_conflict=is_conflict,
        is_saved="saved" in request.query_params,
        field=error.field if isinstance(error, FieldError) else None,
        problem=error and _problem(site, file, editing, error),
        **trials,
    )


def _trials(site: WebContext, file: RulesFile, draft: RulesDraft, sources: list[Source]) -> dict[str, object]:
    saved = changed = with_sources(draft.rules, sources)
    trial = None
    if draft.text != file.text:
        with suppress(UsageError):
            saved = with_sources(file.draft(file.text).rules, sources)
        # While the saved file has a mistake, the recorded classes are all that there is to compare with.
        is_broken = saved is changed
        trial = try_rules(site.store, saved, changed, as_recorded=is_broken, most=_VERSIONS, seconds=_TRIAL_SECONDS)
    corrections = site.read(lambda state: try_corrections(state, saved, changed, _CORRECTIONS, _TRIAL_SECONDS))
    return {"trial": trial, "corrections": corrections}


def _problem(site: WebContext, file: RulesFile | None, editing: _Editing, error: Exception) -> dict[str, object]:
    """Return the error's message and, if the error is about a line of the draft, that line."""
    message, line = tokens_masked(str(error)), None
    if not (file and isinstance(error, FileError) and error.path == file.path):
        return {"message": _relative(site, message), "line": None, "is_elsewhere": isinstance(error, FileError)}
    if error.line:
        line = error.line, "".join(editing.text.split("\n")[error.line - 1 : error.line])
    return {"message": tokens_masked(error.problem), "line": line, "is_elsewhere": False}


def _relative(site: WebContext, message: str) -> str:
    return message.removeprefix(f"{site.workspace.root}/")


PAGES = (WebPage("/rules", rules, right=Right.CONFIGURE),)
ACTIONS = (WebAction("/rules", edit, Right.CONFIGURE),)

"""The sources and folders that rules name."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import accumulate

from watchline.app.config.whitelist.reader import BETWEEN_FOLDERS
from watchline.app.queries.names import Names
from watchline.app.queries.query import Filter
from watchline.consumers.classifier.rules import Rules
from watchline.events.errors import UsageError, suggest
from watchline.events.sources import Source
from watchline.system.typed_files import TomlFile


def with_sources(rules: Rules, sources: Sequence[Source]) -> Rules:
    """Return the rules with `with_versions` and `in_folder` filled in. Folder names are resolved as in a query."""
    names, in_folder = Names(sources, None), {}
    for typed in {folder for _, _, row in rules.tables() for folder in row.folders}:
        with suppress(UsageError):
            folder = Filter("folder", names.resolve("folder", typed)[0])
            in_folder[typed] = frozenset(source.id for source in sources if folder.has(source))
    with_versions = frozenset(source.id for source in sources if source.versions)
    return rules.model_copy(update={"in_folder": in_folder, "with_versions": with_versions})


def check_rule_names(file: TomlFile, rules: Rules, sources: Sequence[Source]) -> None:
    """Refuse an unknown source or folder, which would make a rule that never matches."""
    names, ids = Names(sources, None), {source.id for source in sources}
    for table, number, row in rules.tables():
        for name in (name for name in row.sources if name not in ids):
            raise file.error((table, number, "sources"), f'there is no source "{name}"; {source_fix(name, sources)}')
        try:
            for name in row.folders:
                names.resolve("folder", name)
        except UsageError as error:
            raise file.error((table, number, "folders"), str(error)) from None


def folder_choices(sources: Sequence[Source], named: Collection[str]) -> list[str]:
    """Return every folder and its parents. A folder in `named`, those that a rule names, keeps the rule's spelling."""
    paths = (source.folder.split(BETWEEN_FOLDERS) for source in sources if source.folder)
    folders = (name for path in paths for name in accumulate(path, lambda above, own: above + BETWEEN_FOLDERS + own))
    spelled = {folder.casefold(): folder for folder in (*folders, *named)}
    return [spelled[key] for key in sorted(spelled)]


def source_fix(typed: str, sources: Sequence[Source]) -> str:
    if titled := next((one for one in sources if one.title.lower() == typed.lower()), None):
        return f'write its id, "{titled.id}"'
    return suggest(typed, (source.id for source in sources)) if sources else "none is listed"

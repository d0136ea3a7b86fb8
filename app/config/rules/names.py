"""The sources and folders that rules name."""

from collections.abc import Collection, Sequence

from watchline.app.config.whitelist.reader import BETWEEN_FOLDERS
from watchline.consumers.classifier.rules import Rules
from watchline.events.errors import suggest
from watchline.events.sources import Source
from watchline.system.typed_files import TomlFile, composed


def folders_of(sources: Sequence[Source]) -> dict[str, list[str]]:
    """The ids of the sources in each folder and its subfolders."""
    spelled: dict[str, str] = {}
    members: dict[str, list[str]] = {}
    for source in (one for one in sources if one.folder):
        path = source.folder.split(BETWEEN_FOLDERS)
        for folder in (BETWEEN_FOLDERS.join(path[: depth + 1]) for depth in range(len(path))):
            members.setdefault(spelled.setdefault(folder_key(folder), folder), []).append(source.id)
    return members


def folder_key(folder: str) -> str:
    return " ".join(composed(folder).casefold().split())


def folder_choices(sources: Sequence[Source], named: Collection[str]) -> list[str]:
    """Every folder, and those that a rule names as the rule spells them."""
    spelled = {folder_key(folder): folder for folder in (*folders_of(sources), *named)}
    return [spelled[key] for key in sorted(spelled)]


def with_folders(rules: Rules, sources: Sequence[Source]) -> Rules:
    """The rules, knowing the sources of each folder that they name."""
    if not (named := [folder for _, _, row in rules.tables() for folder in row.folders]):
        return rules
    members = {folder_key(folder): frozenset(ids) for folder, ids in folders_of(sources).items()}
    return rules.model_copy(update={"in_folder": {one: members.get(folder_key(one), frozenset()) for one in named}})


def check_rule_names(file: TomlFile, rules: Rules, sources: Sequence[Source]) -> None:
    """A mistyped source or folder would make a rule that never holds."""
    in_folder, ids = with_folders(rules, sources).in_folder, {source.id for source in sources}
    for table, number, row in rules.tables():
        for name in (name for name in row.sources if name not in ids):
            raise file.error((table, number, "sources"), f'unknown source "{name}"; {source_fix(name, sources)}')
        for name in (name for name in row.folders if not in_folder[name]):
            fix = suggest(name, folders) if (folders := folders_of(sources)) else "a heading in the whitelist makes one"
            raise file.error((table, number, "folders"), f'unknown folder "{name}"; {fix}')


def source_fix(typed: str, sources: Sequence[Source]) -> str:
    if titled := next((one for one in sources if one.title.lower() == typed.lower()), None):
        return f'write its id, "{titled.id}"'
    return suggest(typed, (source.id for source in sources)) if sources else "none is listed"

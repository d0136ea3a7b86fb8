"""`--help`: the commands by job, and examples of each."""

import re
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

JOBS = {
    "Get started": ("demo", "init"),
    "Watch": ("run", "serve", "sources", "watch", "checkers", "approve", "rules"),
    "Read what is new": ("report", "web", "search", "review"),
    "See why": ("status", "explain", "damped", "coverage", "log", "replay"),
    "Tell people and programs": ("routes", "subscribe", "mcp"),
    "Scale out on Redis": ("worker", "consume", "secrets", "streams"),
    "Build on the log": ("kfm", "claims", "edition"),
}

EXAMPLES = {
    "": ("demo", "-C my-watch init", "-C my-watch run", "-C my-watch web", "sources --help"),
    "demo": ("demo", "demo edition"),
    "init": ("-C my-watch init",),
    "run": ("run", "run --since 2026-01-05 --source my-blog", "run --strict --json"),
    "serve": ("serve", "serve --interval 5m"),
    "sources": ("sources add https://example.com/blog", "sources import feeds.opml", "sources list"),
    "watch": ("watch add github_issue repo=acme/app search=label:bug", "watch list", "watch import watch.json"),
    "checkers": ("checkers list", "checkers new my_service", "checkers test my_service"),
    "approve": ("approve release-42",),
    "rules": ("rules show", "rules test rules.toml"),
    "report": ("report", "report --list", "report 3 --json"),
    "web": ("web", "web --port 9000"),
    "search": ("search focus ring", "search '\"container queries\"' -safari --since 4w"),
    "review": ("review --checkpoint 2026-01-05 --interests 'accessibility, CSS' --limit 10",),
    "status": ("status", "status --check"),
    "explain": ("explain https://example.com/post", "explain 'focus rings'"),
    "damped": ("damped", "damped my-blog --report 12"),
    "coverage": ("coverage", "coverage my-blog --since 2w"),
    "log": ("log tail -f", "log show --type coverage-gap", "log verify"),
    "replay": ("replay", "replay --check"),
    "routes": ("routes list", "routes test team"),
    "subscribe": ("subscribe kfm-candidate --group triage", "subscribe item-classified --group bot --no-follow"),
    "mcp": ("-C my-watch mcp", "-C my-watch mcp --allow-writes"),
    "worker": ("--redis redis://127.0.0.1:6379 worker",),
    "consume": ("--redis redis://127.0.0.1:6379 consume classifier",),
    "secrets": ("secrets", "secrets --json"),
    "streams": ("streams lag", "streams parked", "streams retry"),
    "kfm": ("kfm list",),
    "claims": (
        "claims submit claims.jsonl",
        "claims review",
        "claims record c1 --verdict FAIL --reasoning 'No test ran.'",
        "claims list --strict",
    ),
    "edition": (
        "edition init",
        "edition run --phase prep",
        "edition lint draft.md",
        "edition map render map.owm -o map.png",
    ),
}

_TYPE = re.compile(r" <(?:str|path|list\[\w+\])>$")


class Plain(TyperCommand):
    """Its help has no Python types, and no bounds that only guard against overflow."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [re.sub("[{}]", "", piece) for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        records = [(one.param_type_name, one.get_help_record(ctx)) for one in self.get_params(ctx)]
        for kind in ("argument", "option"):
            if rows := [(_TYPE.sub("", row[0]), _in_words(row[1])) for its, row in records if its == kind and row]:
                with formatter.section(f"{kind.title()}s"):
                    formatter.write_dl(rows)


def _in_words(text: str) -> str:
    text = re.sub(r"x>=(\d+)|(\d+)<=x<=\d{7,}", lambda bound: f"{bound[1] or bound[2]} or more", text)
    return re.sub(r"(\d+)<=x<=(\d+)", r"\1 to \2", text).replace("; 0 or more]", "]").replace("]  [", "; ")


class ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        widest = max(map(len, self.commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(widest), self.commands[name].get_short_help_str(100)) for name in names]
                )

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Examples"):
            formatter.write("".join(f"  watchline {example}\n" for example in EXAMPLES[""]))


def add_help(app: typer.Typer, *path: str) -> None:
    """For each command below this one: its examples, its plain form, and a summary that is not cut short."""
    for command in app.registered_commands:
        assert command.callback
        command.epilog = _examples(*path, command.name or command.callback.__name__)
        command.short_help = re.split(r"\.\s", f"{command.callback.__doc__} ")[0] + "."
        if command.cls is TyperCommand:
            command.cls = Plain
    for group in app.registered_groups:
        assert group.typer_instance
        group.epilog = _examples(*path, str(group.name))
        add_help(group.typer_instance, *path, str(group.name))


def _examples(name: str, *parts: str) -> str | None:
    examples = [f"  watchline {one}" for one in EXAMPLES[name] if tuple(one.split()[1 : len(parts) + 1]) == parts]
    # A paragraph that starts with a backspace is not re-wrapped.
    return "\b\nExamples:\n" + "\n".join(examples) if examples else None

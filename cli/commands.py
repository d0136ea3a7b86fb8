"""The commands. Each is imported and built only when it runs, so `--help` and completion load none of them."""

from collections import UserDict
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from watchline.cli.context import group
from watchline.cli.help import add_help
from watchline.plugins import Command, Job, declared

_CORE = (
    Command(
        "demo",
        "watchline.cli.init",
        "See it work on sample feeds, with no network or server.",
        Job.START,
        ("demo", "demo edition"),
    ),
    Command(
        "init",
        "watchline.cli.init",
        "Make a workspace, with rules for your field.",
        Job.START,
        ("-C my-watch init --preset software", "init --empty", "init"),
    ),
    Command(
        "sources",
        "watchline.cli.sources",
        "Add a feed, page or API to watch, and see how each stands.",
        Job.START,
        ("sources add https://example.com/blog", "sources import feeds.opml", "sources list"),
    ),
    Command(
        "run",
        "watchline.cli.run",
        "Check every source now, and write the report.",
        Job.START,
        ("run", "run --since 2026-01-05 --source my-blog", "run --strict --json"),
    ),
    Command(
        "inbox",
        "watchline.cli.inbox",
        "List what is unread and not done.",
        Job.START,
        ("inbox", "inbox --as ada --class activity", "inbox 'rate limit' --all --json"),
    ),
    Command(
        "serve",
        "watchline.cli.serve",
        "Keep checking the sources; --web adds the web app.",
        Job.START,
        ("serve", "serve --web", "serve --interval 5m"),
    ),
    Command(
        "watch",
        "watchline.cli.watches",
        "Watch GitHub, Slack, Jira, mail, pages and anything else.",
        Job.WATCH,
        ("watch add github_issue repo=acme/app search=label:bug", "watch list", "watch import watch.json"),
    ),
    Command(
        "checkers",
        "watchline.cli.checkers",
        "The types of watch, built in and your own.",
        Job.WATCH,
        ("checkers list", "checkers new my_service", "checkers test my_service"),
    ),
    Command(
        "plugins",
        "watchline.cli.plugins",
        "The source types, receivers and consumers of other packages.",
        Job.WATCH,
        ("plugins", "plugins --json"),
    ),
    Command(
        "emit",
        "watchline.cli.emit",
        "Record the items that a program sends, as JSON Lines.",
        Job.WATCH,
        ("emit item --source deploys", "emit item --source deploys --json"),
    ),
    Command(
        "approve",
        "watchline.cli.watches",
        "Record a decision that an `approval` watch waits on.",
        Job.WATCH,
        ("approve release-42",),
    ),
    Command(
        "rules",
        "watchline.cli.rules",
        "The rules that classify items.",
        Job.WATCH,
        ("rules show", "rules test rules.toml"),
    ),
    Command(
        "mark",
        "watchline.cli.mark",
        "Mark items read, starred, snoozed, done or assigned.",
        Job.READ,
        (
            "mark read 412 415",
            "mark read --all --folder Research",
            "mark snooze 412 --until 2d",
            "mark assign 412 --to ada",
            "mark note 412 'Affects our date picker'",
            "mark undo",
        ),
    ),
    Command(
        "views",
        "watchline.cli.views",
        "Queries that have a name, for the inbox, routes and feeds.",
        Job.READ,
        ("views save security 'folder:advisories OR title:CVE*'", "views list", "views remove security"),
    ),
    Command(
        "report",
        "watchline.cli.reports",
        "Show the latest report, or an earlier one.",
        Job.READ,
        ("report", "report --list", "report 3 --json"),
    ),
    Command(
        "web",
        "watchline.cli.web",
        "Serve the web app, its API, Atom feeds and metrics.",
        Job.READ,
        ("web", "web --port 9000"),
    ),
    Command(
        "people",
        "watchline.cli.people",
        "Who may sign in, and what each may do.",
        Job.READ,
        ("people add ada --role admin", "people list", "people token ada --label phone", "people reset ada"),
    ),
    Command(
        "search",
        "watchline.cli.search",
        "Find recorded items by their words.",
        Job.READ,
        ("search rate limit", "search '\"open source\"' -hiring --since 4w"),
    ),
    Command(
        "status",
        "watchline.cli.status",
        "How the sources, the fleet and its queues stand.",
        Job.EXPLAIN,
        ("status", "status --check"),
    ),
    Command(
        "explain",
        "watchline.cli.explain",
        "When an item was seen, how it changed, and where it went.",
        Job.EXPLAIN,
        ("explain https://example.com/post", "explain 'rate limits'"),
    ),
    Command(
        "damped",
        "watchline.cli.damped",
        "The changes that were held back as noise, newest first.",
        Job.EXPLAIN,
        ("damped", "damped my-blog --report 12"),
    ),
    Command(
        "coverage",
        "watchline.cli.explain",
        "Which spans of time are covered, possibly missed or failed.",
        Job.EXPLAIN,
        ("coverage", "coverage my-blog --since 2w"),
    ),
    Command(
        "log",
        "watchline.cli.log",
        "Read and check events.jsonl.",
        Job.EXPLAIN,
        ("log tail -f", "log show --type coverage-gap", "log verify", "log repair", "log erase --item 42"),
    ),
    Command(
        "replay",
        "watchline.cli.replay",
        "Rebuild the snapshot, reports and index from the log.",
        Job.EXPLAIN,
        ("replay", "replay --check"),
    ),
    Command("routes", "watchline.cli.routes", "Where events are sent.", Job.TELL, ("routes list", "routes test team")),
    Command(
        "subscribe",
        "watchline.cli.subscribe",
        "Print each event of a type, at least once for a group.",
        Job.TELL,
        ("subscribe kfm-candidate --group triage", "subscribe item-classified --group bot --no-follow"),
    ),
    Command(
        "mcp",
        "watchline.cli.mcp",
        "Serve an agent over MCP, on standard input and output.",
        Job.TELL,
        ("-C my-watch mcp", "-C my-watch mcp --allow-writes"),
    ),
    Command(
        "worker",
        "watchline.cli.fleet",
        "Fetch for a fleet, on any host.",
        Job.SCALE,
        ("--redis redis://127.0.0.1:6379 worker",),
    ),
    Command(
        "consume",
        "watchline.cli.fleet",
        "Be one of a fleet's consumers, on any host.",
        Job.SCALE,
        ("--redis redis://127.0.0.1:6379 consume classifier",),
    ),
    Command(
        "secrets",
        "watchline.cli.secrets",
        "Print where each secret may go, for a host with no workspace.",
        Job.SCALE,
        ("secrets", "secrets --json"),
    ),
    Command(
        "streams",
        "watchline.cli.streams",
        "The Redis streams, and the work that is pending or parked.",
        Job.SCALE,
        ("streams lag", "streams parked", "streams retry"),
    ),
)
COMMANDS: tuple[Command, ...] = (*_CORE, *declared("__init__", "COMMANDS"))
FIRST_EXAMPLES = (
    "demo",
    "-C my-watch init --preset software",
    "-C my-watch sources add https://example.com/blog",
    "-C my-watch run",
    "-C my-watch serve --web",
)


class _LazyCommands(UserDict[str, Any]):
    def __getitem__(self, name: str) -> Any:
        if isinstance(self.data[name], Command):
            self.data[name] = _build(self.data[name])
        return self.data[name]


def _build(command: Command) -> Any:
    module, holder = import_module(command.module), group("")
    if callable(function := getattr(module, command.name, None)):
        holder.command(cls=getattr(module, "PARSER", None))(function)
    else:
        holder.add_typer(module.app, name=command.name)
    add_help(holder, command.examples)
    built = typer.main.get_group(holder).commands[command.name]
    built.help = built.help or command.summary
    return built


class RootCommand(TyperGroup):
    """The `watchline` command itself."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _LazyCommands({one.name: one for one in COMMANDS})

    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.commands)

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        summaries = {one.name: TyperCommand(one.name, short_help=one.summary) for one in COMMANDS}
        lazy, self.commands = self.commands, dict(summaries)
        try:
            return super().shell_complete(ctx, incomplete)
        finally:
            self.commands = lazy

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """List the commands by job, so that the first screen has all that a newcomer needs."""
        widest = max(map(len, self.commands))
        for job in Job:
            with formatter.section(job):
                formatter.write_dl([(one.name.ljust(widest), one.summary) for one in COMMANDS if one.job is job])
            if job is Job.START:
                with formatter.section("Examples"):
                    formatter.write("".join(f"  watchline {example}\n" for example in FIRST_EXAMPLES))
        super().format_options(ctx, formatter)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Do nothing, since `format_options` has listed the commands."""

"""`edition verify`."""

from pathlib import Path
from typing import Annotated

import typer

from watchline.cli.console import print_json, print_table
from watchline.cli.context import JsonOption, application_of, named_file
from watchline.features.editions.citations import verification
from watchline.features.editions.citations.claims import citations_in
from watchline.features.editions.citations.pages import Fetcher
from watchline.features.editions.front_matter import MarkdownFile
from watchline.features.editions.service import judge_of
from watchline.system.typed_files import read_text
from watchline.text.masking import masked

AllowPrivate = Annotated[bool, typer.Option("--allow-private", help="Follow links to addresses that are not public.")]
NoJudge = Annotated[bool, typer.Option("--no-judge", help="Do not ask the judge, though the settings name one.")]


def verify(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The edition, in Markdown.")],
    allow_private: AllowPrivate = False,
    no_judge: NoJudge = False,
    as_json: JsonOption = False,
) -> None:
    """Fetch each link of an edition and hold its claim to the article; exit 3 if one fails. Records nothing."""
    settings = application_of(context).settings
    citations = citations_in(MarkdownFile.of(read_text(Path(named_file(context, file)))).body)
    reader = None
    if not no_judge and (judge := judge_of(settings)):
        reader = verification.ArticleJudge(lambda question: judge.ask(question).value, judge.settings.context_chars)
    findings = verification.verify(citations, Fetcher(settings.limits, allow_private=allow_private), reader)
    held = any(one.holds for one in findings)
    if as_json:
        rows = [one.model_dump(exclude={"accepted"}) | {"url": masked(one.url), "held": one.holds} for one in findings]
        print_json({"ok": not held, "citations": rows})
    else:
        if findings:
            cells = ((masked(one.url), one.transport, one.verdict, one.note) for one in findings)
            print_table(("URL", "Transport", "Semantic verdict", "Note"), cells)
        print(f"{'HELD' if held else 'OK'}: {verification.tally(findings)}")
        if findings and not reader:
            print("No judge read the articles: only links and figures were checked.")
    if held:
        raise typer.Exit(3)

"""`edition lint`."""

import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from watchline.cli.console import print_json, say
from watchline.cli.context import JsonOption, application_of, named_file
from watchline.events.errors import FileError, UsageError
from watchline.features.editions import archive, layout
from watchline.features.editions import lint as rules
from watchline.features.editions.front_matter import MarkdownFile
from watchline.features.editions.lint_outlets import bare_host
from watchline.features.editions.persona_values import read_rules
from watchline.features.editions.service import persona_of
from watchline.features.editions.style import Style
from watchline.system.typed_files import read_text
from watchline.text.escaping import one_line


def lint(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The edition, in Markdown.")],
    post: Annotated[
        str | None,
        typer.Argument(metavar="POST", help="Its companion post.  [default: the one beside FILE]"),
    ] = None,
    check: Annotated[
        list[str] | None, typer.Option("--check", metavar="LETTERS", help="Also run these of the rules h to m.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Run every rule, a to m.")] = False,
    author: Annotated[str, typer.Option(metavar="NAME", help="Who the opener is from.  [default: anyone]")] = "",
    domain: Annotated[
        str, typer.Option(metavar="HOST", help="The publisher's domain.  [default: that of the closing line]")
    ] = "",
    published: Annotated[
        str | None, typer.Option(metavar="DIR", help="The published editions, for rule l.  [default: from FILE's path]")
    ] = None,
    persona: Annotated[
        str | None, typer.Option(metavar="P", help="Run this persona's rules.  [default: FILE's lint-rules, or a to g]")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check an edition's structure; exit 1 on a violation. Needs no workspace."""
    extra = rules.STANDARD + rules.OPTIONAL if every else ""
    for letters in check or ():
        if not re.fullmatch("[a-m]+", wanted := re.sub(r"[\s,;]", "", letters.lower())):
            raise UsageError(f'--check "{letters}": the rules are a to m; write their letters, as in `--check hij`')
        extra += wanted
    if domain and not bare_host(domain):
        raise UsageError(f'--domain "{domain}" is not a domain; write one such as example.com')
    file = named_file(context, file)
    post, published = (name and named_file(context, name) for name in (post, published))
    if published and not Path(published).is_dir():
        raise UsageError(f"--published {published}: there is no such folder; name the one that holds the editions")

    draft = rules.LintedText(file, read_text(Path(file)))
    if persona:
        app = application_of(context)
        owner = persona_of(app.workspace, app.settings, persona)
        options, ending = rules.LintOptions.of(owner), owner.style.post_ending
    else:
        options, ending = _options_in(draft), Style().post_ending
    stem = re.sub(r"(?i)\.md$", "", file)
    post = post or _first_file(stem + ending)
    companion = rules.LintedText(post, read_text(Path(post))) if post else None
    reviews = _first_file(f"{stem}.reviews.md", f"{stem.removesuffix('.prep')}.reviews.md") if "m" in extra else None
    folder = Path(published) if published else _published_beside(Path(file))
    others = archive.other_posts(folder, Path(post), ending) if "l" in extra and post and folder else []
    options = replace(options, extra=extra, author=author or options.author, domain=domain or options.domain)
    options = replace(options, other_posts=others, reviews=read_text(Path(reviews)) if reviews else None)

    violations, skipped = rules.lint(draft, companion, options), rules.skipped(companion, options)
    for violation in violations:
        say(str(violation))
    for rule in sorted(skipped.keys() & set(rules.OPTIONAL)):
        say(f"SKIP [{rule}] {file}: {skipped[rule]}{'; see --published' if rule == 'l' and post else ''}")
    if as_json:
        ran = sorted(options.rules - skipped.keys())
        outcome = {"checked": ran, "skipped": skipped, "violations": [asdict(one) for one in violations]}
        print_json({"ok": not violations, "file": file, "post": post, **outcome})
    elif not violations:
        print(one_line(f"OK: newsletter structure lint passed ({file})"))
    if violations:
        raise typer.Exit(1)


def _options_in(draft: rules.LintedText) -> rules.LintOptions:
    """The rules that the edition's front matter says it was made to. With none there, they are a to g."""
    path, usual = Path(draft.path), rules.LintOptions()
    try:
        fields = MarkdownFile.of(draft.content).fields(path)
    except FileError:
        return usual  # Another tool's front matter need not be YAML.
    try:
        standard = read_rules(str(fields.get("lint-rules", usual.standard)))
    except ValueError as error:
        raise FileError(path, None, f"lint-rules in the front matter: {error}") from None
    heading = layout.text(str(fields.get("mentions-heading", usual.mentions_heading)))
    return replace(usual, standard=standard, mentions_heading=heading)


def _first_file(*names: str) -> str | None:
    return next((name for name in names if Path(name).is_file()), None)


def _published_beside(file: Path) -> Path | None:
    """Guess the published folder: `published/leader` for `drafts/leader/2026-01-05/2026-01-05.md`."""
    folder = file.resolve().parent
    folder = folder.parent if re.fullmatch(r"\d{4}-\d\d-\d\d", folder.name) else folder
    for above in (folder, folder.parent):
        if above.name in ("drafts", "published"):
            return above.with_name("published") / folder.relative_to(above)
    return None

"""The docs' examples, run as they are written."""

import ast
import doctest
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import trustme
import typer

import watchline
from support.paths import CHECKOUT
from support.project import source
from support.redis_server import free_port
from support.site import post
from support.waiting import until
from watchline import cli
from watchline.producers import registry


def blocks(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", (CHECKOUT / "docs" / page).read_text(encoding="utf-8"))


def examples(page, language):
    return [text for marked, text in blocks(page) if marked == language]


def environment(project):
    redis = {"WATCHLINE_REDIS_URL": project.redis.url} if project.redis else {}
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", **redis}


def output(project, *command):
    return subprocess.check_output(command, cwd=project.root, env=environment(project), encoding="utf-8")


def with_news(project, site):
    project.watch(source("A", site.feed("/a", post("0"))))
    project.run()
    site.feed("/a", post("1", "Pitfalls of tabs"), post("0"))


def without_times_and_ids(text):
    text = re.sub(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d|-\d{4})", "TIME", text)
    return re.sub(r"[0-9a-f]{16,}|(?<=at position )\d+|(?<=  item {7})\d+", "ID", text)


def follow(session, folder):
    """Run each `$ command` of a console block, and compare what it prints. In the docs, `...` stands for any text."""
    samples = re.search(r'SAMPLES="\$PWD/(.*)"', examples("tutorial.md", "sh")[0])[1]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    variables = {**os.environ, "PATH": path, "SAMPLES": str(CHECKOUT / samples), "TMPDIR": str(folder)}
    for step in re.split(r"(?m)^\$ ", session)[1:]:
        command, shown = step.split("\n", 1)
        printed = subprocess.check_output(
            ["sh", "-ec", command], cwd=folder, env=variables, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        same = doctest.OutputChecker().check_output(without_times_and_ids(shown), without_times_and_ids(printed), flags)
        assert same, f"$ {command}\n{printed}"


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """The workspace that a reader has at the end of the tutorial."""
    folder = tmp_path_factory.mktemp("first-watch")
    for language, text in blocks("tutorial.md"):
        if language == "console":
            follow(text, folder)
        elif language == "toml":
            (folder / "watchline.toml").write_text(text)
    return folder


@pytest.mark.slow
def test_the_tutorial_ends_with_two_deliveries(tutorial):
    delivered = [json.loads(line)["payload"] for line in (tutorial / "delivered.jsonl").read_text().splitlines()]
    assert [item["classification"] for item in delivered] == ["spec-change", "spec-change"]


GUIDES = sorted(f"guides/{page.name}" for page in (CHECKOUT / "docs/guides").glob("*.md"))


@pytest.mark.slow
@pytest.mark.parametrize("guide", [guide for guide in GUIDES if examples(guide, "console")])
def test_a_guide_shows_what_its_commands_print(guide, tutorial, tmp_path):
    follow("".join(examples(guide, "console")), shutil.copytree(tutorial, tmp_path / "first-watch"))


def test_the_index_lists_every_page():
    docs = CHECKOUT / "docs"
    linked = set(re.findall(r"\]\((\w.*?)\)", (docs / "README.md").read_text(encoding="utf-8")))
    assert linked == {str(page.relative_to(docs)) for page in docs.rglob("*.md")} - {"README.md"}


def test_each_path_that_contributors_are_sent_to_exists():
    pages = "".join((CHECKOUT / name).read_text("utf-8") for name in ("docs/architecture.md", "CONTRIBUTING.md"))
    paths = re.findall(r"`(?!build/)(\w+/[\w./-]*)`", pages)
    assert paths
    assert [path for path in paths if not (CHECKOUT / path).exists()] == []


def statements(code):
    """The top-level statements, without comments or layout."""
    return {ast.unparse(statement) for statement in ast.parse(code).body}


@pytest.mark.parametrize(
    ("heading", "files"),
    [
        ("Add a source type", "tests/producers/test_registry.py"),
        ("Add a receiver", "tests/consumers/delivery/test_receivers.py"),
        ("Add a projection", "tests/features/toy/projection.py"),
        ("Add a feature", "tests/features/toy/*.py"),
    ],
)
def test_an_architecture_example_is_code_that_another_test_runs(heading, files):
    page = (CHECKOUT / "docs/architecture.md").read_text(encoding="utf-8")
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    [example] = re.findall(r"(?ms)^```python\n(.*?)^```$", section)
    tested = statements("\n".join(path.read_text(encoding="utf-8") for path in CHECKOUT.glob(files)))
    assert statements(example)
    assert statements(example) - tested == set()


@pytest.mark.slow
def test_the_python_example(project, site):
    with_news(project, site)
    printed = output(project, sys.executable, "-c", examples("guides/programs.md", "python")[0])
    assert re.fullmatch(r"Surfaced 1 .* \{\}\n\d+ Pitfalls of tabs\n1 classified; 2 reports rebuilt\n", printed)


@pytest.mark.slow
def test_the_shell_examples(inline, site):
    with_news(inline, site)
    inline.run()
    assert "Pitfalls of tabs" in output(inline, "sh", "-ec", examples("guides/programs.md", "sh")[0])
    assert "no problems.\nReplayed" in output(inline, "sh", "-ec", examples("guides/operate.md", "sh")[0])


@pytest.mark.slow
def test_the_cron_line_needs_no_environment_and_prints_only_trouble(inline, site):
    path, job = examples("guides/deploy.md", "")[0].splitlines()
    bare = {"PATH": path.removeprefix("PATH=").replace("/opt/watchline/bin", str(Path(sys.executable).parent))}
    command = ["/bin/sh", "-c", job.split(maxsplit=5)[5].replace("/srv/watch", str(inline.root))]

    def mailed():
        return subprocess.check_output(command, env=bare, stderr=subprocess.STDOUT, encoding="utf-8")

    with_news(inline, site)
    assert mailed() == ""
    site.answer("/a", 500, b"")
    assert "Needs attention" in mailed()


def test_the_plain_redis_example_resumes_after_a_wipe(on_redis, site):
    with_news(on_redis, site)
    on_redis.run()
    command = [sys.executable, "-c", examples("guides/programs.md", "python")[1]]
    reader = subprocess.Popen(command, cwd=on_redis.root, env=environment(on_redis), stdout=subprocess.PIPE, text=True)
    on_redis.processes.append(reader)
    assert reader.stdout.readline() == "Pitfalls of tabs\n"
    on_redis.redis.client.flushall()
    site.feed("/a", post("2", "Pitfalls of menus"), post("0"))
    on_redis.run()
    assert reader.stdout.readline() == "Pitfalls of menus\n"


def test_the_example_routes_are_valid(inline):
    inline.watch(source("A", "a.xml"))
    inline.settings("".join(examples("guides/notifications.md", "toml")))
    listed = inline.call("routes", "list", "--json").json
    assert [route["receiver"] for route in listed] == ["slack", "email", "notify", "webhook", "command"]


@pytest.mark.slow
def test_the_example_acl_and_tls_url_are_enough_for_a_fleet(new_redis, new_project, site, tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "server.pem")
    server = new_redis(
        options=["--tls-port", str(port), "--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no"]
    )
    url, acl = (one for one in examples("guides/deploy.md", "") if one.startswith(("rediss://", "ACL ")))
    server.client.execute_command(*acl.split())
    server.url = (
        url.strip().replace("redis.internal:6380", f"127.0.0.1:{port}").replace("/etc/watchline/ca.pem", str(ca))
    )
    project = new_project(server)
    with_news(project, site)
    fleet = project.serve()
    until(lambda: project.events("kfm-candidate") and project.events("item-classified"))
    assert "Pitfalls" in project.call("subscribe", "item-seen", "--group", "g", "--no-follow").out
    assert "PASSWORD" not in project.call("status").out + project.call("streams", "list").out
    project.stop(*fleet.values())
    assert server.client.acl_log() == []
    assert not any("PASSWORD" in process.err() for process in fleet.values())


@pytest.mark.parametrize("name", watchline.__all__)
def test_each_public_name_is_documented(name):
    assert f"`{name}" in (CHECKOUT / "docs/reference/api.md").read_text(encoding="utf-8")


def test_each_command_is_documented():
    docs = "".join(page.read_text(encoding="utf-8") for page in (CHECKOUT / "docs").rglob("*.md"))
    for name, command in typer.main.get_command(cli.app).commands.items():
        for part in getattr(command, "commands", None) or [""]:
            assert re.search(rf"(`|watchline ){name}\b[^`\n]*{part}", docs), f"{name} {part}"


def test_the_table_of_watch_types_is_what_the_manifests_say():
    page = (CHECKOUT / "docs/reference/watches.md").read_text(encoding="utf-8")
    shown = {
        name: (needs, int(lag))
        for name, needs, lag in re.findall(r"(?m)^\| \[`(\w+)`\]\(#\1\) \| (.*) \| (\d+) \|$", page)
    }
    checkers = {name: registry.built_in(name) for name in registry.built_in_watches()}
    assert shown == {
        name: (", or ".join(" and ".join(f"`{key}`" for key in keys) for keys in one.manifest.required), one.lag)
        for name, one in checkers.items()
    }
    assert all(f"\n### {name}\n" in page for name in checkers)


def test_the_example_watches_are_valid(inline):
    pages = "guides/watches.md", *(f"reference/{name}.md" for name in ("watches", "pages", "json", "sitemaps"))
    inline.settings("".join(text for page in pages for text in examples(page, "toml")))
    assert {row["type"] for row in inline.call("watch", "list", "--json").json} == set(registry.built_in_watches())


@pytest.mark.slow
def test_the_checker_and_review_examples(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    assert "Added drops" in output(inline, "sh", "-ec", examples("guides/watches.md", "sh")[0])
    commands = examples("guides/review.md", "sh")[0].replace("review --", "review --ranking terms --")
    assert output(inline, "sh", "-ec", commands).count("# Watchlist review: no-material-change") == 2


def test_each_link_between_pages_leads_to_a_file_and_a_heading():
    for page in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in slugs, f"{page.name}: {path}#{anchor}"

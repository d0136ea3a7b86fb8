import re
import shutil
from datetime import timedelta

import pytest
import yaml

from support.project import source
from support.site import post, rss
from support.waiting import until
from watchline.events import times
from watchline.features.kfm import blocks, files, service
from watchline.features.kfm.events import KfmDecided

CATALOGUE = "reference/known-failure-modes.md"
INCUBATOR = ".design/reflections/incubator"
KNOWN = "# Modes\n\n```yaml\nid: KFM-041\npattern: 'EUSAGE'\nsymptom: 'Common errors: stale npm lockfile'\n```\n"
VITE = "kfm-vite-pitfalls"


def publish(project, *titles, posts=()):
    """Make each title a candidate."""
    feed = project.root / "feed.rss"
    feed.write_bytes(rss(*(post(f"p{number}", title) for number, title in enumerate(titles)), *posts))
    project.watch(source("Blog", feed))
    project.run("--since", "2020-01-01")


def entry(project, name=VITE):
    return project.root / INCUBATOR / name / "CATALOGUE-ENTRY.md"


def kfm(project, *arguments, expect=0):
    return project.call("kfm", *arguments, expect=expect)


def statuses(project):
    return {row["name"]: row["status"] for row in kfm(project, "list", "--all", "--json").json}


def catalogued(project):
    return [yaml.safe_load(block) for block in blocks.blocks((project.root / CATALOGUE).read_text(encoding="utf-8"))]


def change(path, old, new):
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def finish(project):
    """Fill in every draft, as a person does before accepting one."""
    for path in (project.root / INCUBATOR).glob("*/CATALOGUE-ENTRY.md"):
        path.write_bytes(re.sub(rb"'TODO: <.*>'", b"Written", path.read_bytes()))


def upstream_draft(project, name, title, url="https://other.example/"):
    """With the title unescaped and unquoted, as that tool writes it."""
    return project.write(
        entry(project, name),
        f"# KFM proposal — KFM-001\n\n**Source:** authority_watcher\n**Via:** kfm-candidate\n**Article URL:** {url}\n"
        f"**Article title:** {title}\n\nDrafted 2026-01-01.\n\n## Proposed YAML\n\n"
        f"```yaml\nid: KFM-001\npattern: E1\ndiagnosis: D\nremedy: R\nseverity: low\nsymptom: {title}\n```\n",
    )


@pytest.fixture
def drafted(inline):
    publish(inline, "Vite pitfalls")
    kfm(inline, "draft")
    finish(inline)
    return inline


def test_from_candidate_to_catalogue(project):
    publish(project, "Vite pitfalls", "Figma known issues", "Other news")
    assert statuses(project) == {VITE: "new", "kfm-figma-known-issues": "new"}
    assert f"Drafted {INCUBATOR}/{VITE}/CATALOGUE-ENTRY.md" in kfm(project, "draft", "--cycle", "c7").out
    change(entry(project), "'TODO: <user-runnable one-liner>'", "Clear the cache")
    edited, log = entry(project).read_bytes(), project.lines()
    assert kfm(project, "draft").out == "No new candidates.\n"
    kfm(project, "draft", VITE)
    assert (entry(project).read_bytes(), project.lines()) == (edited, log)
    kfm(project, "reject", "figma-known-issues")
    assert not (project.root / CATALOGUE).exists()

    log, refusal = project.lines(), kfm(project, "accept", entry(project), expect=2).err
    assert "CATALOGUE-ENTRY.md: these fields are still TODO, blank or missing: pattern, root_cause, fix;" in refusal
    assert f"fill them in, then run `watchline kfm accept {VITE}` again" in refusal
    assert (entry(project).read_bytes(), project.lines(), (project.root / CATALOGUE).exists()) == (edited, log, False)
    finish(project)
    kfm(project, "accept", entry(project))
    [added] = catalogued(project)
    assert (added["id"], added["remedy"], added["first_observed_cycle"]) == ("KFM-001", "Clear the cache", "c7")
    project.run()
    project.files.index.unlink()
    assert kfm(project, "draft", "--json").json == kfm(project, "list", "--json").json == []
    assert statuses(project) == {VITE: "accepted", "kfm-figma-known-issues": "rejected"}
    assert list((project.root / INCUBATOR).iterdir()) == []


def test_candidates_with_one_slug_each_get_a_draft_and_an_id(inline):
    inline.write(CATALOGUE, KNOWN)
    publish(inline, "甲 pitfalls", "乙 pitfalls")
    kfm(inline, "draft")
    finish(inline)
    kfm(inline, "accept", "pitfalls-2")
    kfm(inline, "accept", "pitfalls")
    assert [added["id"] for added in catalogued(inline)] == ["KFM-041", "KFM-042", "KFM-043"]
    assert {added["symptom"] for added in catalogued(inline)[1:]} == {"甲 pitfalls", "乙 pitfalls"}
    publish(inline, posts=[post("later", "丙 pitfalls")])
    assert [row["name"] for row in kfm(inline, "draft", "--json").json] == ["kfm-pitfalls-3"]


def test_the_very_same_article_twice_is_one_draft(inline):
    publish(inline, posts=[post("a", "Vite pitfalls"), post("a", "Vite pitfalls", guid="b")])
    [row] = kfm(inline, "draft", "--json").json
    assert len(row["event_ids"]) == len(inline.events("kfm-decided")) == 2


def test_a_matched_candidate_stays_visible_and_can_be_drafted(inline):
    inline.write(CATALOGUE, KNOWN)
    publish(inline, "Stale lockfile pitfalls", "Common errors")
    name = "kfm-stale-lockfile-pitfalls"
    assert f"Skipped {name}: matched_existing KFM-041" in kfm(inline, "draft").out
    assert statuses(inline) == {name: "matched_existing", "kfm-common-errors": "drafted"}
    assert "KFM-041" in kfm(inline, "list").out
    assert f"watchline kfm draft {name}" in kfm(inline, "accept", name, expect=2).err
    kfm(inline, "draft", name)
    assert statuses(inline)[name] == "drafted"


@pytest.mark.parametrize("undo", ["missing", "rejected"])
def test_a_draft_that_is_gone_comes_back_only_on_request(drafted, undo):
    shutil.rmtree(entry(drafted).parent) if undo == "missing" else kfm(drafted, "reject", VITE)
    kfm(drafted, "draft")
    assert statuses(drafted) == {VITE: undo}
    kfm(drafted, "draft", VITE)
    assert statuses(drafted) == {VITE: "drafted"}


def crash(project, monkeypatch, step, *arguments):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(*{"log": (service.KfmService, "_record"), "removal": (files.Incubator, "remove")}[step], stop)
        kfm(project, *arguments, expect=130)


def test_drafting_resumes_after_a_crash_and_keeps_edits(inline, monkeypatch):
    publish(inline, "甲 pitfalls", "乙 pitfalls")
    crash(inline, monkeypatch, "log", "draft")
    change(entry(inline, "kfm-pitfalls"), "symptom: ", "symptom: mine ")
    entry(inline, "kfm-pitfalls-2").rename(entry(inline, "kfm-pitfalls-2").with_name(".CATALOGUE-ENTRY.md.1.tmp"))
    kfm(inline, "draft")
    assert statuses(inline) == {"kfm-pitfalls": "drafted", "kfm-pitfalls-2": "drafted"}
    assert b"mine" in entry(inline, "kfm-pitfalls").read_bytes()
    assert len(inline.events("kfm-decided")) == 2


@pytest.mark.parametrize("step", ["log", "removal"])
@pytest.mark.parametrize("name", [VITE, "kfm-theirs"])
def test_an_interrupted_accept_appends_once(drafted, monkeypatch, step, name):
    upstream_draft(drafted, "kfm-theirs", "Theirs")
    crash(drafted, monkeypatch, step, "accept", name)
    for _ in range(2):
        assert f"Already accepted {name} as KFM-001" in kfm(drafted, "accept", name).out
    assert len(catalogued(drafted)) == len(drafted.events("kfm-decided", decision="accepted")) == 1
    assert not entry(drafted, name).parent.exists()


def test_edits_after_an_interrupted_accept_are_neither_lost_nor_appended(drafted, monkeypatch):
    crash(drafted, monkeypatch, "log", "accept", VITE)
    change(entry(drafted), "medium", "high")
    assert "the two differ" in kfm(drafted, "accept", VITE, expect=2).err
    assert (len(catalogued(drafted)), entry(drafted).exists()) == (1, True)
    assert "KFM-001, which stays" in kfm(drafted, "reject", VITE).out
    assert statuses(drafted) == {VITE: "accepted"}


@pytest.mark.slow
def test_commands_at_once_give_each_id_once(inline):
    publish(inline, "Vite pitfalls", "Figma pitfalls")
    kfm(inline, "draft")
    finish(inline)
    started = [inline.start("kfm", "accept", name) for name in (VITE, VITE, "figma-pitfalls")]
    assert [inline.finish(process).code for process in started] == [0, 0, 0]
    assert [added["id"] for added in catalogued(inline)] == ["KFM-001", "KFM-002"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("", "cp1252"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
@pytest.mark.slow
def test_files_keep_their_encoding_and_line_ends(drafted, mark, encoding, newline):
    def saved(text):
        return (mark + text.replace("\n", newline)).encode(encoding)

    path, draft = drafted.root / CATALOGUE, entry(drafted).read_text(encoding="utf-8")
    path.write_bytes(saved("é " + KNOWN.rstrip()))
    entry(drafted).write_bytes(saved(draft))
    kfm(drafted, "defer", VITE, "--until", "2998-01-01")
    kfm(drafted, "defer", VITE, "--until", "2999-01-01")
    assert entry(drafted).read_bytes() == saved(draft + "\ndeferred_until: 2999-01-01\n")
    kfm(drafted, "accept", VITE)
    assert path.read_bytes().startswith(saved(f"é {KNOWN}\n### KFM-042 — Vite pitfalls\n"))
    assert path.read_bytes().endswith(saved(draft[draft.index("```yaml") :].replace("001", "042"))[len(saved("")) :])


def test_an_entry_that_the_catalogue_cannot_encode_changes_nothing(inline):
    publish(inline, "甲 pitfalls")
    kfm(inline, "draft")
    finish(inline)
    (inline.root / CATALOGUE).write_bytes(b"caf\xe9\n")
    assert "save it as UTF-8" in kfm(inline, "accept", "pitfalls", expect=2).err
    assert ((inline.root / CATALOGUE).read_bytes(), statuses(inline)) == (b"caf\xe9\n", {"kfm-pitfalls": "drafted"})


@pytest.mark.parametrize(
    ("options", "days", "status"), [([], 30, "deferred"), (["--days", 2], 2, "deferred"), (["--days", 0], 0, "drafted")]
)
def test_defer(drafted, options, days, status):
    before = times.now().date()
    kfm(drafted, "defer", VITE, *options)
    [row] = kfm(drafted, "list", "--json").json
    assert row["deferred_until"] in {str(day + timedelta(days)) for day in (before, times.now().date())}
    assert row["status"] == status
    assert drafted.events("kfm-decided")[-1]["until"] == row["deferred_until"]


@pytest.mark.parametrize("options", ["--until soon", "--until 2001-01-01", "--days -1", "--days 1 --until 2999-01-01"])
def test_defer_refuses_a_bad_date(drafted, options):
    assert options.split()[0] in kfm(drafted, "defer", VITE, *options.split(), expect=2).err


def test_upstream_drafts_need_no_log(inline):
    upstream_draft(inline, "kfm-a", "[a pitfalls")
    upstream_draft(inline, "kfm-b", "B pitfalls")
    assert [row["symptom"] for row in kfm(inline, "list", "--json").json] == ["[a pitfalls", "B pitfalls"]
    kfm(inline, "reject", "a")
    kfm(inline, "accept", "b")
    upstream_draft(inline, "kfm-b", "B, pitfalls")
    assert statuses(inline) == {"kfm-a": "rejected", "kfm-b": "drafted"}
    kfm(inline, "accept", "b")
    assert [added["symptom"] for added in catalogued(inline)] == ["B pitfalls", "B, pitfalls"]


def test_an_upstream_draft_of_a_candidate_is_its_draft(inline):
    publish(inline, "Vite *pitfalls*")
    theirs = upstream_draft(inline, VITE, "Vite *pitfalls*", "https://blog.example/p0").read_bytes()
    kfm(inline, "draft")
    assert (statuses(inline), entry(inline).read_bytes()) == ({VITE: "drafted"}, theirs)


def test_a_candidate_whose_draft_upstream_wrote_over_is_not_lost(drafted):
    upstream_draft(drafted, VITE, "Vite, pitfalls")
    kfm(drafted, "reject", VITE)
    assert statuses(drafted) == {VITE: "rejected", f"{VITE}-2": "missing"}


@pytest.mark.parametrize(("content", "problem"), [(b"notes", "no ```yaml block"), (b"\x81\xff", "save it as UTF-8")])
def test_a_broken_draft_is_named_and_kept(drafted, content, problem):
    entry(drafted).write_bytes(content)
    kfm(drafted, "draft", VITE)
    assert problem in kfm(drafted, "accept", VITE, expect=2).err
    assert (statuses(drafted), entry(drafted).read_bytes()) == ({VITE: "drafted"}, content)


@pytest.mark.parametrize("command", ["accept", "reject", "defer", "draft"])
def test_a_name_is_never_a_path_out_of_the_incubator(drafted, command):
    outside = upstream_draft(drafted, "../../kfm-outside", "Outside")
    for name in ("", ".", "..", "../..", "../../kfm-outside", f"{VITE}/../../../kfm-outside", outside.parent.resolve()):
        assert "there is no draft" in kfm(drafted, command, name, expect=2).err
    assert (outside.exists(), statuses(drafted)) == (True, {VITE: "drafted"})


def test_a_name_in_the_log_is_never_a_path(inline):
    publish(inline, "Vite pitfalls")
    event_id = inline.events("kfm-candidate")[0]["event_id"]
    with inline.files.store() as store:
        store.append(KfmDecided(decision="drafted", event_id=event_id, draft="../../outside"))
    assert [row["name"] for row in kfm(inline, "draft", event_id, "--json").json] == [VITE]


@pytest.mark.parametrize("command", ["accept", "reject"])
def test_only_a_link_is_removed(drafted, command):
    outside = upstream_draft(drafted, "../../outside", "Outside")
    (drafted.root / INCUBATOR / "kfm-link").symlink_to(outside.parent)
    (entry(drafted).parent / "notes").symlink_to(outside.parent)
    kfm(drafted, command, "link")
    kfm(drafted, command, VITE)
    assert (outside.exists(), list((drafted.root / INCUBATOR).iterdir())) == (True, [])


def test_nothing_is_drafted_into_a_link_or_a_folder_in_use(inline):
    publish(inline, "Vite pitfalls")
    inline.write(f"{INCUBATOR}/{VITE}-2/SKILL.md", "theirs")
    (inline.root / "outside").mkdir()
    entry(inline).parent.symlink_to(inline.root / "outside")
    assert [row["name"] for row in kfm(inline, "draft", "--json").json] == [f"{VITE}-3"]


def test_no_control_character_reaches_the_terminal(inline):
    upstream_draft(inline, "kfm-\x1b[2J", "\x1b[2J \u202e")
    shown = [kfm(inline, *arguments) for arguments in (["list"], ["list", "--json"], ["accept", "\x1b[2J"])]
    assert not set("\x1b\u202e") & set("".join(one.out + one.err for one in shown))


def test_follow_drafts_candidates_as_they_arrive(inline):
    following = inline.start("kfm", "draft", "--follow")
    publish(inline, "Vite pitfalls")
    until(entry(inline).exists)
    publish(inline, "Vite pitfalls", "Figma pitfalls")
    until(entry(inline, "kfm-figma-pitfalls").exists)
    assert VITE in following.stdout.readline()


@pytest.mark.parametrize("arguments", [["list"], ["draft"], ["reject", "x"]])
def test_before_the_first_run_it_says_what_to_do(inline, arguments):
    assert "run `watchline run` first" in kfm(inline, *arguments, expect=2).err
    assert not inline.files.output.exists()


def test_a_password_in_a_publishers_link_stays_out_of_the_catalogue(inline):
    publish(inline, posts=[post("a", "Vite pitfalls", link="https://me:hunter2@blog.example/a")])
    kfm(inline, "draft")
    finish(inline)
    kfm(inline, "accept", VITE)
    assert "https://blog.example/a" in (inline.root / CATALOGUE).read_text()


def test_a_route_hears_of_a_decision_at_once(project):
    publish(project, "Vite pitfalls")
    project.settings('[[route]]\nname = "team"\nevents = ["kfm-decided"]\ncommand = ["tee", "told.json"]')
    kfm(project, "reject", VITE)
    assert '"decision":"rejected"' in (project.root / "told.json").read_text()

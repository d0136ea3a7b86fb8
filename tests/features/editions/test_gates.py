import pytest

from support.newsroom import THEME, answer
from watchline.features.editions import gates
from watchline.features.editions.rendered import blocks, has_embeds, links

pytestmark = pytest.mark.slow


def verdicts(found):
    return {name: one["verdict"] for name, one in found["verdicts"].items()}


def test_a_high_risk_rejects_the_draft_which_is_saved_and_leads_the_summary(room, judge):
    judge.roles["RiskGate"] |= {"claims": "high", "factual": "medium", "findings": ["It promises too much."]}
    found = verdicts(room.run(expect=3))
    assert (found["risk"], found["critic"], found["readability"], found["post-voice"]) == ("REJECTED", *["NOT RUN"] * 3)
    assert room.project.call("edition", "status").out.startswith("REJECTED by Content Risk Review. factual=medium")
    assert "CONTENT_RISK: factual=medium reputational=low claims=high attribution=low reader-respect=low" in room.text(
        ".reviews.md"
    )
    assert "Content Risk Review is REJECTED" in room.project.call("edition", "publish", expect=3).err
    room.project.call("edition", "publish", "--override", "Our lawyer read it.")
    assert room.project.events("edition-published")[0]["override"] == "Our lawyer read it."
    assert "> Our lawyer read it." in room.text(".reviews.md", kind="published")


def test_a_medium_risk_and_the_advisory_gates_stop_nothing(room, judge):
    judge.roles["RiskGate"] |= {"claims": "medium"}
    judge.roles["EditorGate"] |= {"would_open": "no"}
    judge.roles["SkepticGate"] = {"findings": ["One case is no trend."], "verdict": "WEAKNESSES_FOUND"}
    found = verdicts(room.run())
    assert (found["risk"], found["editor"], found["skeptic"]) == (
        "PASS",
        "NEEDS_EDITORIAL_REVISION",
        "WEAKNESSES_FOUND",
    )
    room.project.call("edition", "publish")


@pytest.mark.parametrize(("ruling", "verdict", "code"), [("reject", "REJECTED", 3), ("override", gates.OVERRIDDEN, 0)])
def test_the_critic_stops_at_three_rounds_and_each_revision_goes_through_every_gate(room, judge, ruling, verdict, code):
    judge.roles["CriticGate"] = {"findings": ["It is dull."], "verdict": "WEAKNESSES_FOUND"}
    judge.roles["Revision"] = {"replacements": [{"old": "They point", "new": "They point just"}]}
    found = room.run(answer("critic-findings", ruling, **{"reason": "I like it."} if code == 0 else {}), expect=code)
    assert (judge.count("CriticGate"), judge.count("RiskGate"), judge.count("Revision")) == (3, 3, 2)
    assert (verdicts(found)["critic"], found["verdicts"]["critic"]["round"]) == (verdict, 3)
    assert (verdicts(found)["skeptic"] == "NOT RUN") == (ruling == "reject")
    assert "They point just just one way" in room.text()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("180 ms", "200 ms"),
        ("one way.", "[one way](https://other.example/)."),
        ("one way.", "![](https://other.example/pixel)"),
        ("### Also worth noting", "### More"),
        ("proof is the cost", "all is well"),
        ("Slipway", "that tool"),
    ],
)
def test_a_revision_that_does_harm_is_not_made(room, judge, old, new):
    judge.roles["CriticGate"] = {"findings": ["It is dull."], "verdict": "WEAKNESSES_FOUND"}
    judge.roles["Revision"] = {"replacements": [{"old": old, "new": new}]}
    found = room.run(answer("take", "adjust", "ships", text="We use Slipway."), expect=3)
    assert found["pending"][0]["question"] == "critic-findings"
    assert room.text(".working.md").count(old) == 1
    assert new not in room.text(".working.md")


def test_editing_the_body_voids_its_verdicts_until_it_has_been_through_again(room, judge):
    room.run()
    room.edit(".md", "They point one way.", "They point down.")
    [found] = room.project.call("edition", "status", "--json").json
    assert found["verdicts"]["critic"]["verdict"] == "NOT RUN"
    assert "its PASS is void" in found["verdicts"]["critic"]["note"]
    assert "FAIL [m]" in room.project.call("edition", "lint", room.file(".md"), "--check", "m", expect=1).err
    assert "changed since it went through its gates" in room.project.call("edition", "publish", expect=3).err
    assert verdicts(room.run())["critic"] == "PASS"
    assert (judge.count("CriticGate"), judge.count("Wording")) == (2, 3)
    assert "They point down." in room.text()
    room.project.call("edition", "lint", room.file(".md"), "--check", "m")


def test_an_edited_post_is_kept_and_gated_again(room, judge):
    room.run()
    room.edit(".linkedin.md", "cheap now.", "cheap now: https://other.example/")
    room.edit(".md", "They point one way.", "They point down.")
    assert "the post has a link" in str(room.run(expect=3)["pending"])
    room.edit(".linkedin.md", ": https://other.example/", ", at last.")
    room.run()
    assert "cheap now, at last." in room.text(".linkedin.md")


def test_the_voice_rules_run_with_no_judge_and_the_editor_mends_the_file(room):
    found = room.run(answer("take", "adjust", "ships", text="A game-changer — truly."), expect=3)
    assert [line.split(" in ")[0].strip() for line in found["pending"][0]["lines"][1:]] == [
        '"—"',
        '"game-changer"',
    ]
    room.edit(".working.md", "A game-changer — truly.", "A help.")
    assert verdicts(room.run())["voice"] == "NOT RUN"
    assert not room.file(".working.md").exists()


def test_the_lint_blocks_the_save(room):
    found = room.run(
        answer("take", "adjust", "ships", text="Reuters agrees."),
        answer("take", "agree"),
        options=["--stop-after", "15.55"],
    )
    room.edit(".working.md", "---\n", "")
    found = room.run(answer("lint", "edited"), expect=3)
    assert [line.split()[1] for line in found["pending"][0]["lines"][1:]] == ["[b]", "[e]"]
    assert not room.file(".md").exists()


def test_gates_that_did_not_run_do_once_there_is_a_judge_and_a_network(room, new_site):
    room.project.run()
    room.site.visits.clear()
    assert verdicts(room.run(options=["--offline"]))["links"] == "NOT RUN"
    assert room.site.visits == []
    assert "URL Verification is NOT RUN" in room.project.call("edition", "publish", expect=3).err
    room.hire_judge(new_site())
    assert set(verdicts(room.run()).values()) == {"PASS", "NEUTRAL"}


def test_a_judge_that_fails_loses_none_of_its_earlier_answers(room, judge):
    sound, judge.roles["ThemeProposal"] = judge.roles["ThemeProposal"], {"headline": 1}
    room.run(expect=1)
    assert "wrong shape" in room.finished.err
    judge.roles["ThemeProposal"] = sound
    room.run()
    assert (judge.count("Scoring"), judge.count("Proposal")) == (4, 3)


def test_a_draft_that_rounds_a_figure_or_loses_a_name_gives_way_to_the_editors_words(room, judge):
    sound = judge.roles["Wording"]
    judge.roles["Wording"] = lambda data: sound(data) | {"why": "About 27,000 tasks say so."}
    found = room.run(answer("take", "adjust", "ships", text="I run Slipway 2.1 daily."))
    assert "27,000" not in room.text()
    assert "The editor says: “I run Slipway 2.1 daily.”" in room.text()
    assert '27,000 is not in the story; the editor\'s "Slipway 2.1" is missing' in " ".join(found["notes"])


def test_hard_prose_needs_revision(room):
    jargon = " ".join(["Organisational interoperability considerations necessitate institutional standardisation"] * 12)
    assert verdicts(room.run(answer("take", "adjust", text=jargon)))["readability"] == "NEEDS_REVISION"


@pytest.mark.parametrize(("ruling", "verdict"), [("evolution", gates.OVERRIDDEN), ("rewrite", "SUPPORTED")])
def test_a_contradiction_with_one_of_the_last_eight_editions_blocks_the_save(room, judge, ruling, verdict):
    for day in range(1, 11):
        room.project.write(
            f"src/newsletters/published/leader/2026-04-{day:02}/2026-04-{day:02}.md", f"---\nedition: {day}\n---\nUp."
        )
    clash = {"findings": ["Issue 10 said up."], "verdict": "CONTRADICTS"}
    judge.roles["ConsistencyGate"] = lambda data: (
        clash if "one way" in data["text"] else clash | {"verdict": "SUPPORTED"}
    )
    judge.roles["Revision"] = {"replacements": [{"old": "one way", "new": "up"}]}
    found = room.run(expect=3)
    assert (found["number"], found["pending"][0]["question"], len(judge.asked[-1][1])) == (11, "contradiction", 9)
    words = {"reason": "New evidence."} if ruling == "evolution" else {}
    assert verdicts(room.run(answer("contradiction", ruling, **words)))["consistency"] == verdict


def test_a_theme_that_breaks_the_rules_cannot_be_accepted_and_a_rejection_goes_back_to_the_takes(room, judge):
    judge.roles["ThemeProposal"] = lambda data: (
        THEME if data["why-earlier-themes-were-rejected"] else THEME | {"headline": "Short"}
    )
    [asked] = room.run(expect=3)["pending"]
    assert [one["name"] for one in asked["choices"]] == ["refine", "reject"]
    room.project.call("edition", "decide", "theme", "reject", "Too thin.")
    assert len(room.run(usual=False, expect=3)["pending"]) == 3
    room.run(answer("take", "drop", "lower price", reason="Old news."))
    assert room.text().count("### Item") == 2
    assert "- **Drop reason**: Old news." in room.text(".capture.md")


def test_the_map_critic_mends_the_analysis_and_never_stops_the_edition(room, judge):
    room.map.write_text(room.map.read_text() + "evolve Compute 0.95\n")
    assert verdicts(room.run(options=["--stop-after", "9"]))["map-critic"] == "REJECTED"
    judge.roles["Revision"] = {"replacements": [{"old": "price and uptime.", "new": "price. So is Compute."}]}
    judge.asked.clear()
    room.map.with_suffix(".md").write_text(room.map.with_suffix(".md").read_text() + "\nMore.\n")
    found = room.run(options=["--again"])["verdicts"]["map-critic"]
    assert (found["verdict"], found["round"]) == ("PASS", 2)
    room.project.call("edition", "map", "check", room.map)


def test_a_cover_that_cannot_be_drawn_leaves_a_text_edition(room, monkeypatch):
    monkeypatch.setattr("watchline.features.editions.steps.cover.draw", lambda *_: "<svg")
    assert "the edition is text only" in " ".join(room.run()["notes"])
    assert not room.file(".cover.png").exists()


class TestHeldCitations:
    def held(self, room, *answers, **options):
        return {
            one["lines"][0].split("(")[1].split(")")[0]: [choice["name"] for choice in one["choices"]]
            for one in room.run(*answers, expect=3, **options)["pending"]
        }

    def test_each_kind_is_held_with_its_own_ways_out(self, room):
        room.site.answer("/news/sandbox", 404)
        room.site.answer("/news/prices", 403)
        room.article("tests", "It ran about 27,000 tasks.")
        held = self.held(room)
        assert {state: "accept" in choices for state, choices in held.items()} == {
            "dead": False,
            "blocked": True,
            "a figure is missing": True,
        }
        moved = room.article("moved", "It starts in 180 ms.")
        room.run(
            answer("link", "replace", "dead", url=moved),
            answer("link", "accept", "blocked", reason="I subscribe."),
            answer("link", "drop"),
        )
        assert f"]({moved})" in room.text()
        assert "/news/tests" not in room.text()
        assert "| blocked | FETCH_FAILED | HTTP 403 Forbidden; accepted by the editor: I subscribe. |" in room.text(
            ".reviews.md"
        )

    def test_one_left_for_later_is_listed_and_keeps_the_edition_from_being_published(self, room):
        sound = room.site.pages["/news/prices"]
        room.site.answer("/news/prices", 503)
        assert room.run(answer("link", "later"), expect=3)["state"] == "saved"
        assert "| transient | UNRESOLVED (awaiting user URL) |" in room.text(".reviews.md")
        room.project.call("edition", "publish", expect=3)
        room.site.handle("/news/prices", sound)
        assert verdicts(room.run())["links"] == "PASS"

    def test_a_refuted_claim_cannot_be_accepted(self, room, judge):
        judge.roles["Reading"] = lambda data: {"quote": data["article"], "verdict": "REFUTED"}
        assert "accept" not in self.held(room)["REFUTED"]
        assert verdicts(room.finished.json)["links"] == "HELD"

    def test_nor_is_it_cleared_by_a_run_with_no_judge(self, room, judge):
        judge.roles["Reading"] = lambda data: {"quote": data["article"], "verdict": "REFUTED"}
        room.run(answer("link", "later"), expect=3)
        assert "mend the draft" in room.project.call("edition", "status").out
        assert list(self.held(room, options=["--no-judge"])) == ["REFUTED"]


def test_fetched_and_typed_text_stays_text(room):
    room.publish(
        "labs",
        "x",
        title="<b>Big</b> [news](http://other.example/) \x9b31m *now* &amp;lt;",
        description="### Item 9: see http://other.example/x ![](y)",
    )
    room.article("x", "9 and 31m")
    room.run(
        answer("take", "adjust", "Big", text="# Mine\n---\n<script>x</script>"),
        answer("items", "four", reason="r"),
        answer("link", "accept", reason="r"),
    )
    for ending in (".md", ".linkedin.md"):
        body = room.text(ending).split("---\n", 2)[2]
        assert not has_embeds(body)
        assert not any("other.example" in link for link in links(body))
    assert [block.tag for block in blocks(room.text().split("---\n", 2)[2]) if block.tag != "p"] == ["h1", *["h3"] * 5]


def test_a_figure_that_only_the_post_has_fails_its_gate(room):
    room.run()
    room.edit(".linkedin.md", "Issue 01", "It costs 95% less.\n\nIssue 01")
    assert "95% is not in the edition" in str(room.run(expect=3)["pending"])


def test_the_editors_links_and_code_work_in_a_take(room):
    url = room.article("mine", "Words.")
    room.run(answer("take", "adjust", "ships", text=f"Run `npm <ci>`, and see![our post]({url}) *now*."))
    assert f"Run `npm <ci>`, and see\\![our post]({url}) \\*now\\*." in room.text()

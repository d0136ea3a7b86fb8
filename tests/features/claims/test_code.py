"""In a page or a template, the logic is code and the prose is not."""

import json

import pytest

from support.repository import Repository, claim
from watchline.features.claims.code import Code, code_in

PROSE = """<h2 id="export">Export</h2>
<P class='note' title="a > b">It's done: rows &amp; columns, if 1 < 2 & so on.<br/>
See <a href="https://example.org/?a=1">the guide</a> (or ask "us").</P>
<pre><code>def export(): return 1</code></pre>
"""
PAGES = {
    "a.html": "<!DOCTYPE html>\n<html><body>\nHERE</body></html>\n",
    "a.htm": "<script>go();</script>\nHERE",
    "a.html.j2": "{% if a %}\nHERE{% endif %}\n",
    "a.hbs": "{{ a }}\nHERE",
    "a.twig": "{{ a }}\nHERE",
    "a.liquid": "{{ a }}\nHERE",
    "a.jsp": "<%= a %>\nHERE",
    "a.php": "<?php go(); ?>\nHERE",
    "a.vue": "<template>\n<div>\nHERE</div>\n</template>\n",
    "a.pug": "p\nHERE",
    "a.lhs": "Sums.\n\n> a = 1\n\nHERE",
    "a.rb": "go\n__END__\nHERE",
    "a.eml": "Subject: a\n\nHERE",
}


def words(name, added):
    return (code_in(name, PAGES[name].replace("HERE", added)) or Code()).words


@pytest.mark.parametrize("name", PAGES)
def test_prose_and_its_tags_are_not_code(name):
    assert words(name, PROSE) == words(name, "")


@pytest.mark.parametrize(
    ("name", "logic"),
    [
        ("a.html", "<script>if (a < b) go();</script>"),
        ("a.html", '<script src="a.js"></script>'),
        ("a.html", "<style>p { color: red }</style>"),
        ("a.html", '<p onclick="go()">Go</p>'),
        ("a.html", '<form action="/a"><input name="b"></form>'),
        ("a.html", "<date-picker></date-picker>"),
        ("a.html", "{% for a in b %}<p>{{ a }}</p>{% endfor %}"),
        ("a.html", '<a href="{{ a }}">Go</a>'),
        ("a.php", "<?php stop(); ?>"),
        ("a.vue", '<p v-if="a">Go</p>'),
        ("a.vue", '<p @click="go">Go</p>'),
        ("a.vue", "<DatePicker />"),
        ("a.lhs", "> b = 2\n"),
    ],
)
def test_logic_in_a_page_is_code(name, logic):
    assert words(name, logic) != words(name, "")


def test_a_claim_that_prose_alone_supports_waits_for_a_review(project, tmp_path):
    repo = Repository(tmp_path / "repo")
    commits = [repo.commit({"a.html": PROSE}), repo.commit({"a.html": PROSE + "<script>go();</script>"})]
    claims = [claim(kind, commit_sha=commit) for commit in commits for kind in ("CODE_ADDED", "CODE_MODIFIED")]
    file = project.write("claims.json", json.dumps(claims))
    found = project.call("claims", "submit", file, "--repo", repo.path, "--json").json
    assert [one["final_status"] for one in found] == ["NEEDS_REVIEW", "NEEDS_REVIEW", "PASS", "PASS"]

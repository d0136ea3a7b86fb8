"""A route's own template: its markup works, fetched text stays text, and it can neither escape nor run away."""

import lxml.html
import pytest

from support.messages import HOSTILE, PROGRAM, SLACK
from support.routes import bodies, publish, route, start
from support.site import post
from watchline.app.config.settings import load_settings
from watchline.events.errors import FileError

DOUBLING = "{% set a = title %}" + "{% set a = a JOIN a %}" * 60 + "{{ a|length }}"


@pytest.mark.slow
def test_a_template_words_items_other_events_and_the_test_message(project, site):
    template = "*{{ type }}* {{ title|upper }} in {{ source }} via {{ route }}"
    start(project, site, route(slack=site.answer("/hook"), template=template, events=["item-seen", "source-broke"]))
    site.answer("/b", 500)
    publish(project, site, post("1"))
    project.call("routes", "test", "hook")
    assert sorted(body["text"] for body in bodies(site)) == [
        "*item-seen* POST 1 in A via hook",
        "*route-tested* A TEST ITEM in Watchline via hook",
        "*source-broke* B CANNOT BE READ in B via hook",
    ]


def test_the_variables(outbox):
    outbox.item("Price", "It is 2")
    edit = outbox.item("Price", "It is 3", change="edited", labels=("a", "b"), author="Ann")
    outbox.alert(edit, "is:edited", [outbox.item("Cost", source_id="beta", link="https://b.example/")])
    template = """
        {{ change }}|{{ diff }}|{{ summary }}|{{ class }}|{{ labels }}|{{ author }}|{{ reason }}
        {% for one in also_in if "a" in labels %}
        {{ loop.index + 1 }}. {{ one.source ~ ": " ~ one.title }} {{ one["link"] }}
        {% endfor %}
        {{ also_in|map(attribute="source")|join("/")|replace("B", "Z") }} {{ published|default("undated", true) }}
    """
    assert [line.strip() for line in outbox.json(edit, PROGRAM, template=template)["text"].splitlines()] == [
        "edited|It is [-2-] {+3+}|It is 3|advisory|a, b|Ann|It matches is:edited",
        "2. Beta: Cost https://b.example/",
        "Zeta undated",
    ]


def test_in_slack_only_the_templates_markup_works(outbox):
    cause = outbox.item(f"{HOSTILE} snake_case _x_", link="https://a.example/~a/_b_?c&d")
    message = outbox.json(cause, SLACK, template="<!here> *<{{ link }}|{{ title }}>*\n{{ text }}")
    first, rest = message["text"].split("\n", 1)
    assert (message["mrkdwn"], "blocks" in message) == (True, False)
    assert first.startswith("<!here> *<https://a.example/~a/_b_?c&amp;d|&lt;!channel&gt; @\u200bhere ∗bold∗ ")
    assert first.endswith("&amp; more snake_case ˍxˍ>*")
    assert ("https://a.example/~a/_b_?c&amp;d" in rest, "<" in rest, "*" in rest) == (True, False, False)


def test_in_mail_a_template_is_html_if_it_has_a_tag(outbox):
    cause = outbox.item(HOSTILE, "javascript:alert(1)", link="https://a.example/1")
    template = '<p style="color:red"><a href="{{ link }}">{{ title }}</a></p><a href="{{ summary }}">More</a>'
    _, text, html = outbox.mail(cause, template=template)
    page = lxml.html.fromstring(html)
    assert [(one.text, one.get("href")) for one in page.iter("a")] == [(HOSTILE, "https://a.example/1"), ("More", None)]
    assert (page.find(".//p").get("style"), page.find(".//img")) == ("color:red", None)
    assert text.splitlines() == [f"{HOSTILE} https://a.example/1", "More"]
    styled = outbox.item("x style=position:fixed", link="https://a.example/1?a=1")
    link = lxml.html.fromstring(outbox.mail(styled, template="<a href={{ link }} dir={{ title }}>A</a>")[2]).find(
        ".//a"
    )
    assert (link.get("href"), link.get("style")) == ("https://a.example/1?a=1", None)
    _, text, html = outbox.mail(cause, template="a < b\n{{ link }}")
    assert (text.splitlines(), "a &lt; b</div>" in html) == (["a < b", "https://a.example/1"], True)


def test_in_a_digest_it_words_each_story_and_the_ending_stays(outbox):
    digest = outbox.digest([outbox.item("One")], [outbox.item("Two")], missed=["Blog"])
    text = outbox.json(digest, SLACK, template="> {{ title }}")["text"]
    assert "\n\n> One\n\n> Two\n\n1 of 4 sources was not covered" in text


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("Hi\n{{ titel }}", 'line 2 of the template: there is no variable "titel"; did you mean "title"?'),
        ("{{ title|uper }}", 'there is no filter "uper"; did you mean "upper"?'),
        ("{% for one in also_in %}{{ one.sorce }}{% endfor %}", 'no field "sorce"; did you mean "source"?'),
        ("{% if title %}", "Unexpected end of template"),
        ("{{ title.__class__ }}", 'no field "__class__"'),
        ("{{ self }}", 'no variable "self"'),
        ("{{ range(9) }}", "a call is not allowed"),
        ("{{ title * 9 }}", "* is not allowed"),
        ("{{ 9 ** 9 ** 9 }}", "** is not allowed"),
        ("{{ '%999999999s' % title }}", "% is not allowed"),
        ("{{ title|center(999999999) }}", 'no filter "center"'),
        ("{% include 'watchline.toml' %}", '"include" is not allowed'),
        ("{% macro a() %}{% endmacro %}", '"macro" is not allowed'),
        ("{% set a = [title, title] %}", "only constants"),
        pytest.param("{{" + "(" * 3000 + "}}", "nested too deeply", id="brackets"),
        pytest.param("{% for a in title %}" * 30 + "{% endfor %}" * 30, "nested too deeply", id="loops"),
        pytest.param("a" * 10_001, "longer than 10,000", id="long"),
    ],
)
def test_a_mistake_is_refused_when_the_settings_load(inline, template, said):
    inline.files.settings.write_text(route(command="true", template=template))
    with pytest.raises(FileError) as refused:
        load_settings(inline.files)
    assert "watchline.toml:5: route.template: " in str(refused.value)
    assert said in str(refused.value)


@pytest.mark.slow
def test_one_that_fails_or_runs_away_gives_the_usual_message(outbox):
    cause = outbox.item("A title", "a" * 1000)
    usual = outbox.json(cause, PROGRAM)["text"]
    for template, why in {
        "{{ labels[3] }}": "list object has no element 3",
        "{{ title['__class__'] }}": "no attribute '__class__'",
        "{{ title|map(attribute='upper')|join }}": "no attribute 'upper'",
        "{% if false %}x{% endif %}": "it gave no text",
        "{{ labels + labels }}": "+ adds only",
        DOUBLING.replace("JOIN", "~"): "too much text",
        DOUBLING.replace("JOIN", "+"): "too much text",
        "{{ summary|replace('a', summary)|replace('a', summary) }}": "too much text",
        "{{ summary|join(summary)|join(summary) }}": "too much text",
        "{% for a in summary %}{{ summary }}{% endfor %}": "too much text",
        "{% for a in summary %}" * 5 + "{% endfor %}" * 5: "too ",
    }.items():
        text, note = outbox.json(cause, PROGRAM, template=template)["text"].rsplit("\n", 1)
        assert (text, note.startswith("The route's template failed ("), why in note) == (usual, True, True), note

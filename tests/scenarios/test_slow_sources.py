"""A source or a rule that is slow stops nothing else."""

import re
import threading
from itertools import count

import pytest

from support.project import source
from support.site import post
from support.waiting import until
from watchline.producers.types import page
from watchline.system.deadlines import within

ITEM = '<div class=i><h2><a href="/{0}">Title {0}</a></h2><p>One {0}<p>Two</p>'


def watch(project, site, body, items="div.i", limits=""):
    url = site.serve("/page", f"<html><body>{body}</body></html>".encode(), content_type="text/html")
    project.settings(f'[limits]\n{limits}\n[[watch]]\nid = "page"\ntype = "page"\nurl = "{url}"\nitems = "{items}"\n')


def texts(project):
    return {item["title"]: item["summary"] for item in project.events("item-seen", source_id="page")}


@pytest.mark.parametrize(
    ("around", "item", "end", "items"),
    [
        ("{}", ITEM, "</div>", "div.i"),
        ("<main>{}</main><footer>Today</footer>", ITEM, "</div>", "div.i"),
        ("<main>{}</main><footer><div class=i>Today</div></footer>", ITEM, "</div>", "main > div.i"),
        ("<div><div>{}</div>Older</div><!-- </div></div> --><script>'</div></div>'</script>", ITEM, "</div>", ".i"),
        ("<section>{}</section>Today", "<ARTICLE title='a>b'><h2>Title {0}</h2><p>One<br>", "</article>", "article"),
        ("<ul>{}</ul>Today", "<li><h2>Title {0}</h2><div>One</li>", "", "li"),
    ],
)
def test_closing_the_items_of_a_page_changes_none(inline, site, around, item, end, items):
    watch(inline, site, around.format("".join(map(item.format, range(4)))), items)
    inline.run()
    assert [text.count("Title") + text.count("Today") for text in texts(inline).values()] == [1] * 4
    closed = (item + end) if end else item.replace("</li>", "</div></li>")
    watch(inline, site, around.format("".join(map(closed.format, range(4)))), items)
    assert (inline.surfaced(), len(inline.seen()), inline.events("items-damped")) == ([], 4, [])


@pytest.mark.parametrize(
    ("body", "items"),
    [
        ("<div class=i><h2>A</h2><div class=i><h2>B</h2></div>C</div><div/><span><p>", "div.i"),
        ("<div>A stray one<div class=i><h2>A</h2><div class=i><h2>B</h2></div>C</div>", "div.i"),
        ("<ul><li><h2>A</h2><ul><li><h2>B</h2></ul>C</ul>", "li"),
    ],
)
def test_items_that_are_meant_to_nest_keep_their_text(inline, site, body, items):
    watch(inline, site, body, items)
    inline.run()
    assert texts(inline) == {"A": "A B C", "B": "B"}


@pytest.mark.parametrize(
    ("body", "items", "titles"),
    [
        ("<main>[A][B[C][D]</main>", "main > div.i", "ABCD"),
        ("<div id=list>[A[B</div>", "#list > .i", "AB"),
        ("<main>[A[B[C</main>", "main > div.i > h2", "ABC"),
        ("<main>[A][B[reply]]</main>", "main > div.i", "AB"),
        ("<div>A stray one<main>[A[reply]][B[reply]]</main>", "main > div.i", "AB"),
    ],
)
def test_a_selector_of_children_finds_the_items_within_an_unclosed_one_but_no_reply(inline, site, body, items, titles):
    watch(inline, site, re.sub(r"\[(\w+)", r"<div class=i><h2>\1</h2>", body).replace("]", "</div>"), items)
    inline.run()
    assert "".join(sorted(texts(inline))) == titles


def test_a_tag_that_libxml2_would_take_hours_over_is_refused(inline, site):
    watch(inline, site, "<div class=i " + " ".join(f"a{number}='>'" for number in range(20_000)) + ">A</div>")
    assert "a tag with over 1,000 attributes" in inline.run(expect=1).err + str(inline.notes)


@pytest.mark.slow
def test_items_that_were_recorded_unclosed_are_edited_only_when_they_change(inline, site, monkeypatch):
    body = "".join(map(ITEM.format, range(-110, 3)))
    watch(inline, site, body)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(page, "with_items_closed", lambda *_: None)
        inline.run()
    assert texts(inline)["Title 1"] == "Title 1 One 1 Two Title 2 One 2 Two"
    watch(inline, site, ITEM.format("new") + body)
    assert inline.surfaced() == [site.url("/new")]
    watch(inline, site, ITEM.format("new") + body.replace("One 2", "Withdrawn"))
    assert inline.surfaced() == [site.url("/2")]


@pytest.mark.slow
def test_more_unclosed_items_than_the_parser_can_nest_are_read(inline, site):
    watch(inline, site, "".join(map(ITEM.format, range(2100))))
    inline.run()
    assert texts(inline) == {f"Title {n}": f"Title {n} One {n} Two" for n in range(2100)}


def test_late_work_is_stopped_and_other_work_gives_its_result_or_its_error():
    before = set(threading.enumerate())
    with pytest.raises(TimeoutError, match="late"):
        within(0.01, lambda: any(number < 0 for number in count()), TimeoutError("late"))
    until(lambda: not set(threading.enumerate()) - before)
    assert within(60, lambda: 7, TimeoutError()) == 7
    with pytest.raises(ZeroDivisionError):
        within(60, lambda: 1 / 0, TimeoutError())


TOO_SLOW = "it takes over 1 s to parse; raise limits.parse-seconds"


def watch_a_slow_page_and_a_feed(project, site, items):
    watch(project, site, "".join(map(ITEM.format, range(2000))) + "</div>" * 2000, items, "parse-seconds = 1")
    project.watch(source("Healthy", site.feed("/feed", post("0"))))


@pytest.mark.slow
def test_an_endless_selector_fails_only_its_source_and_is_stopped(inline, site):
    watch_a_slow_page_and_a_feed(inline, site, "div div div div div:has(div div div b)")
    inline.run()
    until(lambda: not any(type(one).__module__ == within.__module__ for one in threading.enumerate()))
    assert any("page" in note and TOO_SLOW in note for note in inline.notes)
    assert inline.seen() == [("0", "baseline")]


@pytest.mark.slow
def test_a_page_that_is_slow_to_parse_fails_by_name_on_a_workers_thread(on_redis, site):
    watch_a_slow_page_and_a_feed(on_redis, site, "div.i")
    processes = on_redis.serve("--interval", "1h", roles=["worker"])
    until(lambda: f"page: {TOO_SLOW}" in processes["serve"].err())
    until(lambda: on_redis.seen(source_id="healthy"))
    on_redis.stop(*processes.values())


def test_a_rule_that_backtracks_for_ever_still_lets_the_item_be_told(inline, site):
    rule = "[[rule]]\ntitle = '^(\\w+\\s?)+released$'\nclass = 'urgent'\n"
    inline.write("rules.toml", f'classes = ["urgent", "routine"]\n[kinds]\nresearch = "routine"\n{rule}')
    inline.settings('rules = "rules.toml"')
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    title = "Understanding accessibility requirements for international organisations"
    site.feed("/a", post("1", title), post("0"))
    assert inline.surfaced() == ["1"]
    assert title in inline.report

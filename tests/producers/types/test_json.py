"""The `json` watch. What every type must do is in `test_contract.py`."""

import json
from base64 import b64encode

import pytest

from support.services.documents import JsonApi
from watchline.app.config.settings import load_configuration
from watchline.app.config.watches.tables import WatchError, watch_source
from watchline.app.engine.fleet.gatekeeper import Gatekeeper
from watchline.app.engine.fleet.grants import VARIABLE
from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.types.json_api import entries
from watchline.producers.types.json_api.fields import JsonFields
from watchline.system.secrets import NO_SECRETS

URL = "https://api.example/v1/posts"
POSTS = [{"id": 2, "title": "Two", "state": "open"}, {"id": 1, "title": "One", "state": "closed"}]


def read(document, limits=None, **keys):
    text = document if isinstance(document, str) else json.dumps(document)
    reader = entries.JsonReader(text, JsonFields(url=URL, **keys), URL, limits or Limits(), NO_SECRETS)
    return [reader.value("Watched")] if "text" in keys else reader.items().entries


def ids(document, items, **keys):
    return [entry.id for entry in read(document, items=items, **keys)]


def refusal(document, **keys):
    with pytest.raises(SourceError) as caught:
        read(document, **keys)
    return str(caught.value)


def test_a_list_is_found_however_its_path_is_typed():
    for items in ("$.data", "$.data[*]", "$.data.*", "data", " .data[] ", "@.data", "$['data']", "$..data"):
        assert ids({"data": POSTS}, items) == ["2", "1"], items
    for items in ("", "$", "$[*]", "[*]", ".", ".[]"):
        assert ids(POSTS, items) == ["2", "1"], items
    assert ids({"my-data": {"@graph": POSTS}}, "my-data.@graph[?@.state == 'open']") == ["2"]
    assert ids({"groups": [{"posts": POSTS[:1]}, {"posts": None}, {"posts": POSTS[1:]}]}, "groups[*].posts") == [
        "2",
        "1",
    ]
    assert ids([{"page": 1}, POSTS], "$[1]") == ["2", "1"]
    assert ids(POSTS, r"$[?search(@.title, '^T\\w')]") == ids(POSTS, "$[?match(@.title, 'T.o|one')]") == ["2"]


def test_items_may_be_an_objects_members_one_object_rows_or_plain_values():
    assert ids({"v": {"1.1": {"size": 1}, "1.0": [{"size": 2}]}}, "v") == ["1.1", "1.0"]
    assert ids({"0": POSTS[0], "5": POSTS[1]}, "$") == ["2", "1"]
    assert [(one.title, one.summary) for one in read({"tags": {"latest": "1.1"}}, items="tags")] == [("latest", "1.1")]
    assert ids(POSTS[0] | {"status": "failed"}, "$") == ids({"latest": POSTS[0]}, "latest") == ["2"]
    assert ids([[7, "a"], [8, "b"]], "$", item_id="[0]") == ["7", "8"]
    assert [(one.title, one.link) for one in read(["1.0", None, URL])] == [("1.0", ""), (URL, URL)]


def test_a_status_follows_the_default_summary_and_ignore_says_how_to_name_a_field():
    part = {"id": 1, "name": "API", "description": "<p>Requests</p>", "status": "major <outage"}
    (entry,) = read([part])
    assert entry.summary == "Requests (status: major <outage)"
    assert read([part], item_summary="description")[0].summary == "Requests"
    for rule in ("$.updated_at", ["$.data[*].updated_at"], "updated_at"):
        with pytest.raises(ValueError, match="write '/updated_at: "):
            JsonFields(url=URL, ignore=rule)


def test_an_items_parts_are_found_by_path_or_by_their_usual_keys():
    item = {
        "n": 2**70,
        "meta": {"head-line": "A &amp; B"},
        "to": "../p/1",
        "at": 1785920400,
        "x": "<p>Hi <b>you</b></p>",
    }
    paths = {
        "item_id": "$.n",
        "item_title": "meta.head-line",
        "item_link": "@.to",
        "item_date": "at",
        "item_summary": "x",
    }
    (entry,) = read([item], **paths)
    assert (entry.id, entry.title, entry.link) == (str(2**70), "A & B", "https://api.example/p/1")
    assert (entry.published, entry.summary, entry.summary_html) == ("2026-08-05T09:00:00Z", "Hi you", item["x"])

    usual = {"ID": 1.0, "title": {"rendered": "T"}, "url": "/api/1", "htmlUrl": "/1", "body": None, "text": "Vec<T>"}
    (entry,) = read([usual])
    assert (entry.id, entry.title, entry.link, entry.summary) == ("1", "T", "https://api.example/1", "Vec<T>")
    (entry,) = read([{"url": "javascript:alert(1)", "id": "a", "up": True, "more": {"b": [1, None], "a": 1.5}}])
    assert (entry.title, entry.link) == ("a", "")
    assert entry.summary == "id: a; more: {a: 1.5; b: [1, null]}; up: true; url: javascript:alert(1)"


def test_a_date_is_read_in_each_usual_form():
    forms = ["2026-08-05T11:00:00+02:00", "Wed, 05 Aug 2026 09:00:00 GMT", "202608050900", "1785920400", 1785920400.5]
    forms += [1785920400 * 1000**power for power in range(4)]
    found = read([{"id": number, "created_at": form} for number, form in enumerate(forms)])
    assert [entry.published for entry in found] == ["2026-08-05T09:00:00Z"] * len(forms)


def test_one_value_is_one_item_whatever_the_order_of_its_keys():
    assert [(one.id, one.title, one.summary) for one in read({"v": 3}, text="v")] == [("text", "Watched", "3")]
    assert read({"ok": False, "a": 1}, text="$") == read({"a": 1, "ok": False}, text="$")
    assert read({"posts": POSTS}, text="posts[*].state")[0].summary == "open, closed"


def test_a_list_that_is_there_and_empty_is_nothing():
    for items in (
        "data",
        "data[*]",
        "data[0]",
        "data[:5]",
        "data[*].posts[*]",
        "data[?@.state == 'open']",
        "$..data[*]",
    ):
        assert ids({"data": [], "errors": [], "total": 0}, items, item_id="ref") == [], items
    assert ids([], "") == ids({"data": {}}, "data") == ids({"data": {}}, "data.*") == []
    assert ids(POSTS, "$[?@.state == 'merged']") == ids(POSTS, "$[?@.pinned]") == []


def test_what_may_be_a_fault_fails_by_name():
    cases = [
        ({"results": [], "n": 0}, {"items": "data[*]"}, '"data[*]" matches nothing, as $ is an object with results, n'),
        ({"data": None}, {"items": "data[*]"}, "as $['data'] is null"),
        ({"data": None}, {"items": "data"}, "is null, which may mean an empty list or a fault"),
        ({"data": "later"}, {"items": "data"}, "is a string and not a list"),
        ({"data": POSTS}, {"items": "data[*].posts"}, "matches nothing"),
        ({"data": POSTS}, {"items": "$..posts"}, "matches nothing"),
        ({"n": 2, "posts": POSTS}, {}, 'needs items, or text; add one, such as items = "$.posts"'),
        ({"message": "Later"}, {"items": "$"}, "matches no list, as $ is an object with message"),
        ({"message": "Later"}, {"items": "$[*]"}, "matches no list"),
        ({"message": "Later"}, {"items": "$[?@.id]"}, "matches nothing"),
        ({}, {"items": "$[*]"}, "is an empty object"),
        ({"error": {"code": 7}}, {}, "the API answers with an error: code: 7"),
        ({"ok": False, "data": []}, {"items": "data"}, "answers with an error"),
        ({"errors": ["quota"], "v": None}, {"text": "v"}, "answers with an error: quota"),
        ({"w": 1}, {"text": "v"}, 'text = "v" matches nothing'),
        (POSTS, {"items": "$[?@.id > 0 && @.staet == 'open']"}, "filters by @['staet'], which no item has"),
        (POSTS, {"item_link": "url"}, 'item_link = "url" fits no item: the first is an object with id, title, state'),
        ([{"id": None}], {"item_id": "id"}, "fits no item"),
        (POSTS, {"item_date": "state"}, 'gives no date: the first is "open"'),
        (POSTS, {"limits": Limits(entries=1)}, "over 1 item; narrow items, or raise limits.entries"),
        ("<html><body>[]</body></html>", {}, "an HTML page, not JSON"),
        ('[{"id": 1}, {"id"', {}, "cut off"),
        ("[" * 200 + "]" * 200, {"items": "$..id"}, "nested too deeply"),
        ("[" + "0," * 1_000_001 + "0]", {}, "over 1,000,000 values"),
    ]
    for document, keys, words in cases:
        assert words in refusal(document, **keys), keys


def test_no_path_can_hang_or_multiply_the_document(monkeypatch):
    nested = "x" * 100_000
    for _ in range(60):
        nested = [nested]
    assert "matches too much" in refusal(nested, items="$..*")
    monkeypatch.setattr(entries, "SECONDS", 0.05)
    deep = "[" * 90 + "]" * 90
    assert "takes too long" in refusal(deep, items="$[?count(@..*..*..*..*..*..*..id) > 0]")
    assert "takes too long" in refusal([{"s": "a" * 60 + "!"}], items="$[?match(@.s, '(a|aa)+')]")


def test_a_bad_key_is_refused_with_its_fix_and_no_secret(tmp_path):
    cases = {
        "items: not a JSONPath": {"items": "$.data[?"},
        "a number is too large": {"items": "$[?@.a == 1e999]"},
        "items: not a regular expression": {"items": "$[?match(@.a, '(')]"},
        "too much memory": {"items": "$[?match(@.a, '(a{9999}){9999}')]"},
        "takes no pattern from the document": {"items": "$[?search(@.a, @.b)]"},
        "remove one of them": {"text": "v", "item_id": "id"},
        'as auth-header = "Authorization: Bearer ${NAME}", and put': {"auth_header": "Authorization: Bearer hunter2"},
        'as basic-auth = "user:${NAME}"': {"basic_auth": "me:hunter2"},
        "cannot set Host": {"auth-header": ["Host: ${A}"]},
        "logs in twice": {"auth_header": "Authorization: ${A}", "basic_auth": "me:${B}"},
        "in its url, auth_header or basic_auth": {"credential": "TOKEN"},
        "not a valid address": {"url": "https://me:12/hunter2@api.example/"},
        "ignore: ": {"ignore": "/(/"},
    }
    for words, keys in cases.items():
        with pytest.raises(WatchError) as caught:
            watch_source({"id": "a", "type": "json", "url": URL, **keys}, tmp_path, ["general"])
        assert words in str(caught.value)
        assert "hunter2" not in str(caught.value)


def test_new_paths_edit_nothing_and_an_object_in_place_of_the_array_is_no_item(bench):
    service = JsonApi(bench)

    def check(data, **keys):
        bench.site.serve(service.path, json.dumps({"data": data}).encode())
        bench.watch(service, item_id=None, ignore=r"/seen \d+/", **keys)
        bench.wait(60)
        return bench.check()

    assert check(POSTS).outcome == check(POSTS, item_summary="state").outcome == "clean"
    assert bench.project.events("item-seen")[-1]["summary"] == "open"
    assert "used to match an array" in check({"id": "busy", "state": 1}, item_summary="state").reason
    assert check(POSTS, items="data[*]", item_title="state").outcome == "clean"
    check([{"id": 9, "body": "seen 1"}, *POSTS])
    check([{"id": 9, "body": "seen 2"}, *POSTS])
    assert (bench.seen, bench.project.events("coverage-gap")) == ([("9", "new")], [])
    check([{"id": number, "title": f"Post {number}"} for number in range(20, 26)])
    assert len(bench.project.events("coverage-gap")) == 1


def test_next_gets_back_what_left_the_first_page(inline, site):
    posts, link = [{"id": number} for number in range(5)], "?page={}"

    def paged(request):
        page = int(request.visit.query.get("page", 0))
        older = link.format(page + 1) if len(posts) > 5 * page + 5 else None
        request.reply(200, json.dumps({"data": posts[::-1][5 * page : 5 * page + 5], "next": older}).encode())

    inline.call("watch", "add", "json", f"url={site.handle('/api', paged)}", "items=data", "next=next")
    inline.run()
    posts += [{"id": number} for number in range(5, 17)]
    assert sorted(map(int, inline.surfaced())) == list(range(5, 17))
    assert (len(site.visits), inline.events("coverage-gap")) == (8, [])
    posts, link = posts + [{"id": number} for number in range(17, 27)], "token{}"
    assert (len(inline.surfaced()), len(site.visits)) == (5, 9)
    assert "only an address can be followed" in inline.events("coverage-gap")[0]["reason"]


def test_secrets_are_sent_where_they_belong_and_an_echo_reaches_no_output(project, site, monkeypatch):
    secrets = {"KEY": "k3y&in<the>url-77", "TOKEN": 't0ken"in&amp;a-header', "PASSWORD": "90817263544536"}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)

    def echo(request):
        said = [*secrets.values(), int(secrets["PASSWORD"]), request.visit.headers["authorization"], request.path]
        items = [
            {"id": f"{len(site.visits)} {one}", "title": one, "url": f"/{len(site.visits)}/{one}", "body": f"<p>{one}"}
            for one in said
        ]
        items += [{"id": len(site.visits), "body": "x" * 110 + f" {secrets['TOKEN']}"}, {secrets["KEY"]: said}]
        request.reply(200, json.dumps(items if len(site.visits) < 3 else {"error": said}).encode())

    url = site.handle("/api", echo) + "?key=${KEY}"
    keys = f"url={url}", "auth-header=X-Token: ${TOKEN}", "basic_auth=me:${PASSWORD}", "user_agent=Mine/1"
    shown = [project.call("watch", "add", "json", *keys, "--id", "api"), project.call("secrets")]
    assert set(shown[1].out.split()) == {
        f"KEY={site.url('/api')}?key={{KEY}}",
        f"TOKEN=x-token@{site.url('')}",
        f"PASSWORD={site.url('')}",
    }
    monkeypatch.setenv(VARIABLE, shown[1].out)
    (source,) = load_configuration(project.files).sources
    forged = source.watch.model_copy(update={"fields": {"url": "https://other.example/"}})
    refused = Gatekeeper(lambda: None).source_refusal
    assert refused(source) == ""
    assert "PASSWORD, TOKEN" in refused(source.model_copy(update={"watch": forged}))
    shown += [project.run(), project.run("--json"), project.run(expect=1), project.call("status", expect=None)]
    login = b64encode(f"me:{secrets['PASSWORD']}".encode()).decode()
    sent = site.visits[0].headers
    assert (sent["x-token"], sent["authorization"], sent["user-agent"]) == (
        secrets["TOKEN"],
        f"Basic {login}",
        "Mine/1",
    )
    assert "${TOKEN}" in [item["title"] for item in shown[3].json["items"]]
    everything = project.everything_written().decode(errors="replace") + "".join(one.out + one.err for one in shown)
    assert [part for part in ("k3y", "t0ken", "908172", login[:12]) if part in everything] == []


def test_a_new_title_hides_no_change_of_the_value(bench):
    service = JsonApi(bench)
    for title, state in (("First", "open"), ("Second", "open"), ("Third", "closed")):
        bench.site.serve("/state", json.dumps({"state": state}).encode(), content_type="application/json")
        unused = dict.fromkeys(service.table())
        bench.watch(service, **unused | {"url": bench.site.url("/state"), "text": "state", "title": title})
        bench.wait(60)
        bench.check()
    assert bench.seen == [("text", "edited")]

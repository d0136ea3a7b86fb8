from support.dashboard import Dashboard, texts
from support.project import source
from support.site import post


def test_a_person_signs_in_and_marks_an_item(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    dashboard = Dashboard(inline)
    assert 'href="/sign-in"' in dashboard.text("/")
    assert 'href="/sign-in?next=%2Fsources"' in dashboard.text("/sources")
    ada = dashboard.sign_in("ada")
    dashboard.get("/", 401)
    [item] = inline.call("inbox", "--all", "--json").json["items"]
    ada.post("/mark", {"mark": "star", "id": item["id"], "csrf": "0"}, 403)
    ada.post("/mark", {"mark": "star", "id": item["id"]})
    assert [event["person"] for event in inline.events("items-marked")] == ["ada"]
    assert texts(ada.text("/account"), ".who b") == ["ada"]

from support.views import SECURITY, fill, ids
from watchline.app.application import Watchline
from watchline.mcp_server.inbox_tools import inbox

ALL_OF_IT = SECURITY | {"Webinar on patching", "Old distro post"}


def titles(page):
    return {item["title"] for item in page["items"]}


def test_the_commands_and_the_tool_take_a_saved_view(inline):
    def listed(*arguments):
        return titles(inline.call("inbox", "--json", *arguments).json)

    fill(inline)
    assert listed("--view", "Security") == SECURITY
    assert listed("--view", "security", "--all") == ALL_OF_IT
    assert listed("--view", "security", "--source", "distro", "-kernel") == {"Mail server update"}
    assert 'did you mean "security"?' in inline.call("inbox", "--view", "secruity", expect=2).err
    assert 'did you mean "starred"?' in inline.call("mark", "read", "--all", "--view", "stared", expect=2).err
    with Watchline.open(inline.root) as app:
        assert titles(inbox(app, view="security")) == SECURITY
        assert titles(inbox(app, view="security", everything=True)) == ALL_OF_IT

    assert inline.call("mark", "read", "--all", "--view", "security", "--query", "!", "--json").json["changed"] == 0
    inline.call("mark", "read", "--all", "--view", "security")
    assert listed() == {"Garden notes"}

    inline.call("mark", "done", kernel := ids(inline)["Kernel update"])
    inline.call("mark", "star", kernel)
    assert listed("--view", "kept") == listed("IS:Done") == {"Kernel update"}
    assert listed("--view", "security", "-is:unread", "is:new") == SECURITY
    assert (listed("--view", "unread", "is:done"), listed("-is:done")) == (set(), {"Garden notes"})

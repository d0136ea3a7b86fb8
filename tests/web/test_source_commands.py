def test_the_commands_tell_each_trouble_as_the_pages_do(troubled):
    assert "research            possible gap" in troubled.project.call("sources", "list").out
    for name, words in {
        "usability-lab": ("state         possible gap", "Possible gap from 20", "the source's own site"),
        "field-notes": ("Failing since 20", "The address is gone"),
        "pebble-components": ("Recovered since 20", "has caught up"),
    }.items():
        shown = troubled.project.call("sources", "show", name).out
        assert all(one in shown for one in words), shown

from support.project import source
from support.site import post
from watchline.text.plurals import counted


def test_only_one_is_singular():
    assert [counted(number, "item") for number in (0, 1, 2)] == ["0 items", "1 item", "2 items"]
    assert [counted(number, "entry", "entries") for number in (1, 11)] == ["1 entry", "11 entries"]


def test_thousands_are_set_off_only_when_asked():
    assert (counted(20_000, "item"), counted(20_000, "item", commas=True)) == ("20000 items", "20,000 items")


def test_a_check_speaks_of_one_entry_in_the_singular(inline, site, later):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    site.feed("/a", post("1") | {"pubDate": later(days=2)})
    later(days=1)
    assert "possible gap: its only entry was not seen before and is not dated before the last" in inline.run().err
    inline.settings("[limits]\nentries = 1")
    site.feed("/a", post("2"), post("1"))
    assert "has more than 1 entry;" in inline.run(expect=None).err
    with inline.files.log.open("a") as log:
        log.write("}\n")
    assert ": 1 problem.\n" in inline.call("log", "verify", expect=3).out


def test_the_gate_speaks_of_one_claim_in_the_singular(inline):
    inline.write("report.xml", '<testsuite><testcase name="a"><failure/></testcase></testsuite>')
    evidence = {"artifact_paths": ["report.xml"], "test_count": 5, "error_count": 5}
    claim = inline.write("claim.json", {"claim_type": "TEST_FAILED", "description": "Red", "evidence_refs": evidence})
    gated = inline.call("claims", "submit", claim, "--strict", expect=3)
    assert "1 of 1 claim did not pass" in gated.err
    assert "the report has 1 test; error_count 5: the report has 1 failure and 0 errors" in gated.out

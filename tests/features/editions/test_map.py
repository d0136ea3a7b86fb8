import random
from itertools import combinations

import pytest
from lxml import etree

from support.paths import CHECKOUT
from watchline.features.editions import pictures
from watchline.features.editions.events import Movement
from watchline.features.editions.steps import cover
from watchline.features.editions.wardley import analysis, diagram, edits, owm
from watchline.features.editions.wardley.labels import Box

MAP = """title A map
// Mine.
anchor User [0.95, 0.50]
component Market data [0.70, 0.30] label [10, -20] // by hand
component Llama 4 hosting [0.30, 0.60]
User->Market data
Market data->Llama 4 hosting // since May
evolve Llama 4 hosting 0.80
"""
ANALYSIS = "# A\n\n## Analysis\n\n### Differentiation\n\n"
ANALYSIS += "*Market\ndata* is ours.\n\n### Evolution\n\nllama 4 hosting gets cheap.\n"
SVG = "{http://www.w3.org/2000/svg}"


def boxes(svg):
    for label in etree.fromstring(svg.encode()).iterfind(f"{SVG}text[@class='label']"):
        wide = max(pictures.width(line.text, 14, bold=label.get("font-weight") == "bold") for line in label)
        left = float(label[0].get("x")) - wide * {"start": 0, "middle": 0.5, "end": 1}[label.get("text-anchor")]
        yield Box(left, float(label[0].get("y")) - 12.5, wide, 16 * len(label))


def test_check_holds_the_analysis_to_the_map(inline):
    path = inline.write("a.owm", MAP)
    assert "no analysis was checked" in inline.call("edition", "map", "check", path).out
    inline.write("a.md", ANALYSIS)
    assert "1 anchor, 2 components, 2 links, 1 evolve;" in inline.call("edition", "map", "check", path).out
    inline.write("a.md", "### Risk\n\nMarket data, Llama 4 hosting.\n")
    found = inline.call("edition", "map", "check", path, "--json", expect=3).json["problems"]
    assert [(one["line"], one["message"].split("under ")[1][:4]) for one in found] == [(4, "Diff"), (8, "Evol")]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("component X [1.2, 0.5]", '"1.2" is not a number from 0 to 1'),
        ("component X [nan, 0.5]", "is not a number"),
        ("component X [0.5]", "its position cannot be read"),
        ("component X", "its position cannot be read"),
        ("component market DATA [0.1, 0.1]", "is on line 4 too"),
        ("componet X [0.1, 0.1]", 'did you mean "component"'),
        ("User->Market date", 'did you mean "Market data"'),
        ("User->User", "linked to itself"),
        ("evolve Nothing 0.5", 'there is no component "Nothing"'),
        ("evolve Market data", "its target cannot be read"),
        ("evolve Llama 4 hosting 0.9", "evolves on line 8 too"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_nothing_is_drawn(inline, line, problem):
    path, out = inline.write("a.owm", MAP + line), inline.root / "a.svg"
    for said in (
        inline.call("edition", "map", "check", path, expect=3),
        inline.call("edition", "map", "render", path, "-o", out, expect=2),
    ):
        assert "a.owm:9: " in said.err
        assert problem in said.err
    assert not out.exists()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("component ", "\tComponent  ").replace("User->Market data", "user -> market data"),
        lambda text: text.replace("[0.95, 0.50]", "[0,95; 0,50]").replace("[0.30, 0.60]", "[.3,.6]"),
    ],
)
def test_a_map_as_people_type_it_draws_the_same(inline, saved):
    (path := inline.root / "a.owm").write_bytes(saved(MAP).encode())
    assert inline.call("edition", "map", "render", path).out == diagram.render(owm.read(MAP))


def test_other_forms_are_drawn_or_kept_with_a_warning(inline):
    more = (
        "component Kettle <&> [0.5, 0.4] inertia (buy)\npipeline Kettle <&>\n{\n"
        "  component Gas [0.2]\n  component Coil [0.6]\n}\n"
        "note Watch this [0.2, 0.2]\nevolve Market data->Open data 0.7 label [5, 5]\nUser+>Gas\nOpen data->Coil; why\n"
        "/* two\nlines */\nannotation 1 [0.4, 0.4] Hm\nstyle wardley\n"
    )
    said = inline.call("edition", "map", "render", inline.write("a.owm", MAP + more))
    assert [line.split(":")[2] for line in said.err.splitlines()] == ["9", "21", "22"]
    tree = etree.fromstring(said.out.encode())
    assert {"Kettle <&>", "Gas", "Watch this", "Open data", "Genesis", "Commodity"} <= {
        "".join(one.itertext()) for one in tree.iter(f"{SVG}text")
    }
    classes = [one.get("class") for one in tree]
    assert [classes.count(name) for name in ("link", "evolve", "pipeline", "inertia")] == [4, 2, 1, 1]


@pytest.mark.parametrize(("seed", "count", "spread"), [(1, 15, 1), (2, 60, 1), (3, 25, 0.05), (4, 12, 0)])
def test_labels_do_not_collide_or_leave_the_sheet(seed, count, spread):
    chance = random.Random(seed)
    names = [
        " ".join(chance.choices(["Model", "Hosting and Inference", "AI", "WWW"], k=3)) + f" {at}" for at in range(count)
    ]
    svg = diagram.render(
        owm.read(
            "".join(
                f"component {name} [{1 - chance.random() * spread:.2f}, {1 - chance.random() * spread:.2f}]\n"
                for name in names
            )
        )
    )
    found, root = list(boxes(svg)), etree.fromstring(svg.encode())
    assert len(found) == count
    assert not any(one.meets(other, gap=0) for one, other in combinations(found, 2))
    assert all(map(Box(0, 0, float(root.get("width")), float(root.get("height"))).holds, found))


def test_the_name_chooses_png(inline):
    path = inline.write("a.owm", MAP)
    inline.call("edition", "map", "render", path, "-o", inline.root / "a.PNG")
    assert (inline.root / "a.PNG").read_bytes().startswith(b"\x89PNG")
    inline.call("edition", "map", "render", path, "-o", path, expect=2)
    assert path.read_text() == MAP


@pytest.mark.parametrize(
    ("edit", "old", "new"),
    [
        ("component market data [0.7, 0.35]", "[0.70, 0.30] label", "[0.70, 0.35] label"),
        ("component New one [0.1, 0.1]", "User->", "component New one [0.10, 0.10]\nUser->"),
        ("evolve Llama 4 hosting 0.9", "hosting 0.80", "hosting 0.90"),
        ("remove evolve Llama 4 hosting", "evolve Llama 4 hosting 0.80\n", ""),
        ("User->Llama 4 hosting", "evolve ", "User->Llama 4 hosting\nevolve "),
        ("remove Market data->Llama 4 hosting", "Market data->Llama 4 hosting ", ""),
        ("User->Market data", "", ""),
    ],
)
def test_an_edit_touches_only_its_own_line(edit, old, new):
    text, changes = edits.apply(MAP, [edit])
    assert (text, len(changes)) == (MAP.replace(old, new), int(old != new))


def test_a_merge_hands_on_the_links_and_keeps_the_comments():
    text, _ = edits.apply(MAP, ["merge Market data into Llama 4 hosting"])
    assert [(link.start, link.end) for link in owm.read(text).links] == [("User", "Llama 4 hosting")]
    assert all(comment in text for comment in ("// Mine.", "// by hand", "// since May"))


@pytest.mark.parametrize(
    "edit", ["remove Nothing", "evolve Market data 0.1", "component A->B [0.1, 0.1]", "title Mine"]
)
def test_an_edit_that_cannot_be_made_is_refused(edit):
    with pytest.raises(ValueError, match=f"`{edit[:8]}"):
        edits.apply(MAP, ["remove User", edit])


def test_the_analysis_gains_each_reason_once():
    text, [change] = edits.apply(MAP, ["component Fresh [0.5, 0.1]"])
    landscape, moves = (
        owm.read(text),
        [Movement(components=change.components, words=change.words, why="It was launched.")],
    )
    assert len(analysis.gaps(landscape, ANALYSIS)) == 1
    once = analysis.updated(ANALYSIS, landscape, "2026-05-24", moves)
    assert analysis.gaps(landscape, once) == []
    assert once.index("## This week (ending 2026-05-24)") < once.index("## Analysis")
    assert analysis.updated(once, landscape, "2026-05-24", moves) == once


@pytest.mark.parametrize("words", [("A", "B", "C"), ("The <Long> & Winding " * 9, "W" * 32, "W" * 49)])
def test_a_cover_fits_its_words_and_its_alt_text_has_at_most_160_characters(words):
    arguments = words[0], 7, "2026-05-24", *words[1:]
    assert len(cover.alt_text(*arguments)) <= 160
    for line in etree.fromstring(cover.draw(*arguments).encode()).iter(f"{SVG}text"):
        assert float(line.get("x")) + pictures.width(line.text, float(line.get("font-size"))) < 1200


def test_the_map_in_the_docs_is_the_example_map():
    example = owm.read((CHECKOUT / "features/editions/starter_files/landscape.owm").read_text())
    assert (CHECKOUT / "docs/images/map.svg").read_text(encoding="utf-8") == diagram.render(example)

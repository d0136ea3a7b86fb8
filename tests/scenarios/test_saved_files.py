"""A workspace gives one report, however its owner's editor saved the files."""

import unicodedata

import pytest

from support.project import source
from support.site import post, rss

FILES = {
    "reference/authority-feeds.md": f"# Sources\n\n{source('Café Lab', './feed.xml')}\n",
    "watchline.toml": '# Réglages\nrules = "rules.toml"\n\n[limits]\nsummary-chars = 5\n',
    "rules.toml": 'classes = ["food", "rest"]\n[kinds]\nresearch = "rest"\n'
    '[[rule]]\ntitle = "crème brûlée"\ntitle-nouns = "la crème"\nclass = "food"\n',
    "feed.xml": rss(post("1", "À la crème brûlée")).decode().replace("><", ">\n<"),
}
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
    "accents apart": lambda text: unicodedata.normalize("NFD", text).encode(),
    "no-break spaces": lambda text: text.replace("me b", "me\xa0b").replace("la c", "la\xa0c").encode(),
    "spacing": lambda text: ("\n" + text.replace("\n", " \t\n").replace(" = ", "=").rstrip()).encode(),
    "case": lambda text: text.replace("kind", "KIND").replace("title", "Title").replace("limits", "Limits").encode(),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("name", FILES)
def test_the_same_result(inline, name, saved):
    for path, text in FILES.items():
        inline.write(path, text)
    (inline.root / name).write_bytes(saved(FILES[name]))
    [item] = inline.run("--json", "--since", "2000-01-01").json["items"]
    assert (item["source_id"], item["classification"]) == ("caf-lab", "food")
    assert inline.events("item-seen")[0]["summary"] == "About"


def test_a_fence_copied_with_an_example_is_named(inline):
    inline.watch(source("A", "./a.xml"))
    inline.settings('```toml\nrules = "default"\n```')
    assert (
        "watchline.toml:1: not valid TOML (Invalid statement); delete this Markdown fence" in inline.run(expect=2).err
    )

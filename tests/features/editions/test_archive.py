import pytest

from watchline.events.errors import FileError
from watchline.features.editions.archive import cited_link_key, editions_in, next_number, other_posts, published_urls
from watchline.text.escaping import markdown_link


def save(folder, name, number=None, body="Words.\n", encoding="utf-8", newline="\n"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(body if number is None else f"---\nedition: {number}\n---\n{body}", encoding, newline=newline)
    return path


def test_editions_come_newest_first_from_dated_folders_and_flat_files(tmp_path):
    save(tmp_path, "2026-01-05.md", 1)
    save(tmp_path, "2026-01-12/2026-01-12.prep.md", 2)
    save(tmp_path, "2026-01-12/2026-01-12.md", 2, "Final.\n")
    for other in ("README.md", "2026-01-19.reviews.md", "2026-01-19/2026-01-19.linkedin.md", ".trash/2026-01-19.md"):
        save(tmp_path, other, 9)

    assert [(one.date, one.number, one.is_prep, one.body) for one in editions_in(tmp_path)] == [
        ("2026-01-12", 2, False, "Final.\n"),
        ("2026-01-12", 2, True, "Words.\n"),
        ("2026-01-05", 1, False, "Words.\n"),
    ]


@pytest.mark.parametrize("written", ["7", "07", '"7"', "7  # the relaunch", "7\ntitle: a: slip: ["])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_number_is_read_however_it_was_saved(tmp_path, written, encoding):
    save(tmp_path, "2026-01-05.MD", written, encoding=encoding, newline="\r\n")
    assert [one.number for one in editions_in(tmp_path)] == [7]


def test_the_first_edition_is_one(tmp_path):
    assert next_number("2026-01-05", tmp_path / "drafts", tmp_path / "published") == (1, [])


def test_prep_files_count_and_a_rerun_keeps_its_number(tmp_path):
    drafts, published = tmp_path / "drafts", tmp_path / "published"
    save(published, "2026-01-05/2026-01-05.md", 9)
    save(drafts, "2026-01-12/2026-01-12.prep.md", 10)

    assert [next_number(f"2026-01-{day}", drafts, published) for day in ("05", "12", "19")] == [
        (9, []),
        (10, []),
        (11, []),
    ]


def test_an_unnumbered_edition_is_a_warning_and_its_title_may_stand_in(tmp_path):
    bare = save(tmp_path, "2026-01-05.md")
    titled = save(tmp_path, "2026-01-12.md", body="# Issue 04: Four\n")

    assert next_number("2026-01-19", tmp_path / "drafts", tmp_path) == (
        5,
        [
            f"{titled} has no edition number and counts as 4, from its title; add `edition: 4` to its front matter",
            f"{bare} has no edition number and is not counted; add `edition: N` to its front matter",
        ],
    )


def test_a_kept_number_that_another_day_has_too_is_a_warning(tmp_path):
    twin = save(tmp_path, "published/2026-01-05.md", 3)
    save(tmp_path, "drafts/2026-01-12.md", 3)

    found = next_number("2026-01-12", tmp_path / "drafts", tmp_path / "published")
    assert found == (3, [f"{twin} is edition 3 too; renumber one of them"])


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    with pytest.raises(FileError, match="published: cannot be read as a folder"):
        editions_in(save(tmp_path, "published"))


def test_published_links_are_found_in_every_form(tmp_path):
    body = (
        '[a](http://WWW.example.com/a/?utm_source=x "Title"), [b][b], <https://example.com/c> and\n'
        '(https://example.com/d_(1)). <a href="https://example.com/e?x=1&amp;y=2">e</a> [top](#top)\n'
        "![cover](https://example.com/cover.png) `https://example.com/code`\n\n[b]: https://example.com/b\n"
    )
    save(tmp_path, "2026-01-05/2026-01-05.md", 1, body)
    save(tmp_path, "2026-01-05/2026-01-05.prep.md", 1, "[cut](https://example.com/cut)")

    assert published_urls(tmp_path) == {
        f"https://example.com/{page}" for page in ("a", "b", "c", "d_%281%29", "e?x=1&y=2")
    }


@pytest.mark.parametrize(
    "link", ["https://example.com/Go_(game)", "https://bücher.example/é b?q=[1]|2", "https://example.com/%c3%a9/#v2"]
)
def test_a_link_that_an_edition_wrote_matches_the_feeds(tmp_path, link):
    save(tmp_path, "2026-01-05.md", 1, f"[story]({markdown_link(link)})")
    assert published_urls(tmp_path) == {cited_link_key(link)}


def test_a_query_or_a_fragment_makes_another_page():
    assert len({cited_link_key(f"https://example.com/log{end}") for end in ("", "?id=1", "?id=2", "#v2")}) == 4


def test_other_posts_are_the_two_newest_but_this_one(tmp_path):
    for day in ("05", "12", "19", "26"):
        save(tmp_path, f"2026-01-{day}/2026-01-{day}.linkedin.md", 1, day)

    assert other_posts(tmp_path, tmp_path / "2026-01-26.linkedin.md", ".linkedin.md") == ["19", "12"]

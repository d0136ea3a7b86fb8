"""A token in the path of a feed's address, with no word such as "private" to mark it."""

import pytest

from support.project import source
from support.site import post
from watchline.text.masking import recorded_address, tokens_masked

TOKEN = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
COMMIT = "3f9a8c7b1d2e4f5a6b7c8d9e0f1a2b3c4d5e6f70"


@pytest.mark.parametrize(
    "token",
    [TOKEN, "123e4567-face-12d3-a456-426614174000", "Zx8_kQ2mP9-vL4nR7tY1wB", "k3j9x2m8q7w1z5v4", "kQmfhs-PwZtr_bLx"],
)
@pytest.mark.parametrize("path", ["/feeds/{}/rss", "/rss/7/{}", "/u/{}/feed.xml", "/starred/{}.atom?page=2"])
def test_a_random_segment_of_a_feeds_address_is_hidden(path, token):
    url = f"https://a.example{path}"
    assert tokens_masked(f"cannot read {url.format(token)} today") == f"cannot read {url.format('***')} today"
    recorded = recorded_address(url.format(token))
    assert token not in recorded
    assert recorded_address(recorded) == recorded != recorded_address(url.format(token[:-1] + "9"))


def test_an_address_that_does_not_look_like_a_feeds_is_hidden_only_as_a_source():
    assert TOKEN not in recorded_address(url := f"https://a.example/v4/accounts/{TOKEN}")
    assert tokens_masked(url) == url
    assert recorded_address(watch := f"watch:jira base_url={url}") == watch


@pytest.mark.parametrize(
    "path",
    [
        *("/feeds/release-notes-3f9a8c7b1d2e/rss", "/notes-on-log4j-from-2031.xml", "/feeds/internationalization.xml"),
        *(f"/public/shows/{TOKEN}", "/feeds/${A_LONG_NAME_4_A_T0KEN_9X}/rss", "/feeds/SoftwareEngineeringDaily"),
    ],
)
def test_other_segments_stay(path):
    assert recorded_address(url := f"https://a.example{path}") == url


@pytest.mark.parametrize(
    "url",
    [
        "https://feeds.feedburner.com/PlanetPostgreSQL",
        "https://feeds.feedburner.com/99percentinvisible",
        "https://news.example/rss/verbraucherschutzrecht.xml",
        "https://git.example/PowerShell/PSScriptAnalyzer/releases.atom",
        "https://github.com/SDWebImage/SDWebImageSwiftUI/releases.atom",
        f"https://github.com/acme/app/commits/{COMMIT}.atom",
        "https://www.reddit.com/r/3Dprintingdeals2/.rss",
        "https://social.example/tags/100DaysOfSwiftUI.rss",
        "https://www.blogger.com/feeds/6752139154038265086/posts/default",
        "https://www.omnycontent.com/d/playlist/123e4567-face-12d3-a456-426614174000/podcast.rss",
        "https://news.google.com/rss/topics/CAAqJggKIiBDQkFTRWdvSUwyMHZNRGRqTVhZU0FtVnVHZ0pWVXlnQVAB",
        "https://bridge.example/feed/channel/UCsBjURrPoezykLs9EqgamOA",
    ],
)
def test_a_name_or_a_well_known_public_id_stays_but_a_token_beside_it_does_not(url):
    assert recorded_address(url) == url
    assert tokens_masked(f"{url}?token={TOKEN}") == f"{url}?token=***"


def test_it_is_stored_and_shown_nowhere_and_other_hashes_stay(project, site):
    link = f"https://git.example/commit/{COMMIT}"
    url = site.feed(f"/feeds/{TOKEN}/rss", post("1", f"For {TOKEN}", link=f"/e/{TOKEN}/1"), post("2", link=link))
    project.watch(source("Club", url, "general"))
    said = [project.run("--since", "2000-01-01", "--json")]
    said += [project.call(*command.split()) for command in ("sources list --json", "sources export", "log show --json")]
    assert {item["link"] for item in project.events("item-seen")} == {site.url("/e/***/1"), link}
    assert TOKEN not in str(said)
    assert TOKEN.encode() not in project.everything_written()


def test_an_id_that_may_be_public_stays_in_links_unless_it_is_passed_as_a_token(inline, site):
    page, file = f"https://a.example/shows/{TOKEN}/1", "https://cdn.example/2.mp3?access_token="
    url = site.feed(f"/shows/{TOKEN}/rss", post("1", link=page), post("2", link=file + TOKEN))
    inline.watch(source("Show", url, "general"))
    inline.run()
    assert {item["link"] for item in inline.events("item-seen")} == {page, f"{file}***"}
    assert TOKEN not in inline.events("source-listed")[0]["url"]

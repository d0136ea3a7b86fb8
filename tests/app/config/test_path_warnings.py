"""What is said of a random segment in a feed's path."""

from support.project import source
from support.site import post

TOKEN = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"


def test_an_id_that_may_be_public_is_warned_of_when_it_is_added_and_not_at_each_run(inline, site):
    added = inline.call("sources", "add", site.feed(f"/shows/{TOKEN}/rss", post("1")))
    assert "may be a token" in added.err
    assert TOKEN not in added.out + added.err
    assert "token" not in inline.run().err


def test_a_token_of_a_private_feed_is_warned_of_at_each_run(inline, site):
    inline.watch(source("Club", site.feed(f"/feeds/{TOKEN}/rss", post("1"))))
    assert "CLUB_SECRET" in inline.run().err

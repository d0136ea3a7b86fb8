import pytest

from support.project import source
from support.site import post


class Team:
    """Two feeds in two folders, after a baseline and one run with news."""

    def __init__(self, project, site):
        self.project, self.site = project, site
        self.posts = {"a": [post("a0")], "b": [post("b0")]}
        a, b = (source(name, site.feed(f"/{name}", *posts)) for name, posts in self.posts.items())
        project.watch("## Alpha", a, "", "## Beta", b)
        project.run()
        self.publish("b", post("b1", day=2), post("ad", "Our webinar", day=2))
        self.publish("a", post("a1", day=2), post("a2", "A law of menus", day=3))

    def publish(self, feed, *posts):
        names = {one["guid"] for one in posts}
        self.posts[feed] = [*reversed(posts), *(one for one in self.posts[feed] if one["guid"] not in names)]
        self.site.feed(f"/{feed}", *self.posts[feed])
        self.project.run()

    def add(self, **roles):
        for name, role in roles.items():
            self.project.call("people", "add", name, "--role", role)

    def page(self, *options):
        return self.project.call("inbox", "--json", *options).json

    def names(self, *options):
        return [item["link"].rpartition("/")[2] for item in self.page(*options)["items"]]

    def item(self, name, *options):
        [found] = (one for one in self.page("--all", *options)["items"] if one["link"].endswith(f"/{name}"))
        return found

    def mark(self, mark, *words, expect=0):
        """A word that names a post stands for its id."""
        posts = {one["guid"] for posts in self.posts.values() for one in posts}
        words = [self.item(word)["id"] if word in posts else word for word in words]
        return self.project.call("mark", mark, *words, expect=expect)


@pytest.fixture
def team(inline, site):
    return Team(inline, site)

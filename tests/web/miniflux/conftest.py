import miniflux
import pytest

from support.dashboard import Dashboard
from support.project import Project, source
from support.site import Site, post

SETTINGS = '[fetch]\nmin-delay-ms = 0\nallow-private = ["127.0.0.1"]\n'


class Server:
    """`watchline web` on three feeds, after a baseline and one run with news. `a` and `b` have folders."""

    def __init__(self, root):
        self.project, self.site, self._clients = Project(root), Site(), []
        self.posts = {name: [post(f"{name}0")] for name in "abc"}
        a, b, c = (source(name, self.site.feed(f"/{name}", *posts)) for name, posts in self.posts.items())
        self.project.settings(SETTINGS)
        self.project.watch(c, "", "## Alpha", a, "", "## Beta", b)
        self.project.run()
        self.publish(
            a=[post("a1", "Zebra crossings", day=5, author="Yun"), post("a2", "A law of menus", day=3, category="UX")],
            b=[post("b1", day=4, author="Xi", category="ux"), post("ad", "Our webinar", day=2)],
            c=[post("c1", day=6, description='<b>Bold</b><script>alert(1)</script><img src="/i.png" onerror="x()">')],
        )
        self.dashboard = Dashboard(self.project)

    def publish(self, **feeds):
        for feed, posts in feeds.items():
            names = {one["guid"] for one in posts}
            self.posts[feed] = [*reversed(posts), *(one for one in self.posts[feed] if one["guid"] not in names)]
            self.site.feed(f"/{feed}", *self.posts[feed])
        self.project.run()

    def person(self, name, role="member"):
        """A new person's client."""
        self.project.call("people", "add", name, "--role", role)
        return self.client(api_key=self.project.call("people", "token", name, "--json").json["token"])

    def client(self, **login):
        self._clients.append(client := Client(self.dashboard.url, **login))
        client._session.trust_env = False
        return client

    def close(self):
        for client in self._clients:
            client.close()
        self.project.close()
        self.site.close()
        assert "Traceback" not in self.dashboard.process.err()


class Client(miniflux.Client):
    def send(self, request, **options):
        """For what the client has no method for, such as "GET /entries/ids"."""
        method, path = request.split()
        return self._session.request(method, self._get_endpoint(path), timeout=60, **options)

    def names(self, **filters):
        return [entry["url"].rpartition("/")[2] for entry in self.get_entries(**filters)["entries"]]

    def entry(self, name):
        [found] = (entry for entry in self.get_entries()["entries"] if entry["url"].endswith(f"/{name}"))
        return found

    def ids(self, *names):
        return [self.entry(name)["id"] for name in names]

    def feed_ids(self):
        return {feed["title"]: feed["id"] for feed in self.get_feeds()}

    def category_ids(self):
        return {category["title"]: category["id"] for category in self.get_categories()}


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    """Its tests change only their own person's marks."""
    server = Server(tmp_path_factory.mktemp("miniflux") / "shared")
    yield server
    server.close()


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path / "own")
    yield server
    server.close()


@pytest.fixture(scope="package")
def reader(shared):
    """A person who marks nothing."""
    return shared.person("reader")

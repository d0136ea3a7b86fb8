"""A team's workspace, with sources in folders, and what each of its routes was sent."""

import json

from support.project import source
from support.routes import posted, route
from support.site import post

FOLDERS = {"Advisories": ("nvd", "vendor", "distro"), "Platform": ("blog", "news")}


class Team:
    def __init__(self, project, site):
        self.project, self.site = project, site
        self.posts = {name: [post(f"{name}-old")] for names in FOLDERS.values() for name in names}
        lines = []
        for folder, names in FOLDERS.items():
            lines += [f"\n## {folder}\n", *(source(name, site.feed(f"/{name}", *self.posts[name])) for name in names)]
        project.watch(*lines)

    def slack(self, name="chat", **fields):
        return route(name, slack=self.site.answer(f"/to-{name}"), **fields)

    def webhook(self, name="hook", **fields):
        return route(name, webhook=self.site.answer(f"/to-{name}"), **fields)

    def start(self, *tables):
        self.project.settings("".join(tables))
        self.project.run()

    def publish(self, name, *posts):
        """A post with a known guid replaces that one."""
        self.posts[name] = list({one["guid"]: one for one in (*self.posts[name], *posts)}.values())
        self.site.feed(f"/{name}", *reversed(self.posts[name]))

    def run(self, **posts):
        for name, one in posts.items():
            self.publish(name, *(one if isinstance(one, list) else [one]))
        return self.project.run()

    def messages(self, name="chat"):
        return [json.loads(visit.body) for visit in posted(self.site, f"/to-{name}")]

    def sent(self, name="chat"):
        """For each delivery in the log: an item's guid, or a digest's stories as lists of guids."""
        events = [None, *map(json.loads, self.project.lines())]

        def told(payload):
            if "item_id" in payload:
                return payload["item_id"]
            return [[told(events[cause]["payload"]) for cause in story] for story in payload.get("stories", ())]

        made = self.project.events("delivery-made", route=name)
        assert len(made) == len(self.messages(name))
        return [told(events[one["cause"]]["payload"]) for one in made]

    def explained(self, guid):
        """What `explain` says of the deliveries of an item's latest version."""
        [item] = self.project.call("explain", guid, "--json").json["items"]
        return {row["route"]: row for row in item["versions"][-1]["deliveries"]}


def advisory(name, title="CVE-2026-4242: heap overflow in libfoo", **fields):
    return post(name, title, **{"link": f"https://{name}.example/advisories/4242", **fields})

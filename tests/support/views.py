"""A workspace with folders, labels and saved views."""

from support.project import source
from support.site import post, rss

RULES = """classes = ["urgent", "routine"]
[kinds]
general = "routine"
vendor = "routine"
[[rule]]
title = 'kernel'
labels = ["linux"]
class = "urgent"
[[skip]]
title = 'webinar'
"""
SETTINGS = """rules = "rules.toml"
# Ours.
[[view]]
name = "security"  # For the morning.
query = 'folder:advisories OR title:CVE*'

[[view]]
name = "kept"
query = "is:starred"
"""
SECURITY = {"Kernel update", "Mail server update", "CVE-2031-1 explained"}
"""The unread items of that view."""
NEWS = {
    "distro": ["Kernel update", "Mail server update", "Webinar on patching"],
    "blog": ["CVE-2031-1 explained", "Garden notes"],
}


def write_feed(project, name, *titles):
    posts = [post(title.replace(" ", "-"), title) for title in (*titles, f"Old {name} post")]
    project.write(f"{name}.xml", rss(*posts).decode())


def configure(project, settings=SETTINGS):
    project.write("rules.toml", RULES)
    project.settings(settings)
    distro, blog = source("The Distro", "distro.xml", "general", "id: distro"), source("Blog", "blog.xml", "general")
    project.watch("## Advisories / Linux", distro, "## Web (misc)", blog)


def fill(project):
    """Each source has one baseline item, and then its news."""
    configure(project)
    for news in ({name: [] for name in NEWS}, NEWS):
        for name, titles in news.items():
            write_feed(project, name, *titles)
        project.run()
    return project


def ids(project):
    return {one["title"]: one["id"] for one in project.call("inbox", "--all", "--json").json["items"]}

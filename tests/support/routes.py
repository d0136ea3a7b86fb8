"""A workspace with two feeds and some routes, and what their receivers were sent."""

import base64
import json

from support.project import source
from support.site import post

KEY = "whsec_" + base64.b64encode(bytes(range(32))).decode()


def route(name="hook", **fields):
    fields = {
        "name": name,
        "retry_seconds": 0.01,
        **({"secret": "${HOOK_KEY}"} if "webhook" in fields else {}),
        **fields,
    }
    return "[[route]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())


def start(project, site, *routes):
    project.watch(source("A", site.feed("/a", post("0"))), source("B", site.feed("/b", post("first")), "spec-source"))
    project.settings("".join(routes))
    project.run()


def publish(project, site, *posts):
    site.feed("/a", *posts, post("0"))
    return project.run()


def posted(site, path="/hook"):
    return [visit for visit in site.visits if visit.path == path]


def bodies(site, path="/hook"):
    return [json.loads(visit.body) for visit in posted(site, path)]

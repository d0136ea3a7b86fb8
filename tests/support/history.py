"""Runs that between them write every event of a run."""

import json

from support.project import source
from support.site import post


def write_history(project, site):
    def catalog(*names):
        site.serve("/models", json.dumps({"data": [{"id": name} for name in names]}).encode())

    imported = {"last_fetched_at": "2020-03-02T00:00:00+01:00", "entries": [{"id": "s1", "hash": "0" * 64}]}
    project.write(".design/authority-snapshot.json", {"version": 1, "feeds": {"spec": imported}})
    project.write(".design/config.json", {"openrouter_tier_overrides": {"opus": "vendor/large"}})
    project.settings(f'[openrouter]\nurl = "{site.url("/models")}"')
    # Under another name, so that its Retry-After does not hold the other sources.
    busy = site.answer("/busy", 429).replace("127.0.0.1", "localhost")
    others = [source("Spec", site.feed("/spec", post("s1")), "spec-source"), source("Busy", busy)]
    project.watch(source("Lab", site.feed("/lab", post("l1"))), *others)
    catalog("vendor/large", "vendor/small")
    project.run()
    project.watch(source("Lab Notes", site.url("/lab")), *others)
    site.feed("/lab", post("l9", "Pitfalls of [links]", pubDate="01 Jan 2099 00:00:00", link="https://é.example/a b"))
    site.feed("/spec", post("s2", "New tabs"), post("s2", "Webinar", link=None), post("s1", "Edited", category="x"))
    site.answer("/busy", 429, retry_after=3600)
    catalog("vendor/small")
    project.run()
    project.run("--since", "2020-01-01")
    project.run()

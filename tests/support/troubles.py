"""A workspace in which much has gone wrong, for the pages that must say so."""

from datetime import timedelta

from support.dashboard import write_days
from support.project import source
from support.site import post
from watchline.app.application import Watchline
from watchline.events import times
from watchline.events.work import DeliveryFailed
from watchline.features.claims.service import ClaimService
from watchline.features.claims.verdicts import Opinion, find_claim

OVERRIDE = "Nobody else is here this week"


def write_troubles(project, site):
    """After `write_days`: a source recovers, a long report is published, and one route fails while another parks."""
    write_days(project, site)
    listed = project.files.whitelist.read_text()
    listed += f"\n## Microblogs\n\n{source('Busy', site.feed('/busy', _meeting('東京')))}\n"
    project.files.whitelist.write_text(listed)
    project.run("--source", "busy")
    site.answer("/Pebble", 503)
    project.run("--source", "pebble-components", expect=1)
    site.feed("/Pebble", post("p0", "Version 4", description="The first release."))
    untitled = post("untitled", description="Shipped the new tabs today") | {"title": ""}
    special = [untitled, post("kfm", "Pitfalls of tabs"), post("ad", "Webinar: tabs"), _meeting("大阪")]
    site.feed("/busy", *(post(str(number)) for number in range(1, 60)), *special)
    _add_claim(project)
    project.settings(
        '[[route]]\nname = "team"\nevents = ["kfm-candidate"]\ncommand = ["false"]\nretry-seconds = 600\n'
        '[[route]]\nname = "digest"\nevents = ["report-published"]\ncommand = ["false"]\nattempts = 1\n'
    )
    project.run()
    _fail_again(project)


def _meeting(city):
    return post("0", "会議", description=f"今日は{city}で会議があります。")


def _fail_again(project):
    """Enough failures for `status` to call the route failing, with a back-off that is over."""
    [failed], over = project.events("delivery-failed"), times.stamp(times.now() - timedelta(minutes=10))
    again = {
        "route": "team",
        "cause": failed["cause"],
        "error": failed["error"],
        "retry_at": over,
        "paused_until": over,
    }
    with Watchline.open(project.root) as app:
        app.writable_store.append(*(DeliveryFailed(attempt=attempt, **again) for attempt in range(2, 7)))


def _add_claim(project):
    claim = {
        "claim_id": "login",
        "claim_type": "CODE_ADDED",
        "description": "Added the sign-in form.",
        "risk_level": "HIGH",
        "session_id": "night-shift",
        "evidence_refs": {"artifact_paths": ["form.html", "notes.txt"]},
    }
    project.write("form.html", "<form></form>")
    notes = project.write("notes.txt", "It works.")
    project.call("claims", "submit", project.write("claim.json", claim))
    notes.unlink()
    opinion = Opinion("PASS", "The form is there.", 0.9, "ann", "night-shift", OVERRIDE, quotes=("<form></form>",))
    with Watchline.open(project.root) as app:
        claims = ClaimService(app, app.writable_store)
        claims.review(app.read(lambda state: find_claim(state, "login")), None, lambda case: opinion)

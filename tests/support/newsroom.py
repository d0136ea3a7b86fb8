"""A workspace that makes editions: sources and articles on a loopback site, a judge, and an editor at a terminal."""

import json
import os
import pty
import re
import select
from email.utils import format_datetime

import tomlkit

from support.judge import LoopbackJudge, completion
from support.project import source
from watchline.events import times

STORIES = {
    "sandbox": ("Harbour ships a sandbox for coding agents", "It starts in 180 ms."),
    "prices": ("Keel gets a lower price for every token", "Keel costs 40% less."),
    "tests": ("One team ranked the agents by its own tests", "It ran 26,904 tasks."),
    "logo": ("A new logo", "It is blue."),
    "late": ("Harbour opens the weights of its model", "All 3 sizes are free."),
}
THEME = {
    "headline": "Agents got cheaper, so proof is the cost",
    "hook": "Agents got cheaper.",
    "subhook": "Proof did not.",
    "statement": "Running an agent is cheap. Knowing that it works is not.",
    "opener": "I read price lists all week. They point one way.",
    "closing": "How do you test your agents?",
}
DISCLOSURE = "AI helped us to draft this."
ACTIONS = {"technical": "Try it on one task.", "operational": "Ask your vendor for it.", "human": "Name one owner."}


def answer(question, choice, match="", **words):
    return {"question": question, "match": match, "choice": choice, **words}


SCORES = (
    answer("score", "skip", "logo"),
    answer("score", "keep", "sandbox", **ACTIONS, anchor="agent sandboxes", moves="yes", evidence="shipped"),
)
USUAL = (
    answer("map", "leave"),
    answer("gates", "skip"),
    answer("take", "agree"),
    answer("items", "three"),
    answer("theme", "accept"),
    answer("disclosure", "write", text=DISCLOSURE),
)


class Newsroom:
    def __init__(self, project, site):
        self.project, self.site, self.root = project, site, project.root
        self.feeds = {"labs": [], "blogs": []}
        self.judge = None
        project.call("edition", "init")
        project.watch(
            *(
                source(name.title(), site.feed(f"/{name}"), "research", f"tier: {tier}")
                for name, tier in (("labs", 1), ("blogs", 2))
            )
        )
        self.publish("labs", "sandbox", "prices", "logo")
        self.publish("blogs", "tests")
        self.map = self.root / "src/newsletters/map/landscape.owm"

    def publish(self, feed, *names, **fields):
        for name in names:
            title, summary = STORIES.get(name, (name, "More soon."))
            link = self.article(name, f"{title}. {summary}")
            item = {"guid": name, "title": title, "description": summary, "link": link}
            self.feeds[feed].insert(0, item | {"pubDate": format_datetime(times.now())} | fields)
        self.site.feed(f"/{feed}", *self.feeds[feed])

    def article(self, name, text):
        return self.site.answer(
            f"/news/{name.replace(' ', '-')}", 200, f"<p>{text}</p>".encode(), content_type="text/html"
        )

    def persona(self, *lines):
        """Adds fields from line 2 on, in place of the example's own and of its voice guide."""
        path = self.root / "personas/leader.md"
        keys = "|".join(["voice-guide", *re.findall(r"(?m)^[\w-]+(?=:)", "\n".join(lines))])
        rest = re.sub(rf"(?m)^({keys}):.*\n", "", path.read_text()).removeprefix("---\n")
        path.write_text("\n".join(["---", *lines, rest]))

    def hire_judge(self, site):
        self.judge = StandInJudge(site)
        self.project.settings(self.judge.table())
        return self.judge

    def run(self, *answers, options=(), persona="leader", expect=0, usual=True):
        """The given answers come before the usual ones."""
        entries = [
            dict(one)
            for one in (
                *answers,
                *((*SCORES, answer("score", "keep", **ACTIONS, evidence="demo"), *USUAL) if usual else ()),
            )
        ]
        for entry in entries if persona == "leader" else ():
            entry.pop("evidence", None)
        file = self.project.write("answers.toml", tomlkit.dumps({"answer": entries}))
        arguments = ("--persona", persona, "--answers", file, "--allow-private", "--json", *options)
        self.finished = self.project.call("edition", "run", *arguments, expect=expect)
        return self.finished.json if self.finished.out else None

    def file(self, ending, persona="leader", kind="drafts"):
        folder = max((self.root / "src/newsletters" / kind / persona).glob("2*"))
        return folder / f"{folder.name}{ending}"

    def text(self, ending=".md", **where):
        return self.file(ending, **where).read_text(encoding="utf-8")

    def edit(self, ending, old, new):
        text = self.text(ending)
        assert old in text
        self.file(ending).write_text(text.replace(old, new), encoding="utf-8")

    def files(self):
        paths = [path for path in (self.root / "src").rglob("*") if path.is_file()]
        return {str(path.relative_to(self.root)): path.read_bytes() for path in paths}

    def at_terminal(self, replies, *options):
        """`replies` gives, for a question's id and text, the choice and the text of each field."""
        ours, theirs = pty.openpty()
        process = self.project.start("edition", "run", "--allow-private", *options, stdin=theirs, stderr=theirs)
        os.close(theirs)
        screen, mark, words = "", 0, {}
        with os.fdopen(ours, "r+b", buffering=0) as terminal:
            while select.select([terminal], [], [], 60)[0]:
                try:
                    screen += terminal.read(65536).decode(errors="replace")
                except OSError:
                    break
                if asked := re.search(r"\[([\w-]+)\] [^\n]* or quit\? $", screen[mark:]):
                    typed, words = replies(asked[1], screen[mark:])
                elif field := re.search(r"(?:^|\n)  ([\w-]+) \([^\n]*[)\]]: $", screen[mark:]):
                    typed = words.get(field[1], "")
                else:
                    continue
                mark = len(screen)
                terminal.write(f"{typed}\n".encode())
        finished = self.project.finish(process)
        finished.err = screen
        return finished


class StandInJudge(LoopbackJudge):
    """Answers by the title of the schema that it is sent. A test replaces a role to make it disagree."""

    def __init__(self, site):
        super().__init__(site)
        self.asked = []
        passing = {"findings": [], "verdict": "PASS"}
        self.roles = {
            "Scoring": self._score,
            "MapEdits": self._edits,
            "Proposal": {"why": "It changes what you pay for.", "human": "Someone must own it."},
            "ThemeProposal": THEME,
            "Wording": self._wording,
            "Reading": lambda data: {"quote": data["article"][:30].rpartition(" ")[0], "verdict": "SUPPORTED"},
            "Revision": {"replacements": []},
            "Announcement": {"hook": "Agents are cheap now.", "bullets": ["A sandbox.", "A lower price."]},
            "ConsistencyGate": {"findings": [], "verdict": "SUPPORTED"},
            "RiskGate": {"findings": []}
            | dict.fromkeys(("factual", "reputational", "claims", "attribution", "reader_respect"), "low"),
            "EditorGate": passing | dict.fromkeys(("would_open", "would_read_through", "would_forward"), "yes"),
        } | {f"{name}Gate": passing for name in ("MapCritic", "Voice", "Critic", "Skeptic", "PostVoice", "PostSkeptic")}

    def _reply(self, request):
        body = json.loads(request.visit.body)
        role = body["response_format"]["json_schema"]["schema"]["title"]
        blocks = re.findall(r"(?ms)^BEGIN (\S+) \w+\n(.*?)\nEND ", body["messages"][1]["content"])
        data = {name: re.sub(r"(?m)^\| ", "", text) for name, text in blocks}
        self.asked.append((role, data))
        said = self.roles[role]
        completion(said(data) if callable(said) else said)(request)

    def count(self, role):
        return [name for name, _ in self.asked].count(role)

    def _score(self, data):
        story = data["story"]
        lenses = [{"lens": name, "named_action": action} for name, action in ACTIONS.items()][
            : 1 if "logo" in story else 3
        ]
        anchor = "Agent sandboxes" if "sandbox" in story else "Open-weight models" if "weights" in story else ""
        return {
            "lenses": lenses,
            "anchor": anchor,
            "moves": bool(anchor),
            "evidence": "shipped",
            "entity": "Tim Example",
        }

    def _edits(self, data):
        edit = (
            "evolve Open-weight models 0.66"
            if "weights" in data["stories"]
            else "component Agent sandboxes [0.40, 0.22]"
        )
        return {"edits": [{"edit": edit, "why": "A vendor sells it."}]}

    def _wording(self, data):
        title, summary = (re.search(rf"{name}: (.*)|$", data["story"])[1] or "" for name in ("Title", "Summary"))
        why = data["editors-words"] or "It changes what you pay for."
        return {
            "headline": title,
            "what_happened": f"{title}. {summary}",
            "link_words": title,
            "why": why,
            "human": "Name one owner.",
        }

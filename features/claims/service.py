"""What every `claims` command does around its own work: settle what is owed, then tell routes and subscribers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from watchline.app.config.settings import load_settings
from watchline.app.engine.notify import publish_events
from watchline.app.workspace import Workspace
from watchline.consumers.recorder.recorder import Recorder
from watchline.events.claims import ClaimChecked, ClaimSubmitted
from watchline.features.claims.cited import EvidenceFolder, row
from watchline.features.claims.evidence import evidence_table, excerpts
from watchline.features.claims.policy import check
from watchline.features.claims.review_case import Case, case_of
from watchline.features.llm.settings import JudgeSettings
from watchline.projections.claims import Standing
from watchline.projections.read_model import ReadModel, Store

_BATCH = 100


class ClaimService:
    def __init__(self, workspace: Workspace, store: Store) -> None:
        self.workspace = workspace
        self.store = store
        self.settings = load_settings(workspace)
        self._places: dict[str, EvidenceFolder] = {}

    def place(self, claim: ClaimSubmitted, repo: str | None = None) -> EvidenceFolder:
        if (repo := repo or claim.repo) not in self._places:
            self._places[repo] = EvidenceFolder(self.workspace.root / repo)
        return self._places[repo]

    def check(self, standing: Standing, repo: str | None = None) -> ClaimChecked:
        """What the policy says of the evidence as it is now. It records nothing, and holds no lock."""
        try:
            table = evidence_table(standing.claim, self.place(standing.claim, repo))
        except Exception as error:
            # Every claims command comes here first, so one claim's odd evidence must not stop them all.
            problem = f"it could not be read: {type(error).__name__}: {error}".encode(errors="replace").decode()
            table = [row("evidence", "", "unchecked", problem[:300], None)]
        return check(standing.submitted, table)

    def case(self, standing: Standing, spec: str | None = None) -> Case:
        """What a reviewer is shown."""
        budget = JudgeSettings.of(self.settings).context_chars
        found = excerpts(standing.claim, self.place(standing.claim), 4 * budget)  # A character takes up to four bytes.
        return case_of(standing, self.check(standing), found, spec, budget)

    def open_routes(self) -> None:
        """Before a verdict is recorded, since a route is owed only what follows its opening."""
        Recorder(self.store).list_routes(self.settings.route)

    def settle(self) -> bool:
        """Give each claim that lacks one the policy's verdict. False if there was none."""
        if owed := self.store.read(lambda state: state.claims.unchecked()):
            self.open_routes()
        for start in range(0, len(owed), _BATCH):
            verdicts = [(one, self.check(one)) for one in owed[start : start + _BATCH]]
            self.store.write(partial(_still_owed, verdicts))
        return bool(owed)


def _still_owed(verdicts: list[tuple[Standing, ClaimChecked]], state: ReadModel) -> tuple[list[ClaimChecked], None]:
    """Another command may have been quicker, or the log restored, while the evidence was read."""
    now = ((state.claims.get(before.id), before, verdict) for before, verdict in verdicts)
    return [
        verdict for one, before, verdict in now if one and not one.checked and one.submitted == before.submitted
    ], None


@contextmanager
def open_desk(workspace: Workspace, redis_url: str | None, *, writes: bool) -> Iterator[ClaimService]:
    """Print results inside the block: Redis or a slow receiver then cannot keep them from the user."""
    with workspace.store() if writes else workspace.store_so_far() as store:
        desk = ClaimService(workspace, store)
        if writes:
            desk.open_routes()
        settled = not store.is_private and desk.settle()
        yield desk
        if writes or settled:
            publish_events(workspace, desk.settings, store, redis_url)

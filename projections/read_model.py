"""The core's projections and their queries. Add a new one to both `PROJECTIONS` and `ReadModel`."""

from pathlib import Path

from watchline import plugins
from watchline.events import times
from watchline.projections.candidates import CandidateProjection
from watchline.projections.holes import HoleProjection, Holes
from watchline.projections.inbox.changes import ChangeProjection, MarkChanges
from watchline.projections.inbox.dates import Dates
from watchline.projections.inbox.likes import Likes
from watchline.projections.inbox.projection import InboxProjection
from watchline.projections.inbox.queries import InboxQueries
from watchline.projections.items.projection import ItemProjection
from watchline.projections.items.queries import Items
from watchline.projections.items.versions import Versions
from watchline.projections.losses import LossProjection
from watchline.projections.merges import MergeProjection
from watchline.projections.news import News, NewsProjection
from watchline.projections.reports.listing import ReportProjection, Reports
from watchline.projections.routing import Routing, RoutingProjection
from watchline.projections.sources.numbers import SourceNumberProjection, SourceNumbers
from watchline.projections.sources.projection import SourceProjection
from watchline.projections.sources.queries import Sources
from watchline.projections.sources.sets import SourceSets
from watchline.projections.stories.projection import StoryProjection
from watchline.projections.stories.queries import Stories
from watchline.projections.work.projection import WorkProjection
from watchline.projections.work.queries import WorkQueue
from watchline.store.event_store import EventStore
from watchline.store.lines import Lines
from watchline.store.log import Log
from watchline.store.projection import Projection

PROJECTIONS = (
    SourceProjection,
    HoleProjection,
    ItemProjection,
    WorkProjection,
    RoutingProjection,
    CandidateProjection,
    ReportProjection,
    NewsProjection,
    InboxProjection,
    ChangeProjection,
    SourceNumberProjection,
    StoryProjection,
    LossProjection,
    MergeProjection,
)


class ReadModel:
    """What the log says, as of one of its lines. Valid only for the read or the write that it was made for."""

    def __init__(self, log: Lines) -> None:
        self.log = log
        self.sources = Sources(log)
        self.holes = Holes(log)
        self.items = Items(log)
        self.versions = Versions(log)
        self.work = WorkQueue(log)
        self.routing = Routing(log)
        self.reports = Reports(log)
        self.news = News(log)
        self.inbox = InboxQueries(log)
        self.changes = MarkChanges(log)
        self.dates = Dates(log)
        self.likes = Likes(log)
        self.source_numbers = SourceNumbers(log)
        self.source_sets = SourceSets(log)
        self.stories = Stories(log)


class Store(EventStore[ReadModel]):
    """The event store, with the core's projections and those of every feature."""

    def __init__(self, log: Log, index_path: Path | None, clock: times.Clock = times.now) -> None:
        super().__init__(
            log, index_path, (*PROJECTIONS, *plugins.subclasses("projection", Projection)), ReadModel, clock
        )

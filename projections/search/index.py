"""The search index: the sources and the search projection, in a file that only searches update."""

from pathlib import Path

from watchline.projections.search.projection import IS_SOUND, DocumentProjection, SearchProjection
from watchline.projections.sources.projection import SourceProjection
from watchline.store.log import Log
from watchline.store.on_demand import OnDemandIndex
from watchline.store.runner import Progress

__all__ = ["Progress", "SearchIndex"]


class SearchIndex(OnDemandIndex):
    def __init__(self, log: Log, path: Path, progress: Progress = lambda done, total: None) -> None:
        super().__init__(log, path, (SourceProjection, SearchProjection), progress)

    def differs(self) -> bool:
        """Whether the index is damaged, or holds other items than the log.

        Words are not compared, since that would take as long as a rebuild.
        """
        return self.differs_from((SourceProjection, DocumentProjection), IS_SOUND)

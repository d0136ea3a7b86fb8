"""Count classified items by source, without reading their events."""

from collections import Counter
from collections.abc import Sequence

import orjson
from pyroaring import BitMap

from watchline.store.queries import Queries

# Intersecting bitmaps is quicker than testing each position in SQL.
_BY_SOURCE = """
SELECT key, title, (
    SELECT json_group_array(position) FROM classified INDEXED BY classified_by_source
    WHERE source = key AND class IN (SELECT class FROM classes) AND position BETWEEN ?1 AND ?2
) FROM sources
UNION ALL
SELECT key, title, json_group_array(position) FROM repeats CROSS JOIN sources ON source = key
WHERE class IN (SELECT class FROM classes) AND position BETWEEN ?1 AND ?2 GROUP BY key
"""


class Origins(Queries):
    def counts(self, classified: Sequence[int]) -> list[tuple[str, int]]:
        """Each source's title, with how many of these `item-classified` events belong to it. Largest count first."""
        wanted = BitMap(classified)
        counts: Counter[tuple[int, str]] = Counter()
        for key, title, positions in self._db.execute(_BY_SOURCE, (wanted.min(), wanted.max())):
            if positions != "[]":
                counts[key, title] += wanted.intersection_cardinality(BitMap(orjson.loads(positions)))
        return [(title, count) for (_, title), count in counts.most_common() if count]

"""Reading the stories. An item is named by its stable id, and one that is alone is left out of every answer."""

from collections.abc import Iterable
from typing import NamedTuple

from watchline.events.stories import evidence_in_words
from watchline.projections.stories.groups import Groups, Member
from watchline.store.queries import Queries

_AMONG = "IN (SELECT value FROM json_each(?))"


class StoryProgress(NamedTuple):
    through: int
    """The items recorded up to this position have been compared."""
    position: int
    """Of the last event about stories."""


class Stories(Queries):
    def story_ids(self, items: Iterable[int]) -> dict[int, int]:
        """The id of each item's story, which is the stable id of its first item."""
        return dict(self._db.execute(f"SELECT item, story FROM story_members WHERE item {_AMONG}", (str(list(items)),)))

    def members(self, items: Iterable[int]) -> dict[int, list[int]]:
        """The members of each item's story, itself among them, oldest first."""
        return self._grouped("story", items)

    def hard_groups(self, items: Iterable[int]) -> dict[int, list[int]]:
        """The items that hard evidence ties to each, directly or through others, itself among them, oldest first."""
        return self._grouped("hard", items)

    def seen_with(self, items: Iterable[int], through: int, *, only_hard: bool) -> list[int]:
        """The members that these items' stories had at a position, as far as that can still be told."""
        query = (
            "SELECT DISTINCT mate.item FROM (SELECT DISTINCT story, CASE WHEN :only_hard THEN hard END AS hard"
            " FROM story_members WHERE since <= :through AND item IN (SELECT value FROM json_each(:items))) AS own"
            " JOIN story_members AS mate USING (story) WHERE mate.since <= :through"
            " AND coalesce(mate.hard = own.hard, 1)"
        )
        values = {"items": str(list(items)), "through": through, "only_hard": only_hard}
        return [item for (item,) in self._db.execute(query, values)]

    def member(self, item: int) -> Member | None:
        rows = self._db.execute("SELECT * FROM story_members WHERE item = ?", (item,)).fetchall()
        return Member(*rows[0]) if rows else None

    def reason(self, item: int) -> str | None:
        """Why the item is in its story, as a sentence."""
        member = self.member(item)
        return evidence_in_words(member.evidence, member.other, member.detail) if member and member.evidence else None

    def progress(self) -> StoryProgress:
        [row] = self._db.execute("SELECT * FROM story_progress")
        return StoryProgress(*row)

    def groups(self) -> Groups:
        """A copy on which to try joins."""
        return Groups(self._db)

    def holders(self, keys: Iterable[int], count: int) -> dict[int, list[int]]:
        """The latest items that have each key, oldest first."""
        query = (
            "SELECT held.key, item FROM json_each(?) CROSS JOIN story_keys AS held ON held.key = value AND item IN"
            " (SELECT item FROM story_keys WHERE story_keys.key = value ORDER BY item DESC LIMIT ?) ORDER BY item"
        )
        found: dict[int, list[int]] = {}
        for key, item in self._db.execute(query, (str(list(keys)), count)):
            found.setdefault(key, []).append(item)
        return found

    def repeated_links(self, source: int, sample: int) -> list[str]:
        """The links that several of a source's items have, among so many of its items."""
        query = "SELECT link FROM (SELECT link FROM items WHERE source = ? LIMIT ?) GROUP BY link HAVING count(*) > 1"
        return [link for (link,) in self._db.execute(query, (source, sample))]

    def _grouped(self, column: str, items: Iterable[int]) -> dict[int, list[int]]:
        wanted = set(items)
        labels = f"SELECT {column} FROM story_members WHERE item {_AMONG}"
        query = f"SELECT {column}, item FROM story_members WHERE {column} IN ({labels}) ORDER BY item"
        groups: dict[int, list[int]] = {}
        for label, item in self._db.execute(query, (str(list(wanted)),)):
            groups.setdefault(label, []).append(item)
        return {item: group for group in groups.values() if len(group) > 1 for item in group if item in wanted}

"""The index's tables."""

LAYOUT = 21
"""Raise it with any change to the tables or to how they are filled: an index of another layout is rebuilt."""

UNFINISHED = "~"
"""After a check's id, it is the version of a source whose log has items of that check but not yet its end."""

TABLES = """
CREATE TABLE head (position INTEGER, start INTEGER, hash TEXT, log_id TEXT, at TEXT);
INSERT INTO head VALUES (0, 0, '', NULL, '');
-- The events that are dated before the one that they follow, since a clock was set back.
CREATE TABLE setbacks (position INTEGER PRIMARY KEY, at TEXT);
-- `type` is null for a line that is not one of our events.
CREATE TABLE lines (position INTEGER PRIMARY KEY, start INTEGER, type TEXT);
CREATE INDEX lines_by_type ON lines (type, position) WHERE type != 'item-seen';
-- `key` outlives a rename; `id` is null once another source has been renamed to it.
CREATE TABLE sources (
    key INTEGER PRIMARY KEY, id TEXT UNIQUE, title TEXT DEFAULT '', kind TEXT DEFAULT '',
    url TEXT DEFAULT '', homepage TEXT DEFAULT '', version TEXT DEFAULT '', cursor TEXT DEFAULT '{}',
    seeded_position INTEGER, unread_since TEXT, covered_at TEXT, checked_at TEXT, pruned_before TEXT,
    outcome TEXT, reason TEXT DEFAULT '', retry_at TEXT, failures INTEGER DEFAULT 0,
    listed_at TEXT, version_at TEXT, read_at TEXT, pace TEXT,
    errors INTEGER DEFAULT 0, holds INTEGER DEFAULT 0, due_at TEXT, progress_at TEXT,
    gap_version TEXT, catalog_position INTEGER, watched_since TEXT, look_back_floor INTEGER
);
CREATE TABLE source_events (source INTEGER, position INTEGER, PRIMARY KEY (source, position)) WITHOUT ROWID;
-- Of those, the ones that rekey or damp an item.
CREATE TABLE item_events (source INTEGER, id TEXT, position INTEGER, PRIMARY KEY (source, id, position)) WITHOUT ROWID;
-- Gaps, refreshes and runs of failures. `position` is that of the event that opened each.
CREATE TABLE holes (
    source INTEGER, position INTEGER, since TEXT, until TEXT, state TEXT, reason TEXT,
    checks INTEGER DEFAULT 0, caught_up INTEGER DEFAULT 0, PRIMARY KEY (source, position)
) WITHOUT ROWID;
CREATE INDEX holes_by_end ON holes (source, until);
CREATE TABLE classified (class TEXT, position INTEGER, source INTEGER, PRIMARY KEY (class, position)) WITHOUT ROWID;
CREATE INDEX classified_by_source ON classified (source, class, position);
-- Classifications that are left out of `classified`, since it has their item already. Only a report lists them.
CREATE TABLE repeats (class TEXT, position INTEGER, source INTEGER, PRIMARY KEY (class, position)) WITHOUT ROWID;
CREATE TABLE classes (class TEXT PRIMARY KEY, items INTEGER) WITHOUT ROWID;
CREATE TABLE former_ids (id TEXT PRIMARY KEY, source INTEGER) WITHOUT ROWID;
-- `position` is that of the latest item-seen: null for an item known only from an imported snapshot.
CREATE TABLE items (
    source INTEGER, id TEXT, entry_id TEXT, hash TEXT, link TEXT, arrival INTEGER, position INTEGER,
    published TEXT, candidate INTEGER DEFAULT 0, changed_by TEXT, streak INTEGER DEFAULT 0,
    content_hash TEXT DEFAULT '', untold INTEGER DEFAULT 0, PRIMARY KEY (source, id)
) WITHOUT ROWID;
CREATE INDEX untold_items ON items (source) WHERE untold;
-- The items that their source's document has stopped listing.
CREATE TABLE absent (source INTEGER, id TEXT, since TEXT, PRIMARY KEY (source, id)) WITHOUT ROWID;
-- The versions that are no item-seen. One that only adds the content to an earlier one has its position in `completes`.
CREATE TABLE revisions (
    source INTEGER, id TEXT, position INTEGER, completes INTEGER, PRIMARY KEY (source, id, position)
) WITHOUT ROWID;
-- For each items-damped. `total` and `of_source` are running counts, so that any span's is two look-ups.
CREATE TABLE damped (position INTEGER PRIMARY KEY, source INTEGER, total INTEGER, of_source INTEGER);
CREATE INDEX damped_by_source ON damped (source, position);
-- Each run writes the whole snapshot, and would otherwise sort every source's history to do so.
CREATE TABLE snapshot_entries (source INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE earlier_versions (
    source INTEGER, id TEXT, position INTEGER, PRIMARY KEY (source, id, position)
) WITHOUT ROWID;
-- Classifications, deliveries and parkings, by the event that each answers.
CREATE TABLE results (cause INTEGER, position INTEGER, PRIMARY KEY (cause, position)) WITHOUT ROWID;
CREATE TRIGGER new_version AFTER UPDATE OF position ON items WHEN old.position IS NOT NULL
BEGIN INSERT INTO earlier_versions VALUES (old.source, old.id, old.position); END;
CREATE TABLE backlog (
    source INTEGER, since TEXT, id TEXT, hash TEXT, PRIMARY KEY (source, since, id, hash)
) WITHOUT ROWID;
CREATE TABLE failed_checks (id TEXT PRIMARY KEY) WITHOUT ROWID;
-- Causes that have no result yet.
CREATE TABLE pending (
    consumer TEXT, position INTEGER, key TEXT, attempts INTEGER DEFAULT 0, retry_at TEXT, error TEXT, failed_at TEXT,
    PRIMARY KEY (consumer, position)
) WITHOUT ROWID;
CREATE INDEX pending_by_key ON pending (key) WHERE key IS NOT NULL;
CREATE INDEX pending_by_attempts ON pending (consumer, attempts, position) WHERE consumer LIKE 'route:%';
CREATE TABLE parked (
    consumer TEXT, position INTEGER, key TEXT, error TEXT, PRIMARY KEY (consumer, position)
) WITHOUT ROWID;
-- `streak` counts the route's failures in a row, the first at `failing_since` and the last at `failed_at`.
CREATE TABLE routes (
    name TEXT PRIMARY KEY, filter TEXT, streak INTEGER DEFAULT 0, paused_until TEXT, delivered INTEGER DEFAULT 0,
    failing_since TEXT, failed_at TEXT
) WITHOUT ROWID;
CREATE TABLE attempts (consumer TEXT, at TEXT, position INTEGER, PRIMARY KEY (consumer, at, position)) WITHOUT ROWID;
CREATE TABLE subscriptions (type TEXT, name TEXT, position INTEGER, PRIMARY KEY (type, name)) WITHOUT ROWID;
-- `owed` is the position of the item that a candidate is for, or 0 if another tool wrote the candidate.
CREATE TABLE candidates (key TEXT PRIMARY KEY, position INTEGER, owed INTEGER) WITHOUT ROWID;
-- `checked` is the position of the policy's verdict.
CREATE TABLE claims (position INTEGER PRIMARY KEY, id TEXT UNIQUE, high INTEGER, checked INTEGER, verdict TEXT);
CREATE INDEX claims_for_review ON claims (position) WHERE verdict = 'NEEDS_REVIEW';
CREATE TABLE claim_reviews (claim TEXT, position INTEGER, PRIMARY KEY (claim, position)) WITHOUT ROWID;
CREATE TABLE reports (position INTEGER PRIMARY KEY, id TEXT, last INTEGER);
CREATE INDEX reports_by_id ON reports (id);
"""

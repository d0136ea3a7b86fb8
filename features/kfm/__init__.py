"""Known failure modes: from a candidate to an entry in the catalogue."""

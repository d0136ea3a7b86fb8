"""Stories: which items are about one thing, and why."""

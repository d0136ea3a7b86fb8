"""Stories: keeping them up to date with the log."""

"""The people who use a workspace: their roles, passwords and tokens."""

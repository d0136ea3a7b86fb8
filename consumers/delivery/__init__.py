"""Sending chosen events to a webhook, Slack, e-mail or a command: at least once, with a stable id."""

"""What the built-in types of watch talk to in tests. Each is a subclass of `service.Service`, and a line here."""

from importlib import import_module

_CLASSES_BY_MODULE = {
    "github": ["GitHubIssues", "GitHubPulls"],
    "jira": ["JiraCloud", "JiraDataCenter"],
    "slack": ["SlackChannel", "SlackThread", "SlackDirectMessages", "SlackMentions"],
    "mail": ["Imap", "Gmail"],
    "own": ["Approvals", "OneShot"],
    "page": ["ListPage"],
    "documents": ["JsonApi", "SitemapIndex"],
}


def services():
    return [
        getattr(import_module(f"{__name__}.{module}"), name)
        for module, names in _CLASSES_BY_MODULE.items()
        for name in names
    ]

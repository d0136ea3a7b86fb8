"""`github_issue`: a repository's issues, as they are opened and updated."""

from watchline.producers.types.watches.github import checker

CHECKER = checker("issue", "new and updated issues of a GitHub repository")

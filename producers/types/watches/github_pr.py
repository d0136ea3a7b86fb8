"""`github_pr`: a repository's pull requests, as they are opened and updated."""

from watchline.producers.types.watches.github import checker

CHECKER = checker("pr", "new and updated pull requests of a GitHub repository")

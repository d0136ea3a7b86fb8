"""The model catalog as a source. It is watched for as long as the workspace pins a model."""

from watchline.app.workspace import Workspace

_KEY = "openrouter_tier_overrides"


def how_to_stop(workspace: Workspace) -> str:
    return f'it is watched because models are pinned; to stop that, take "{_KEY}" out of {workspace.pins}'

"""The MCP tool with which an agent looks an error up."""

from typing import Annotated

from pydantic import Field

from watchline.app.application import Watchline
from watchline.app.ops import Row
from watchline.features.kfm.service import KfmService
from watchline.mcp_server.feature_tools import Tool


def kfm_match(app: Watchline, text: Annotated[str, Field(description="An error message, stack trace or log.")]) -> Row:
    """Look an error up in the team's catalogue of known failure modes.

    `matches` are the entries whose pattern is in the text, best first, each with its diagnosis and fix. `similar` ones
    only share words with it. The patterns of those in `untried` could not be searched for.
    """
    return KfmService(app).match(text)


TOOLS = (Tool(kfm_match),)

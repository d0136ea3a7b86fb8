"""`streams`."""

import typer

from watchline.cli.console import RedisOption, group, redis_url_of, workspace_of
from watchline.events.errors import UsageError

app = group("Look after the Redis streams.")


@app.command()
def reset(context: typer.Context, redis: RedisOption = None) -> None:
    """Delete the namespace's keys. The next run publishes the log again."""
    from watchline.events.streams import Streams
    from watchline.settings import load_settings

    if not (url := redis_url_of(context, redis)):
        raise UsageError("this command needs Redis; give --redis URL or set WATCHLINE_REDIS_URL")
    with Streams.at(url, load_settings(workspace_of(context)).namespace) as streams, streams.errors():
        streams.verify()
        print(f'Deleted {streams.reset()} keys of the namespace "{streams.namespace}". The log is untouched.')

"""A workspace with a push source, and sending it items."""

import io
import json
from unittest.mock import patch

DEPLOYS = '[[watch]]\nid = "deploys"\ntype = "push"\nsecret = "${PUSH_KEY}"\n'


def item(name, **fields):
    return {"id": name, "title": f"Deployed {name}", **fields}


def lines(*items):
    return "".join(json.dumps(one) + "\n" for one in items).encode()


def emit(project, data, *options, source="deploys", expect=0):
    with patch("sys.stdin", io.TextIOWrapper(io.BytesIO(data))):
        return project.call("emit", "item", "--source", source, *options, expect=expect)


def counts(result):
    return result["new"], result["edited"], result["repeated"]

"""The Python API, called from a coroutine, as in Jupyter or an async web handler."""

import asyncio

import pytest

import watchline
from support.project import source
from support.site import post


def test_the_api_works_inside_a_running_event_loop(inline, site):
    hook = site.answer("/hook", 200)
    inline.settings(f'[[watch]]\ntype = "push"\nid = "deploys"\n[[route]]\nname = "team"\nslack = "{hook}"')
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    site.feed("/a", post("1"), post("0"))

    async def handler():
        assert watchline.emit("deploys", [{"id": "d", "title": "Deployed"}], workspace=inline.root).new == 1
        assert {item["title"] for item in watchline.run(inline.root).items} == {"Post 1", "Deployed"}
        assert len(list(watchline.subscribe("item-classified", group="g", workspace=inline.root, follow=False))) == 2
        assert watchline.replay(inline.root).lines == len(inline.lines())
        with pytest.raises(watchline.WatchlineError, match="not present in whitelist"):
            watchline.run(inline.root, feed="nothing")

    asyncio.run(handler())

"""The changes that were held back as noise."""

from starlette.requests import Request
from starlette.responses import Response

from watchline.app.ops import Row
from watchline.app.ops.damped import held_back
from watchline.projections.read_model import ReadModel
from watchline.web.pages import WebPage
from watchline.web.site import WebContext
from watchline.web.templating import PAGE, number_in, page


def damped(site: WebContext, request: Request) -> Response:
    typed, report = (request.query_params.get(name, "").strip() for name in ("source", "report"))
    watched, before = site.watched(), number_in(request, "before")

    def read(state: ReadModel) -> Row:
        return held_back(state, watched.id_of(state, typed), report or None, PAGE // 2, before)

    return page(request, "damped.html", source=typed, report=report, **site.read(read))


PAGES = (WebPage("/damped", damped),)

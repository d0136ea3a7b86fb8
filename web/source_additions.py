"""Adding a source from its address, and importing and exporting OPML. Paths use `-`, which is no source's id."""

from contextlib import suppress

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import Response

from watchline.app.config.discovery import Candidate
from watchline.app.people.roles import Right
from watchline.app.sources.results import NewSource, Preview
from watchline.events.errors import SourceError, UsageError
from watchline.text.headings import heading
from watchline.text.masking import recorded_address, tokens_masked
from watchline.web.forms import field
from watchline.web.pages import WebAction, WebPage
from watchline.web.site import WebContext
from watchline.web.source_checks import source_service, to_check
from watchline.web.templating import page

_LATEST = 5
_LARGEST_OPML_MB = 5


def ask_address(site: WebContext, request: Request) -> Response:
    return _address_page(request, request.query_params.get("url", ""))


def preview(site: WebContext, request: Request, form: FormData) -> Response:
    return _preview_page(site, request, _asked(form))


def add(site: WebContext, request: Request, form: FormData) -> Response:
    service, asked = source_service(site), _asked(form)
    try:
        found = service.preview(asked)
        if (chosen := found.probed.chosen) and field(form, "shown") not in ("", _address(chosen)):
            raise UsageError("the page has changed since its preview; check this one, and add it again")
        added = service.add(found)
    except SourceError as error:
        return _address_page(request, asked.url, str(error))
    except UsageError as error:
        return _preview_page(site, request, asked, str(error))
    return to_check(service.start_check([added.source.id]), then_items=True)


def ask_file(site: WebContext, request: Request) -> Response:
    return page(request, "import_sources.html", done=None, mistake="")


def import_opml(site: WebContext, request: Request, form: FormData) -> Response:
    service, upload, check = source_service(site), form.get("file"), None
    try:
        if not isinstance(upload, UploadFile) or not upload.filename:
            raise UsageError("Choose the OPML file that your feed reader exported")
        if (upload.size or 0) > _LARGEST_OPML_MB << 20:
            raise UsageError(f"The file is larger than {_LARGEST_OPML_MB} MB; use `watchline sources import`")
        done = service.import_opml(upload.file.read(), upload.filename[:100])
    except UsageError as error:
        return page(request, "import_sources.html", 400, done=None, mistake=tokens_masked(str(error)))
    if done.added:
        with suppress(UsageError):  # A broken watch stops every check, and the sources page says so.
            check = service.start_check([source.id for source in done.added])
    return page(request, "import_sources.html", done=done, check=check, mistake="")


def export_opml(site: WebContext, request: Request) -> Response:
    download = {"content-disposition": 'attachment; filename="watchline.opml"'}
    return Response(source_service(site).export_opml().document, headers=download, media_type="text/x-opml")


def _asked(form: FormData) -> NewSource:
    url, title, folder, kind, pick = (field(form, name) for name in ("url", "title", "folder", "kind", "pick"))
    return NewSource(url, title.strip(), folder, kind, int(pick) if pick.isdecimal() and len(pick) < 5 else None)


def _address_page(request: Request, url: str, problem: str = "") -> Response:
    status, problem = 400 if problem else 200, problem.removeprefix(f"{url}: ")
    return page(request, "add_source.html", status, url=url, problem=tokens_masked(problem), preview=None)


def _preview_page(site: WebContext, request: Request, asked: NewSource, mistake: str = "") -> Response:
    """Show the preview. `mistake` is about the title, the folder or the kind, which are shown again as typed."""
    service = source_service(site)
    try:
        found = service.preview(NewSource(asked.url, pick=asked.pick))
    except (UsageError, SourceError) as error:
        return _address_page(request, asked.url, str(error))
    return page(
        request,
        "add_source.html",
        400 if mistake or found.problem else 200,
        url=asked.url,
        asked=asked,
        preview=found,
        problem=tokens_masked(found.problem.replace(", so nothing was added", "")),  # The page already says that.
        mistake=tokens_masked(mistake),
        address=recorded_address(found.feed.url),
        choices=_choices(found),
        latest=[(heading(one.title, one.summary, one.link), one.published) for one in found.latest(_LATEST)],
        folders=service.folders(),
        kinds=service.kinds(),
    )


def _address(choice: Candidate) -> str:
    return choice.selector or recorded_address(choice.url)


def _choices(found: Preview) -> list[dict[str, object]]:
    probed = found.probed
    return [
        {
            "number": number,
            "label": one.label,
            "address": _address(one),
            "is_watch": bool(one.watch),
            "is_chosen": one == probed.chosen,
            "problem": probed.problems.get(one),
            "is_refused": bool(one.refusal),
        }
        for number, one in enumerate(probed.candidates, 1)
    ]


PAGES = (
    WebPage("/sources/-/add", ask_address, right=Right.CONFIGURE),
    WebPage("/sources/-/import", ask_file, right=Right.CONFIGURE),
    WebPage("/sources/-/export", export_opml, right=Right.CONFIGURE),
)
ACTIONS = (
    WebAction("/sources/-/preview", preview, Right.CONFIGURE),
    WebAction("/sources/-/add", add, Right.CONFIGURE),
    WebAction("/sources/-/import", import_opml, Right.CONFIGURE),
)

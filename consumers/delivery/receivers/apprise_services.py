"""One message to one of Apprise's services, in that service's format and within its length."""

import re
import warnings
from functools import partial
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, OverflowMode
from apprise.conversion import convert_between
from apprise.plugins import N_MGR
from apprise.utils.parse import parse_urls

from watchline.consumers.delivery.content import Content, Line, Span, joined, plain
from watchline.consumers.delivery.receivers.apprise_attempt import AppriseAttempt
from watchline.consumers.delivery.receivers.chat import defused
from watchline.events.errors import DeliveryError
from watchline.system.secrets import Secrets
from watchline.text.headings import cut

TEXT, MARKDOWN, HTML = NotifyFormat.TEXT, NotifyFormat.MARKDOWN, NotifyFormat.HTML

_ON_THIS_MACHINE = {"blink1", "dbus", "gio", "glib", "gnome", "kde", "macosx", "qt", "syslog", "windows"}
_SHOW_MARKDOWN = {"discord", "fluxer", "guilded", "mattermost", "misskey", "nextcloudtalk", "revolt", "ryver", "zulip"}
"""The Apprise modules of the services that render Markdown in what Apprise treats as plain text."""
_MAY_SHOW_MARKDOWN = {"matrix", "slack"}
_NTFY_BYTES = 2500
"""A longer message may become an attachment: Apprise allows 8,000 bytes of JSON, in which an emoji takes twelve."""
_BRAND: dict[str, Any] = {
    **dict.fromkeys(("app_id", "app_desc"), "Watchline"),
    **dict.fromkeys(("app_url", "image_url_mask", "image_url_logo"), ""),
}
_MARKS = re.compile(r"[\\`*_~|\[\]<>]|^[#+-]")
_MARKS_BEFORE_HTML = re.compile(r"[\\`*_\[\]>]|^[#+-]")
"""Apprise's converter to HTML knows fewer escapes, and would show the others' backslashes."""

# Load the services now, before any attempt's clock starts. One of them imports a deprecated module.
warnings.filterwarnings("ignore", "'imghdr' is deprecated", DeprecationWarning)
N_MGR.load_modules()


def notify(address: str, content: Content, limit: int, seconds: float, *, allow_http: bool) -> None:
    url = Secrets(address).expanded_url()
    attempt = AppriseAttempt(url, seconds, allow_http=allow_http)
    attempt.run(lambda: _send(_service(url), attempt, content, limit))


def _service(url: str) -> NotifyBase:
    """Make the service for an address. Apprise's own errors quote the address, so none of them is passed on."""
    if len(parse_urls(url)) > 1:
        raise DeliveryError("it has several addresses; give each a route, so that one's failure repeats no other")
    scheme = url.partition("://")[0].lower()
    if scheme in _ON_THIS_MACHINE:
        raise DeliveryError(f"{scheme}:// acts on the machine that sends; use a command route for that")
    # With no path for storage or plugins, and no templates or keys of its own, Apprise touches no file.
    asset = AppriseAsset(allow_templates=False, pem_autogen=False, pgp_autogen=False, http_redirects=False, **_BRAND)
    if (service := Apprise.instantiate(url, asset)) is not None:
        return service
    if scheme not in N_MGR:
        raise DeliveryError("its address names no service that Apprise knows; write one such as ntfys://host/topic")
    kind = N_MGR[scheme]
    fault = "its address is not valid for" if kind.enabled else "Apprise needs another package for"
    raise DeliveryError(f"{fault} {kind.service_name}; see {kind.setup_url}")


def _send(service: NotifyBase, attempt: AppriseAttempt, content: Content, limit: int) -> bool:
    if service.protocol and service.secure_protocol and service.password and not service.secure:
        attempt.refuse_if_exposed(service.host)  # Not every service is reached over HTTP.
    name = type(service).__module__.split(".")[2]
    ours, theirs = _formats(service, name, content)
    marks = _MARKS_BEFORE_HTML if theirs == HTML or name == "matrix" else _MARKS
    written = partial(_markdown, marks) if ours == MARKDOWN else _text
    # Measure in bytes: some services do, and no service counts more than that.
    room = min(limit, _NTFY_BYTES if name == "ntfy" else service.body_maxlen - service.overflow_buffer)
    body = joined(content.within(room, lambda line: len(written(line).encode())), written)
    if service.body_max_line_count:
        body = " ".join(body.split())  # Apprise would drop the later lines, and a digest's ending with them.
    # For a service with no title, Apprise would put the title before the body, which opens with the same words.
    has_title = service.title_maxlen > 0 and not service.overflow_amalgamate_title
    title = cut(defused(Span(content.subject)).text, min(service.title_maxlen, 200)) if has_title else ""
    # A pause between recipients would use up the attempt's time. A service that needs a pause answers 429.
    vars(service)["throttle"] = lambda *_, **__: None
    try:
        # Unlike `Apprise.notify`, this makes one attempt, and reports the failure of an "optional" address.
        return service.notify(
            body=convert_between(ours, theirs, body),
            title=title,
            body_format=theirs,
            body_passthrough=False,
            overflow=OverflowMode.UPSTREAM,
        )
    finally:
        attempt.conclude()


def _formats(service: NotifyBase, name: str, content: Content) -> tuple[NotifyFormat, NotifyFormat]:
    """The format to write, and the one that the service is given. A template's markup is Markdown."""
    has_markup = any(line.role == "template" for lines in (content.opening, *content.stories[:1]) for line in lines)
    if name in _SHOW_MARKDOWN or (has_markup and name in _MAY_SHOW_MARKDOWN):
        return MARKDOWN, service.resolve_format(MARKDOWN)
    theirs = service.resolve_format(TEXT)
    return MARKDOWN if theirs == MARKDOWN or (has_markup and theirs == HTML) else TEXT, theirs


def _text(line: Line) -> str:
    return plain(line, lambda span: defused(span).marked())


def _markdown(marks: re.Pattern[str], line: Line) -> str:
    def written(span: Span) -> str:
        if span.style in ("markup", "address"):
            return span.text
        text = span._replace(text=marks.sub(r"\\\g<0>", span.text)).marked()
        return f"[{text}]({span.link})" if span.link else text

    # Two spaces end a line in strict Markdown, as Teams reads it.
    return "".join(written(defused(span)) for span in line.spans) + "  "

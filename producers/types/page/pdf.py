"""The text and the links of a PDF."""

import logging
import time
from collections.abc import Iterator
from io import BytesIO

from pypdf import PageObject, PdfReader, apply_configuration
from pypdf.errors import FileNotDecryptedError, LimitReachedError
from pypdf.generic import DictionaryObject

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.parsing.decoding import cut_off
from watchline.text.markup import plain

# pypdf warns of each flaw that it repairs, and quotes the file.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def is_pdf(body: bytes, media_type: str) -> bool:
    """Whether the body is a PDF. The content decides, since many PDFs are sent as `application/octet-stream`."""
    return body.startswith(b"%PDF-") or (media_type == "application/pdf" and b"%PDF-" in body[:1024])


def read_pdf(body: bytes, limits: Limits) -> tuple[str, list[str]]:
    """The lines and links of all its pages. If any page cannot be read, that is a `SourceError`."""
    # pypdf would go back to an earlier end mark, and so to an earlier revision.
    if b"%%EOF" not in body.rstrip(b"\0 \r\n")[-1024:]:
        raise cut_off()
    deadline = time.process_time() + limits.fetch_seconds

    def check_time(*_: object) -> None:
        if time.process_time() > deadline:
            raise SourceError(
                f"the PDF takes over {limits.fetch_seconds:g} s to read; raise limits.fetch-seconds in watchline.toml"
            )

    texts: list[str] = []
    links: list[str] = []
    room = limits.body_bytes
    too_large = SourceError(f"the PDF unpacks to over {limits.body_mb:g} MB; raise limits.body-mb in watchline.toml")
    try:
        with apply_configuration(zlib_maximum_output_length=room, lzw_maximum_output_length=room):
            for page in PdfReader(BytesIO(body)).pages:
                texts.append(page.extract_text(visitor_operand_before=check_time))
                links += _links(page)
                check_time()
                if (room := room - len(texts[-1])) < 0:
                    raise too_large
    except SourceError:
        raise
    except FileNotDecryptedError:
        raise SourceError("the PDF needs a password; watch a copy that has none") from None
    except LimitReachedError as error:
        raise too_large if "decompress" in str(error) else SourceError("the PDF is too complex to read") from None
    except Exception:  # pypdf raises errors of every built-in kind for a damaged file.
        raise SourceError("the PDF is damaged and cannot be read") from None
    if not plain(text := "\n".join(texts)):
        raise SourceError("the PDF has no text, as a scan has none; watch the page that links to it")
    return text, links


def _links(page: PageObject) -> Iterator[str]:
    for annotation in page.annotations or ():
        found = annotation.get_object()
        for key in ("/A", "/URI"):
            found = found[key] if isinstance(found, DictionaryObject) and key in found else None
        if isinstance(found, str):
            yield found

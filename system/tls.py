"""Which certificate authorities are trusted."""

import os
import ssl
from functools import cache

import certifi

from watchline.events.errors import SourceError


@cache
def tls_context() -> ssl.SSLContext:
    """The context for HTTP. It is shared, because loading the certificates takes far longer than making a client."""
    context = new_tls_context()
    context.set_alpn_protocols(["http/1.1"])
    return context


def new_tls_context() -> ssl.SSLContext:
    """A context for other protocols, whose servers may refuse a client that announces HTTP."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    try:
        if folder and not file:
            return ssl.create_default_context(capath=folder)
        return ssl.create_default_context(cafile=file or certifi.where())
    except OSError as error:
        raise SourceError(f"SSL_CERT_FILE or SSL_CERT_DIR cannot be read ({error})", "misconfig") from None

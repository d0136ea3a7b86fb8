"""Advice on what to do about a failed check. No I/O.

The log records only a failure's message, so the cause is recognised from the message's text.
"""

import re

_WAIT = "Watchline tries again at each check, and tells you if it may have missed something."
_CAUSES = (
    (
        r"HTTP (404|410)\b(?!.*;)",
        "The address is gone. Find the new one on the source's site and put it in place of this one, or remove the"
        " source.",
    ),
    (
        r"HTTP (401|403)\b(?!.*;)",
        "The server refuses Watchline. If the source is private, renew its password or token. If it is public, ask"
        " its owner to let feed readers in.",
    ),
    (
        r"HTTP 429\b|Retry-After|rate.?limit",
        "The server asks for fewer requests, and Watchline waits as long as it is told to. If this lasts, check "
        "the source less often.",
    ),
    (r"HTTP 5\d\d\b", f"The fault is on the server, and usually passes. {_WAIT}"),
    (
        r"^timed out",
        "The server is slow or out of reach. If the address opens in a browser, raise `limits.fetch-seconds` in "
        "`watchline.toml`.",
    ),
    (
        r"environment variable \S+ is not set",
        "Set that variable for the process that checks this source, and start the process again.",
    ),
    (
        r"fetch job was lost|older release|worker.s release",
        "Look at the log of the worker that checks it, and see that it runs the same release as `serve`.",
    ),
    (r"; ", "Make the change that the message names. The next check then carries on from the last good one."),
    (
        r"host name could not be resolved",
        "Check the host name's spelling, and this machine's network. If the site has closed, remove the source.",
    ),
    (
        r"TLS certificate",
        "Only the site's owner can renew a certificate. If it comes from your own authority, name that authority's"
        " file in `SSL_CERT_FILE`.",
    ),
    (r"the proxy refused", "Check `HTTPS_PROXY` and `NO_PROXY`, or ask the proxy's admin to allow this host."),
    (
        r"^the connection|^could not connect",
        "The server cannot be reached. If the address opens in a browser, check this machine's network, firewall "
        "and proxy.",
    ),
    (
        r"HTML page|not a feed",
        "Open the address in a browser. If it shows a page or a sign-in form, find the feed's own address and put "
        "that in place of this one.",
    ),
    (r"cut off|is empty|broken|damaged", f"The source sent a damaged document. If this lasts, tell its owner. {_WAIT}"),
    (r"there is no file|cannot be read \(", "Put the file back where Watchline can read it, or correct its path."),
)
_MAY_HAVE_MOVED = r"HTTP (401|403|404|410)\b|outside the whitelist|host name could not be resolved|HTML page|not a feed"


def after_failure(source_id: str, reason: str) -> str:
    """Return the advice for a failure's message. Commands and file names are in backticks."""
    step = next((step for pattern, step in _CAUSES if re.search(pattern, reason)), _WAIT)
    if re.search(_MAY_HAVE_MOVED, reason):
        step += f" If it is a feed that has moved, `watchline sources fix {source_id}` looks for its new address."
    return f"{step} To try now, run `watchline run --source {source_id}`."

"""Telling a mistake in a Redis URL from an outage. No option's value is ever repeated, since it may be a secret."""

import inspect
import os
import re
import ssl
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import redis

URL = "the Redis URL (--redis or WATCHLINE_REDIS_URL)"
SENTINEL_FORM = "redis+sentinel://HOST:26379,HOST:26379/NAME/0"

_FILES = ("ssl_certfile", "ssl_keyfile", "ssl_ca_certs")
_ANOTHER_NAME = (62, 64)
"""OpenSSL's verify codes for a host name and an IP address that the certificate lacks."""
_UNKNOWN_ISSUER = (2, 7, 18, 19, 20, 21)
_CLIENT_CERTIFICATE = "add ssl_certfile=FILE and ssl_keyfile=FILE to the URL"


class FailoverError(redis.ConnectionError):
    """There is no primary at the moment. The message is worded to follow "Redis at ADDRESS"."""


class WrongServerError(redis.ConnectionError):
    """The URL does not fit the servers that it names. The message is worded to follow "Redis at ADDRESS"."""


def refused_url(error: Exception, url: str) -> str:
    """Say why the URL was refused, and how to correct it.

    An unknown option is quoted only if it resembles a real one: it may be part of a password that was not
    percent-encoded.
    """
    is_sentinel = "sentinel" in url.partition(":")[0].lower()
    if unknown := re.search(r"unexpected keyword argument '(\w+)'", str(error)):
        known = {name for kind in redis.SSLConnection.__mro__[:-1] for name in inspect.signature(kind).parameters}
        if (name := unknown[1]).startswith("ssl_") and name in known:
            return f"has {name}, which needs TLS; start it with {'rediss+sentinel' if is_sentinel else 'rediss'}://"
        known |= (logins := {"sentinel_username", "sentinel_password"})
        if name in logins:
            return f"has {name}, which is for Sentinel; write it as {SENTINEL_FORM}"
        if close := get_close_matches(name.lower(), known, 1, 0.75):
            return f'has the unknown option "{name}"; did you mean "{close[0]}"?'
        return 'has an unknown option after its "?"; remove that, or percent-encode the password'
    if is_sentinel:
        return (
            f"is not valid; write it as {SENTINEL_FORM}, where NAME is the Sentinels' name for the primary, "
            "with any password percent-encoded"
        )
    return (
        "is not valid; write it as redis://HOST:6379/0, rediss://:${PASSWORD}@HOST:6379/0 or unix:///PATH, "
        "with the password percent-encoded"
    )


def tls_mistake(options: Mapping[str, Any], error: BaseException) -> str | None:
    """Return the TLS mistake and its fix, or None unless the error clearly shows one."""
    for name in _FILES:
        if (path := options.get(name)) and ("\0" in path or not os.access(path, os.R_OK) or Path(path).is_dir()):
            return f"the file that {name} names is missing or cannot be read; correct that path in the URL"
    cause = error.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        if cause.verify_code in _ANOTHER_NAME:
            return "its certificate is for another name; give the URL a host that the certificate names"
        if cause.verify_code in _UNKNOWN_ISSUER:
            return "its certificate is from an unknown CA; name that CA's file with ssl_ca_certs=FILE in the URL"
        return f"its certificate is not valid ({cause.verify_message}); replace it on the server"
    if not isinstance(cause, ssl.SSLError):
        return None
    if "NO_CERTIFICATE_OR_CRL_FOUND" in (said := str(cause)) or "[X509] PEM lib" in said:
        return "the file that ssl_ca_certs names holds no certificate; give the CA's, in PEM form"
    if "[SSL] PEM lib" in said or "KEY_VALUES_MISMATCH" in said:
        return "ssl_certfile and ssl_keyfile are not a certificate and its key; give both, in PEM form"
    if "WRONG_VERSION_NUMBER" in said:
        return "that port does not speak TLS; give the TLS port, or start the URL with redis://"
    if "ALERT_CERTIFICATE_REQUIRED" in said:
        return f"it wants a client certificate; {_CLIENT_CERTIFICATE}"
    if re.search(r"ALERT_(UNKNOWN_CA|\w*CERTIFICATE|DECRYPT_ERROR)", said):
        return "it refused the client certificate; give ssl_certfile a current one, from a CA that it trusts"
    return None


def tls_suspicion(scheme: str, options: Mapping[str, Any], error: BaseException) -> str | None:
    """Return a hint about TLS if the server hung up or was silent, since it may expect another kind of connection."""
    cause = error.__context__
    hung_up = isinstance(cause, ConnectionResetError | BrokenPipeError | ssl.SSLError) or "closed by" in str(error)
    scheme, plus, more = scheme.lower().partition("+")
    if scheme == "redis" and (hung_up or isinstance(error, redis.InvalidResponse)):
        return f"if that port speaks TLS, start the URL with rediss{plus}{more}://"
    if scheme == "rediss" and hung_up:
        if options.get("ssl_certfile"):
            return "if it is up, it may have refused the client certificate in ssl_certfile"
        return f"if it wants a client certificate, {_CLIENT_CERTIFICATE}"
    if scheme == "rediss" and isinstance(error, redis.TimeoutError):
        return f"start it or correct the URL, which begins redis{plus}{more}:// for a port with no TLS"
    return None

"""`${NAME}` in a URL or a header: filled in for the request, and taken out of all that comes back."""

import os
import re
from base64 import b64encode
from urllib.parse import quote, unquote

from watchline.events.errors import SourceError
from watchline.events.sources import Source
from watchline.text.masking import HIDDEN, SECRET_NAME, credentials_in
from watchline.text.scrubbing import Scrubber, in_url, stand_ins_for

_CREDENTIALS = re.compile(r"\w+://([^/?#]*)@")
_ORIGIN_OR_FRAGMENT = re.compile(r"^\w+://[^/?#]*|#.*")


class Secrets:
    def __init__(
        self,
        url: str,
        headers: tuple[tuple[str, str], ...] = (),
        basic_auth: str = "",
        credentials: tuple[str, ...] = (),
    ) -> None:
        self._credentials = credentials
        self._url = url
        self._headers = headers
        self._basic_auth = basic_auth
        templates = " ".join([url, basic_auth, *(value for _, value in headers)])
        self.names = (*SECRET_NAME.findall(templates), *credentials)
        named = {_variable(name): f"${{{name}}}" for name in self.names}
        # A server that repeats the request's headers shows a login in this form.
        if basic_auth:
            named[_basic(basic_auth)] = HIDDEN
        elif login := _CREDENTIALS.match(url):
            named[_basic(unquote(login[1]) + ("" if ":" in login[1] else ":"))] = HIDDEN
        self._scrubber = Scrubber()
        self._scrubber.learn(stand_ins_for(url, _expanded) | named)

    def hide(self, value: str) -> None:
        """Also scrub a value that the caller made from a credential, such as an encoded login."""
        self._scrubber.learn({value: HIDDEN})

    def hide_those_in(self, url: str) -> None:
        """Also scrub the secrets that another address spells out."""
        self._scrubber.learn(stand_ins_for(url))

    @classmethod
    def of(cls, source: Source) -> "Secrets":
        watch = source.watch
        secrets = cls(source.url, source.auth_headers, source.basic_auth, watch.credentials if watch else ())
        if watch and watch.is_local:
            # A watch's own address is masked already. Its fields are as they were typed.
            secrets.hide_those_in(" ".join(map(str, watch.fields.values())))
        return secrets

    def credentials(self) -> dict[str, str]:
        """The values of a watch's credentials, by variable name."""
        return {name: _required(name) for name in self._credentials}

    def unset(self) -> list[str]:
        """The environment variables that the source names and that are not set in this process."""
        return [name for name in dict.fromkeys(self.names) if not _variable(name)]

    def expanded_url(self) -> str:
        if "$" not in self._url:
            return self._url
        credentials = _CREDENTIALS.match(self._url)

        def value(name: re.Match[str]) -> str:
            secret = _required(name[1])
            if name[0] == self._url:
                return secret
            return quote(secret, safe="") if credentials and name.end() <= credentials.end() else in_url(secret)

        return SECRET_NAME.sub(value, self._url)

    def expanded_headers(self) -> dict[bytes, bytes]:
        """The headers with their secrets filled in. Send them only to the source's own host."""
        headers = {name.encode(): SECRET_NAME.sub(_in_header, value).encode() for name, value in self._headers}
        if self._basic_auth:
            for name in SECRET_NAME.findall(self._basic_auth):
                _required(name)
            headers[b"Authorization"] = f"Basic {_basic(self._basic_auth)}".encode()
        return headers

    def are_in(self, target: bytes) -> bool:
        """Whether a request's path and query hold a secret. A value that is hidden only on a guess does not count."""
        names = (*SECRET_NAME.findall(_ORIGIN_OR_FRAGMENT.sub("", self._url)), *self._credentials)
        spelt_out = credentials_in(_expanded(self._url).partition("#")[0])
        values = [*map(_variable, names), *(one.value for one in spelt_out if not (one.after or one.is_guess))]
        sent = unquote(target)
        return any(unquote(value) in sent for value in values if value)

    def restored(self, url: str) -> str:
        """An address from a scrubbed page, with the tokens that the source's own address spells out put back."""
        for credential in credentials_in(self._url):
            if not credential.after:
                url = url.replace(credential.before + HIDDEN, credential.before + credential.value)
        return url

    def scrub(self, text: str) -> str:
        return self._scrubber.scrub(text)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _expanded(written: str) -> str:
    return SECRET_NAME.sub(lambda name: _variable(name[1]), written)


def _required(name: str) -> str:
    if not (secret := _variable(name)):
        raise SourceError(f"the environment variable {name} is not set", "misconfig")
    return secret


def _in_header(name: re.Match[str]) -> str:
    # The HTTP library would refuse the value too, but would quote it in a form that scrubbing misses.
    if not re.fullmatch("[ -~]+", secret := _required(name[1])):
        raise SourceError(
            f"the environment variable {name[1]} cannot go in a header; set it to one line of ASCII", "misconfig"
        )
    return secret


def _basic(login: str) -> str:
    return b64encode(_expanded(login).encode(errors="surrogateescape")).decode()


NO_SECRETS = Secrets("")

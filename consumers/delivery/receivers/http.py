"""What the receivers that are posted to over HTTP share."""

from typing import Annotated

from pydantic import AfterValidator

from watchline.consumers.delivery.receivers.receiver import Receiver
from watchline.text.links import is_web
from watchline.text.masking import SECRET_NAME


def _checked_address(url: str) -> str:
    if url and not is_web(url) and not SECRET_NAME.fullmatch(url):
        raise ValueError('give an http(s) address, or "${NAME}" for one in the environment')
    return url


WebAddress = Annotated[str, AfterValidator(_checked_address)]


class HttpReceiver(Receiver, frozen=True):
    allow_http: bool = False

    @property
    def allows_http(self) -> bool:
        return self.allow_http

    def post(self, body: bytes, headers: dict[str, str], timeout_seconds: float) -> None:
        """Post JSON to the receiver's address. Any answer but a success raises DeliveryError."""
        # Imported here because every command reads the routes, and few of them should wait for httpx to load.
        from watchline.consumers.delivery.receivers.posting import post_json

        post_json(self.address, body, headers, timeout_seconds, allow_http=self.allow_http)

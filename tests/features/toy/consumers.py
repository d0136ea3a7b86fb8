from urllib.parse import urlsplit

from watchline.consumers.registry import Consumer

from .events import HostFound, LinkKept


def find_host(event):
    if isinstance(event.payload, LinkKept):
        return HostFound(cause=event.position, host=urlsplit(event.payload.link).hostname)
    return None


CONSUMERS = (Consumer("hosts", find_host),)

from watchline.events.payloads import Payload


class LinkKept(Payload):
    type = "link-kept"
    gist = "kept {link}"
    route_names = (type,)
    link: str

    def message_lines(self):
        return [f"Bookmarked {self.link}"]


class HostFound(Payload):
    type = "host-found"
    cause: int
    host: str

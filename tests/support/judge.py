"""A chat endpoint on a loopback address, which says what a test tells it to."""

import json


def completion(content, finish_reason="stop", **message):
    """A reply. Content that is not text is sent as JSON."""
    text = content if isinstance(content, str | None) else json.dumps(content)
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 1_000_500}  # Neither low nor round, so no prompt looks cut.
    body = json.dumps({"object": "chat.completion", "model": "tiny-2026", "choices": [choice], "usage": usage}).encode()
    return lambda request: request.reply(200, body)


def refusal(status, message="no", **headers):
    return lambda request: request.reply(status, json.dumps({"error": {"message": message}}).encode(), **headers)


def silence(request):
    request.server.site.closing.wait(60)


class LoopbackJudge:
    def __init__(self, site):
        self.site = site
        self.url = site.url("/v1")
        self.replies = []
        site.handle("/v1/chat/completions", self._reply)

    def will(self, *replies):
        """One for each request, and the last for all that follow."""
        self.replies = list(replies)

    def _reply(self, request):
        (self.replies.pop(0) if len(self.replies) > 1 else self.replies[0])(request)

    def table(self, *lines):
        return "\n".join(["[judge]", f'url = "{self.url}"', 'model = "tiny"', *lines])

    @property
    def requests(self):
        return [json.loads(visit.body) for visit in self.site.visits]

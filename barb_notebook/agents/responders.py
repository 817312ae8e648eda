"""Where a turn's replies come from: a model, a saved answer, or nowhere."""

from collections.abc import Callable, Iterable
from typing import Protocol

from barb_notebook.agents import providers
from barb_notebook.agents.messages import Reply, Request
from barb_notebook.agents.providers.endpoint import Endpoint

OnText = Callable[[str], None]


class Responder(Protocol):
    replays: bool

    def reply(self, stage: str, endpoint: Endpoint, request: Request, on_text: OnText) -> Reply: ...


class Abandoned(Exception):
    """The turn ends here, however deep in tools it is, because the responder has no reply for it."""

    def __init__(self, request: Request) -> None:
        self.request = request


class Live:
    replays = False

    def reply(self, stage: str, endpoint: Endpoint, request: Request, on_text: OnText) -> Reply:
        return providers.send(endpoint, request, on_text)


class Recorded:
    """Hands out saved replies in order. With none it stops at the first request, which makes a dry run."""

    replays = True

    def __init__(self, replies: Iterable[tuple[str, Reply]] = ()) -> None:
        self._replies = iter(replies)

    def reply(self, stage: str, endpoint: Endpoint, request: Request, on_text: OnText) -> Reply:
        saved_stage, reply = next(self._replies, (None, Reply()))
        if saved_stage != stage:
            raise Abandoned(request)
        on_text(reply.text)
        return reply

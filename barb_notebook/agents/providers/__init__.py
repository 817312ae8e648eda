"""A provider is one function: `stream(endpoint, request)` yields text as it comes, then the whole Reply."""

from collections.abc import Callable
from contextlib import closing
from importlib import import_module

from barb_notebook.agents.messages import Reply, Request
from barb_notebook.agents.providers.endpoint import Endpoint
from barb_notebook.agents.providers.failures import StreamFailure, explain


def send(endpoint: Endpoint, request: Request, on_text: Callable[[str], None]) -> Reply:
    """One model call. Whatever goes wrong on the way is a ModelError."""
    endpoint.check_usable()
    provider = import_module(f"{__name__}.{endpoint.family}")
    with closing(provider.stream(endpoint, request)) as events:
        while True:
            try:
                event = next(events, None)
            except Exception as error:
                # The SDK's exception holds the request, key included, so it is not chained.
                raise explain(error, endpoint) from None
            if event is None:
                raise explain(StreamFailure(), endpoint)
            if isinstance(event, Reply):
                return event
            on_text(event)

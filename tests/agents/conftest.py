from contextlib import suppress
from functools import cache

import pydantic
import pytest

import barb_notebook as barb
from tests.agents.samples import daily_bars
from tests.agents.scripted import ClaudeServer, CompletionsServer, GeminiServer, ResponsesServer


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def stocks(tmp_path_factory):
    store = barb.Store(tmp_path_factory.mktemp("project") / "bars")
    for seed, symbol in enumerate(["AAA", "BBB", "CCC"]):
        store.add(barb.load(daily_bars(seed), symbol=symbol, kind="stocks"))
    return store


@pytest.fixture
def claude():
    with ClaudeServer() as server:
        yield server


@cache
def _kept_model(name, body, settings):
    return pydantic.create_model(name, body=body, __config__=dict(settings))


@pytest.fixture
def gemini(monkeypatch):
    # Its SDK builds the same pydantic model again for each streamed event, which is most of a test's time.
    with suppress(ImportError, AttributeError):
        monkeypatch.setattr(
            "google.genai._gaos.utils.serializers.create_model",
            lambda name, body, __config__: _kept_model(name, body, tuple(__config__.items())),
        )
    with GeminiServer() as server:
        yield server


@pytest.fixture
def completions():
    with CompletionsServer() as server:
        yield server


@pytest.fixture
def responses():
    with ResponsesServer() as server:
        yield server


@pytest.fixture(params=["claude", "gemini", "completions", "responses"])
def any_server(request):
    """For what each protocol does in its own way. What lies above them needs only `server`."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["claude", "gemini"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def chat(server, demo):
    return server.chat(demo)

import pytest


@pytest.fixture
def chat(server, demo):
    yield server.chat(demo, agent="sql")
    assert server.rejections == [] and not server.script

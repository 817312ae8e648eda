import pytest

from tests.browser.harness import CHROMIUM, running_lab
from tests.support import require


# Not for the whole session: Playwright keeps an event loop running, which other tests must not meet.
@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    require(CHROMIUM, "Chromium is not on PATH")
    with running_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab
        assert lab.outside_requests == []


@pytest.fixture(scope="module")
def notebook(lab):
    """One notebook and kernel for a file's tests, with the extension loaded. Each test adds its own cells."""
    notebook = lab.new_notebook()
    notebook.run("%load_ext barb_notebook")
    yield notebook
    notebook.close()

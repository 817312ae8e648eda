import gc
import os
import re
import signal

import certifi
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import barb_notebook as barb
from barb_notebook.runtime.files import write_whole
from tests.support import ROOT, SHARED, require

os.environ["BARB_CACHE_DIR"] = str(ROOT / ".barb_cache")  # keeps tests out of the user's own cache
os.environ["XDG_STATE_HOME"] = str(ROOT / ".barb_cache")
# No test, and no kernel that one starts, may find the user's kept keys or open their keyring.
os.environ["BARB_CONFIG_DIR"] = str(ROOT / ".barb_cache" / "config")
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin, on the core that another worker needs

# Each new HTTP client reads every trusted certificate, which takes longer than most tests. A bundle
# may not be empty, so they get one.
_BUNDLE = ROOT / ".barb_cache" / "one.pem"
write_whole(_BUNDLE, re.search("(?s)-+BEGIN.*?END CERTIFICATE-+", certifi.contents())[0].encode())
os.environ["SSL_CERT_FILE"] = str(_BUNDLE)

gc.set_threshold(50_000)  # the default spends much of the run searching the libraries' objects for garbage

# Hypothesis mixes in constants from whatever modules are imported, so a seed alone does not fix its cases.
providers._get_local_constants = providers.Constants
settings.register_profile(
    "barb", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("barb")


# `make check` leaves these out: they start a browser, an install, a cluster or fresh processes, or take long.
SLOW = re.compile(
    "tests/browser|cluster|dask|properties|continuity/test_rule|sql/test_limits|test_(install|docs|released"
    "|conformance|kernel_cache|warming|front_ends|executors|postgres|calibration|ties|blocks|panels|failures"
    r"|every_field|mcp)\.py"
)


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW.search(item.nodeid):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadFileScheduling

    class WithOneLab(LoadFileScheduling):
        """One worker takes all the browser's files in a row, so JupyterLab and Chromium start once."""

        def _split_scope(self, nodeid):
            return "browser" if nodeid.startswith("tests/browser/") else super()._split_scope(nodeid)

    return WithOneLab(config, log) if config.getvalue("dist") == "loadfile" else None


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A job started in the background inherits an ignored SIGINT, and several tests send one."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    services = (
        "ANTHROPIC",
        "GEMINI",
        "GOOGLE",
        "OPENAI",
        "OPENROUTER",
        "OLLAMA",
        "DATABENTO",
        "APCA",
        "ALPACA",
    )
    for name in list(os.environ):
        if name.partition("_")[0] in services or name == "BARB_API_KEY":
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), "../shared, with the real market data, is missing")
    return SHARED


@pytest.fixture(scope="session")
def nq(shared):
    return barb.load(shared / "data/store/1m/futures/NQ.parquet", symbol="NQ")


@pytest.fixture(scope="session")
def demo():
    return barb.demo()


@pytest.fixture(scope="module")
def client():
    """A real Dask cluster of two processes on loopback."""
    import dask
    from distributed import Client

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options = {"n_workers": 2, "threads_per_worker": 1, "scheduler_kwargs": {"dashboard": False}}
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        Client(set_as_default=False, **loopback, **options) as client,
    ):
        yield client


@pytest.fixture
def no_costs(tmp_path, monkeypatch):
    """For figures that are worked by hand, or by a library that charges nothing."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "barb.toml").write_text("[costs.futures]\n[costs.stocks]\n[costs.crypto]\n")


@pytest.fixture(scope="session")
def plain_nq(shared):
    """With its rolls' jumps left in, as pandas and TA-Lib see the file."""
    return barb.load(shared / "data/store/1m/futures/NQ.parquet", symbol="NQ", adjust="none")

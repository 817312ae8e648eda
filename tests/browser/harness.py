"""A real JupyterLab on loopback, driven in Chromium. Nothing here sleeps: every wait is for a condition."""

import json
import os
import re
import secrets
import shutil
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import nbformat
from playwright.sync_api import Page, expect, sync_playwright

from barb_magics.cli.lab import lab_command

PATIENCE = 90  # seconds; a first run compiles kernels, and CI shares two cores
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
    # Every cell stays in the page, so that a locator can find one that is scrolled out of view.
    "notebook-extension/tracker": {"windowingMode": "none"},
}
_SECRET = re.compile(r"ANTHROPIC_|GEMINI_|GOOGLE_")
_PANEL = "window.jupyterapp.shell.currentWidget"


@contextmanager
def running_lab(folder, width=1280, height=900, scale=1):
    """JupyterLab and a browser, with all their files under `folder`."""
    expect.set_options(timeout=PATIENCE * 1000)
    with ExitStack() as stack:
        url, token = stack.enter_context(_server(folder))
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_CHROMIUM_FLAGS)
        stack.callback(browser.close)
        size = {"width": width, "height": height}
        context = browser.new_context(viewport=size, device_scale_factor=scale)
        context.set_default_timeout(PATIENCE * 1000)
        yield Lab(context, url, token, folder / "notebooks", size)


class Lab:
    """`root` is the kernels' working folder. `outside_requests` lists what pages tried to fetch elsewhere."""

    def __init__(self, context, url, token, root, size):
        self.root = root
        self.outside_requests = []
        self._context, self._url, self._token, self._size = context, url, token, size
        self._free_pages = []
        self._numbers = count(1)
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), self._refuse)

    def new_notebook(self, name=None, in_notebook_7=False):
        """An empty notebook with a fresh kernel. It reuses a free page, since one is slow to load."""
        path = self.root / (name or f"notebook-{next(self._numbers)}.ipynb")
        kernel = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(nbformat.v4.new_notebook(metadata={"kernelspec": kernel}), path)
        if in_notebook_7:
            notebook = self._open_in_notebook_7(path)
        else:
            page = self._free_pages.pop() if self._free_pages else self._new_page()
            notebook = self._open(page, path, {})
        notebook.page.wait_for_function(
            f"{_PANEL}.sessionContext.session?.kernel?.connectionStatus === 'connected'"
        )
        notebook.page.evaluate(f"{_PANEL}.sessionContext.session.kernel.info.then(() => null)")
        return notebook

    def write_trusted(self, contents, path):
        """Save a notebook through the server, which signs it as it does one that a user saves."""
        for cell in contents.cells:
            cell.metadata["trusted"] = True
        reply = self._context.request.put(
            f"{self._url}/api/contents/{path.relative_to(self.root).as_posix()}",
            headers={"Authorization": f"token {self._token}"},
            data={"type": "notebook", "format": "json", "content": contents},
        )
        assert reply.ok, reply.text()

    def open_without_kernel(self, path):
        """A saved notebook in a new page, as someone sees it who starts no kernel."""
        return self._open(self._new_page(), path, {"shouldStart": False, "canStart": False})

    def _new_page(self):
        page = self._context.new_page()
        page.goto(f"{self._url}/lab/workspaces/w{next(self._numbers)}?token={self._token}")
        page.wait_for_function("window.jupyterapp !== undefined")
        return page

    def _open(self, page, path, kernel_preference):
        page.bring_to_front()
        page.set_viewport_size(self._size)
        page.evaluate(
            """async ([path, kernelPreference]) => {
                const app = window.jupyterapp;
                await app.restored;
                app.shell.collapseLeft();
                const panel = await app.commands.execute("docmanager:open", { path, kernelPreference });
                await panel.context.ready;
                await panel.revealed;
                app.shell.activateById(panel.id);
            }""",
            [path.relative_to(self.root).as_posix(), kernel_preference],
        )
        page.wait_for_function(f"{_PANEL}?.sessionContext !== undefined")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        return Notebook(page, path, self._free_pages.append)

    def _open_in_notebook_7(self, path):
        page = self._context.new_page()
        page.goto(f"{self._url}/notebooks/{path.relative_to(self.root).as_posix()}?token={self._token}")
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.context?.isReady")
        return Notebook(page, path, Page.close)

    def _refuse(self, route):
        self.outside_requests.append(route.request.url)
        route.abort()


class Notebook:
    def __init__(self, page, path, release):
        self.page, self.path, self._release = page, path, release
        self.cells = page.locator(".jp-Notebook .jp-Cell")

    def run(self, source, fails=False):
        """Run a new last cell to its end, and give back a locator for its outputs."""
        return self.run_cell(self._add(source), fails)

    def start(self, source):
        """Set a new last cell running, and give back a locator for its outputs."""
        index = self._add(source)
        self.page.evaluate(
            f"""async (index) => {{
                const notebook = {_PANEL}.content;
                notebook.activeCellIndex = index;
                notebook.deselectAll();
                await notebook.widgets[index].ready;
                window.jupyterapp.commands.execute("notebook:run-cell");
            }}""",
            index,
        )
        return self.outputs(index)

    def _add(self, source):
        return self.page.evaluate(
            f"""(source) => {{
                const cells = {_PANEL}.content.model.sharedModel;
                if (cells.cells.length === 1 && !cells.cells[0].source) cells.deleteCell(0);
                cells.addCell({{ cell_type: "code", source, metadata: {{ trusted: true }} }});
                return cells.cells.length - 1;
            }}""",
            source,
        )

    def run_cell(self, index, fails=False):
        errors = self.page.evaluate(
            f"""async (index) => {{
                const notebook = {_PANEL}.content;
                notebook.activeCellIndex = index;
                notebook.deselectAll();
                await notebook.widgets[index].ready;
                await window.jupyterapp.commands.execute("notebook:run-cell");
                const outputs = notebook.widgets[index].model.outputs.toJSON();
                return outputs.filter((output) => output.output_type === "error");
            }}""",
            index,
        )
        assert bool(errors) == fails, "\n".join(line for error in errors for line in error["traceback"])
        return self.outputs(index)

    def outputs(self, index):
        return self.cells.nth(index).locator(".jp-Cell-outputArea")

    def sources(self):
        return self.page.evaluate(f"{_PANEL}.content.model.sharedModel.cells.map((cell) => cell.source)")

    def command(self, name, **arguments):
        self.page.evaluate(
            "([name, args]) => window.jupyterapp.commands.execute(name, args).then(() => null)",
            [name, arguments],
        )

    def set_theme(self, theme):
        """`theme` is Light or Dark. It is a setting, so later pages have it too."""
        self.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {theme}")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def save(self):
        self.page.evaluate(f"{_PANEL}.context.save()")
        return nbformat.read(self.path, as_version=4)

    def close(self):
        self.page.evaluate(
            f"""async () => {{
                const panel = {_PANEL};
                await panel.sessionContext.shutdown();
                panel.dispose();
            }}"""
        )
        self._release(self.page)


@contextmanager
def _server(folder):
    token = secrets.token_hex(16)
    (folder / "notebooks").mkdir(parents=True)
    for name, values in _SETTINGS.items():
        path = folder / "config/lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    environment = {name: value for name, value in os.environ.items() if not _SECRET.match(name)}
    environment |= {
        f"JUPYTER_{kind.upper()}_DIR": str(folder / kind) for kind in ("config", "data", "runtime")
    }
    environment |= {"IPYTHONDIR": str(folder / "ipython"), "JUPYTER_TOKEN": token}
    command = [
        *lab_command(folder / "notebooks"),
        *("--no-browser", "--expose-app-in-browser", "--ip=127.0.0.1", "--port=0"),
        *("--LabApp.extension_manager=readonly", "--ServerApp.terminals_enabled=False"),
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    ]
    server = subprocess.Popen(command, env=environment, cwd=folder, stderr=subprocess.PIPE, text=True)
    try:
        yield _address_of(server, folder / "server.log"), token
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(30)
        server.kill()
        server.wait()


def _address_of(server, log):
    """The server picks a free port and logs it. Its log is read to the end, or a full pipe would stall it."""
    addresses, settled = [], threading.Event()

    def read():
        with server.stderr, log.open("w", buffering=1) as file:
            for line in server.stderr:
                file.write(line)
                addresses.extend(re.findall(r"(http://127\.0\.0\.1:[1-9]\d*)/lab", line))
                if addresses:
                    settled.set()
        settled.set()

    threading.Thread(target=read, daemon=True).start()
    settled.wait(PATIENCE)
    assert addresses, f"JupyterLab did not start:\n{log.read_text()}"
    return addresses[0]

"""Drives a real JupyterLab, started by `loopbook start`, in a real Chromium."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

TOKEN = "loopbook-test"
SECONDS = 90
_QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    # Otherwise only the cells in sight are in the page.
    "notebook-extension/tracker": {"windowingMode": "none"},
}

expect.set_options(timeout=SECONDS * 1000)


def chromium():
    names = [os.environ.get("LOOPBOOK_BROWSER", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=_QUIET)


@contextmanager
def server(folder, home, command=None, cwd=None):
    """JupyterLab on `folder`, with its settings in `home`. Yields its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    for name, values in _SETTINGS.items():
        file = home / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values), encoding="utf-8")
    config = {
        "ServerApp": {"ip": "127.0.0.1", "port": port, "open_browser": False},
        "IdentityProvider": {"token": TOKEN},
        "LabApp": {"expose_app_in_browser": True, "open_browser": False, "news_url": None},
    }
    config["LabApp"]["extension_manager"] = "readonly"
    # Each of these would start Node.js.
    config["ServerApp"]["jpserver_extensions"] = {"jupyter_lsp": False}
    config["ServerApp"]["tornado_settings"] = {"page_config_data": {"buildCheck": False}}
    (home / "jupyter_server_config.json").write_text(json.dumps(config), encoding="utf-8")
    places = {"JUPYTER_CONFIG_DIR": "", "JUPYTER_DATA_DIR": "data", "IPYTHONDIR": "ipython"}
    places |= {"JUPYTERLAB_SETTINGS_DIR": "settings", "JUPYTERLAB_WORKSPACES_DIR": "workspaces"}
    environment = os.environ | {name: str(home / place) for name, place in places.items()}
    command = command or [sys.executable, "-m", "autograder", "start", str(folder)]
    address = f"http://127.0.0.1:{port}"
    with (home / "server.log").open("wb") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(command, env=environment, cwd=cwd, **streams)
    try:
        _wait_for(address, process, home)
        yield address
    finally:
        process.terminate()
        process.wait(SECONDS)


def _wait_for(address, process, home):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while process.poll() is None:
        try:
            direct.open(f"{address}/api/status?token={TOKEN}", timeout=SECONDS).close()
        except OSError:
            time.sleep(0.2)
        else:
            return
    raise RuntimeError((home / "server.log").read_text(encoding="utf-8"))


class Notebook:
    """One notebook, in front in a page. JupyterLab is loaded there if the page is still blank."""

    def __init__(self, page, address, name=None, kernel=True):
        self.page = page
        page.set_default_timeout(SECONDS * 1000)
        if page.url.startswith(address):
            self.finish("docmanager:open", path=name)
        else:
            path = f"/lab/workspaces/{time.time_ns()}/tree/{name}" if name else "/"
            # The default workspace may remember another test's tabs, which would vie for the front.
            page.goto(f"{address}{path}?token={TOKEN}{'' if name else '&reset'}")
        self.root = page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-Notebook")
        self.root.locator(".jp-Cell").first.wait_for()
        if kernel:
            try:
                self.wait_until_idle(SECONDS / 3)
            except PlaywrightTimeout:
                # Another process may take a kernel's port first. The page misses the restart.
                page.reload()
                self.wait_until_idle()

    def command(self, name, **arguments):
        """Start one of JupyterLab's commands, without waiting for its end."""
        self.page.evaluate("([n, a]) => { jupyterapp.commands.execute(n, a) }", [name, arguments])

    def finish(self, name, **arguments):
        """Run one of JupyterLab's commands to its end."""
        script = "async ([n, a]) => { await jupyterapp.commands.execute(n, a) }"
        self.page.evaluate(script, [name, arguments])

    def wait_until_idle(self, seconds=SECONDS):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"() => {kernel}?.status === 'idle'", timeout=seconds * 1000)

    def reload(self, idle=True):
        """Save, and load the page anew. The kernel lives on."""
        self.finish("docmanager:save")
        self.page.reload()
        self.root.locator(".jp-Cell").first.wait_for()
        if idle:
            self.wait_until_idle()

    def run_all(self):
        self.finish("notebook:run-all-cells")

    def cell(self, key):
        """A cell by its index or its id."""
        if isinstance(key, str):
            cells = "jupyterapp.shell.currentWidget.content.widgets"
            key = self.page.evaluate(f"id => {cells}.findIndex(c => c.model.id === id)", key)
            assert key >= 0
        return self.root.locator(".jp-Cell").nth(key)

    def output(self, key):
        return self.cell(key).locator(".jp-OutputArea").first

    def type(self, key, source):
        self.cell(key).locator(".cm-content").click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(source)

    def start(self, key):
        self.cell(key).locator(".jp-InputPrompt").click()
        self.command("notebook:run-cell")

    def run(self, key):
        self.cell(key).locator(".jp-InputPrompt").click()
        self.finish("notebook:run-cell")
        expect(self.cell(key).locator(".jp-InputPrompt")).to_have_text(re.compile(r"\d"))
        return self.output(key)

    @property
    def tracebacks(self):
        return self.root.locator('[data-mime-type="application/vnd.jupyter.stderr"]')

    def close(self):
        """End the page's kernels, and close its notebooks without saving them."""
        self.page.evaluate("""async () => {
            await jupyterapp.serviceManager.sessions.shutdownAll();
            for (const tab of [...jupyterapp.shell.widgets('main')]) if (tab.context) tab.dispose();
        }""")

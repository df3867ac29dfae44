"""Asks the user's own Jupyter servers whether a notebook is open."""

from functools import cached_property
from pathlib import Path
from typing import Any

import httpx2
import psutil

from course.support.json_data import dig

SECONDS = 10


class OpenNotebooks:
    """What was open in a folder at the first question."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    def doubt(self, path: Path) -> str:
        """Why it is not safe to change this file now, and what to do. Empty if it is safe."""
        opened, silent = self._answers
        if path.resolve() in opened:
            return (
                "it is open in JupyterLab. Save it there, choose File > Close and Shut Down "
                "Notebook or stop JupyterLab, and update again"
            )
        if silent:
            return (
                f"it may be open in the Jupyter server at {silent[0]}, which would not say. Save "
                "your work, stop that server, and update again"
            )
        return ""

    @cached_property
    def _answers(self) -> tuple[set[Path], list[str]]:
        from jupyter_server.serverapp import list_running_servers

        opened, silent = set[Path](), []
        for server in list_running_servers():
            root = Path(server["root_dir"])
            is_above = self._folder.is_relative_to(root.resolve())
            if is_above or any(one.resolve() == self._folder for one in root.glob("*")):
                try:
                    opened |= {(root / name).resolve() for name in _open_in(server)}
                except httpx2.ConnectError:
                    # It has ended, and left its file behind.
                    continue
                except (httpx2.HTTPError, httpx2.InvalidURL, ValueError):
                    silent.append(server["url"])
        return opened, silent


def _open_in(server: dict[str, Any]) -> list[str]:
    """The notebooks that have a kernel, and those in JupyterLab's tabs, which need not have one."""
    has_browser = _has_browser(server)
    headers = {"authorization": f"token {server['token']}"} if server["token"] else {}
    with httpx2.Client(
        base_url=server["url"], headers=headers, timeout=SECONDS, trust_env=False
    ) as client:
        sessions = client.get("api/sessions").raise_for_status().json()
        layout = client.get("lab/api/workspaces/default")
    is_shown = has_browser and layout.is_success
    tabs = dig(layout.json(), "data", "layout-restorer:data", "main") if is_shown else None
    return [*(str(dig(session, "path")) for session in sessions), *_notebooks_in(tabs)]


def _has_browser(server: dict[str, Any]) -> bool:
    """JupyterLab remembers its tabs after the browser has gone."""
    try:
        connections = psutil.Process(server["pid"]).net_connections("tcp")
    except psutil.Error:
        return True
    port = server["port"]
    return any(one.status == "ESTABLISHED" and one.laddr[1:] == (port,) for one in connections)


def _notebooks_in(layout: object) -> list[str]:
    if isinstance(layout, dict | list):
        parts = layout.values() if isinstance(layout, dict) else layout
        return [name for part in parts for name in _notebooks_in(part)]
    kind, _, name = str(layout).partition(":")
    return [name] if kind == "notebook" else []

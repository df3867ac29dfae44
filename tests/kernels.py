"""A real kernel, driven cell by cell."""

from contextlib import contextmanager

from jupyter_client.manager import start_new_kernel

SECONDS = 120


class Kernel:
    def __init__(self, client):
        self._client = client

    def run(self, source, typed=None):
        """The text of each output. `typed` are the lines that a person would type meanwhile."""
        texts, lines = [], iter(typed or [])

        def keep(message):
            content = message["content"]
            text = content.get("text") or content.get("data", {}).get("text/plain")
            texts.extend(filter(None, [text or "\n".join(content.get("traceback", []))]))

        self._client.execute_interactive(
            source,
            allow_stdin=typed is not None,
            stop_on_error=False,
            timeout=SECONDS,
            output_hook=keep,
            stdin_hook=lambda _: self._client.input(next(lines)),
        )
        return texts

    def run_all(self, notebook):
        """The outputs of each code cell, by its id."""
        code = [one for one in notebook["cells"] if one["cell_type"] == "code"]
        return {one["id"]: self.run("".join(one["source"])) for one in code}


@contextmanager
def kernel_in(folder):
    manager, client = start_new_kernel(startup_timeout=SECONDS, cwd=folder)
    try:
        yield Kernel(client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)

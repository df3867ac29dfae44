"""A provider on a loopback port, which answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain

KEY = "sk-made-up-0123456789"


def completion(message, **extra):
    message = {"content": message} if isinstance(message, str) else message
    choice = {"message": {"role": "assistant", **message}, "finish_reason": "stop"}
    return {"choices": [choice], **extra}


def failure(status, text, headers=None):
    return status, {"error": {"message": text}}, headers or {}


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def streamed(chunks, done=True):
    """A stream, which takes each chunk only when the one before has been sent."""
    events = (f"data: {json.dumps(one)}\n\n" for one in chunks)
    return 200, chain(events, ["data: [DONE]\n\n"] * done), {"content-type": "text/event-stream"}


def wants(name, arguments, **fields):
    return {
        "id": "c1",
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    } | fields


class Provider(BaseHTTPRequestHandler):
    """A reply is a text, a message, `(status, body, headers)`, or a function of the request."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.append((self.path, self.headers.get("authorization"), request))
        self.server.headers = self.headers
        replies = self.server.replies
        reply = replies[min(len(self.server.seen), len(replies)) - 1]
        reply = reply(request) if callable(reply) else reply
        status, body, headers = reply if isinstance(reply, tuple) else (200, completion(reply), {})
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for part in [json.dumps(body)] if isinstance(body, dict | list) else body:
                self.wfile.write(part.encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def says(self, *replies):
        """The last reply answers all later requests."""
        self.replies, self.seen = replies, []

    @property
    def requests(self):
        return [request for _, _, request in self.seen]

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}/v1"


@contextmanager
def serving():
    with Server(("127.0.0.1", 0), Provider) as server:
        server.says("Hello.")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()

"""Loopback servers for the tests of URLs, which count what they send and fail on demand."""

import contextlib
import http.server
import re
import threading
from typing import NamedTuple


class Exchange(NamedTuple):
    method: str
    path: str
    sent: int


class Handler(http.server.BaseHTTPRequestHandler):
    """Asks the server's `fault` about each request first. That returns true if it has answered."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with contextlib.suppress(ConnectionError):
            if not self.server.fault(self):
                self.reply(*self.answer())

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve  # noqa: N815

    def reply(self, status, headers=(), body=b"", cut_at=None):
        self.server.log.append(Exchange(self.command, self.path, len(body)))
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut_at])
        self.close_connection = cut_at is not None
        return True

    def hang_up(self):
        self.server.log.append(Exchange(self.command, self.path, 0))
        self.close_connection = True
        return True

    def stall(self):
        self.hang_up()
        self.server.stalled.set()
        self.server.closing.wait()
        return True

    def log_message(self, *arguments):
        pass


class FileHandler(Handler):
    def answer(self):
        data = self.server.files.get(self.path.partition("?")[0])
        if data is None:
            return 404, {}, b""
        headers = {"ETag": f'"{id(data)}"'} if self.server.has_tags else {}
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if not asked or not self.server.has_ranges:
            return 200, headers, data
        start, end = int(asked[1]), min(int(asked[2]) + 1, len(data))
        if start >= len(data):
            return 416, {}, b""
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(data)}"
        return 206, headers, data[start:end]


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.log = {}, []
        self.has_ranges = self.has_tags = True
        self.fault = lambda request: False
        self.stalled, self.closing = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A client that gives up is expected."""

    @contextlib.contextmanager
    def counting(self):
        """Gives a list that holds, once the block ends, the exchanges within it."""
        start, seen = len(self.log), []
        yield seen
        seen += self.log[start:]


def bytes_sent(exchanges):
    return sum(each.sent for each in exchanges)


def first(count, fault, when=lambda request: True):
    """A fault that strikes only the first few requests that it applies to."""
    left = iter(range(count))
    return lambda request: when(request) and next(left, None) is not None and fault(request)

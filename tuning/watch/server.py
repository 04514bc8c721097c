"""Serves the page to this machine alone, and there only to those who know its address."""

import os
import re
import secrets
import socketserver
import sys
import zlib
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from tuning._base.errors import TuningError

_HOST = "127.0.0.1"
# A web site may point its own name at this machine (DNS rebinding). The port is free, as a tunnel changes it.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; style-src 'unsafe-inline'; "
    "frame-ancestors 'none'"
)


class Server(socketserver.ThreadingTCPServer):
    """`routes` gives the text for each name under `url`. Port 0 stands for any that is free."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # On Windows it would let two servers share a port.

    def __init__(self, routes: Mapping[str, Callable[[], str]], port: int = 0) -> None:
        self.routes = routes
        self.token = secrets.token_hex(12)  # A cluster's login node has other users, who share its loopback.
        try:
            super().__init__((_HOST, port), _Handler)
        except OSError as error:
            raise TuningError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another, or leave out --port."
            ) from None
        self.port = self.server_address[1]
        self.url = f"http://{_HOST}:{self.port}/{self.token}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # A tab may be closed at any time.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60  # seconds for a client to send or take what it should

    def do_GET(self) -> None:
        token, slash, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        if not _LOOPBACK.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain="This page is served only as localhost")
        elif not secrets.compare_digest(token.encode(), self.server.token.encode()):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Open the whole address that evotune watch printed")
        elif not slash:
            self.send_response(HTTPStatus.FOUND)
            self.send_header("Location", f"{token}/")
            self.end_headers()
        elif name not in self.server.routes:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._send(self.server.routes[name](), "javascript" if name.endswith(".js") else "html")

    def _send(self, text: str, kind: str) -> None:
        body = text.encode(errors="backslashreplace")
        tag = f'"{zlib.crc32(body):08x}"'
        is_known = self.headers.get("If-None-Match") == tag
        self.send_response(HTTPStatus.NOT_MODIFIED if is_known else HTTPStatus.OK)
        self.send_header("Content-Type", f"text/{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("Cache-Control", "no-cache")
        self.send_header("ETag", tag)
        self.end_headers()
        if not is_known:
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each request would bury the address."""

"""A web server on loopback that records what it is asked."""

import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str  # As sent.
    query: dict[str, str]
    headers: HTTPMessage
    body: bytes
    client_port: int


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class Site:
    """`answer` takes a Request, and gives a status, or (status, body), or (status, body, headers)."""

    def __init__(self, answer: Callable, address: str = "127.0.0.1", tls: ssl.SSLContext | None = None):
        self.answer = answer
        self.requests: list[Request] = []
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                query = dict(parse_qsl(url.query, keep_blank_values=True))
                request = Request(self.command, url.path, query, self.headers, body, self.client_address[1])
                site.requests.append(request)
                answer = site.answer(request)
                status, body, headers = (*answer, {})[:3] if isinstance(answer, tuple) else (answer, b"", {})
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

            def log_message(self, *_):
                pass

        self._server = _Server((address, 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http://{address}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

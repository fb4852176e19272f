"""A faulty network between one node and one server on loopback."""

import socket
import threading
from contextlib import contextmanager, suppress

from harness import PATIENCE_SECONDS


class Relay:
    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._flowing, self._released, self._settled = threading.Event(), threading.Event(), threading.Event()
        self._flowing.set()
        self._marker = None
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    @contextmanager
    def cut(self):
        """Connections stay open, and what is sent meanwhile arrives afterwards."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    def lose_answer_to(self, marker):
        """The next request that holds these bytes is carried out, and its connection ends without the answer."""
        self._released.set()
        self._marker = marker

    @contextmanager
    def delaying(self, marker):
        """As lose_answer_to(), and the server gets the request, and the connection's end, only as the block ends."""
        self._released.clear()
        self._settled.clear()
        self._marker = marker
        try:
            yield
        finally:
            self._released.set()
        assert self._settled.wait(PATIENCE_SECONDS)

    def has_met_marker(self):
        return self._marker is None

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._server_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            marked = threading.Event()
            answers = threading.Thread(target=self._carry_answers, args=[server, client, marked], daemon=True)
            answers.start()
            with suppress(OSError):
                while (data := client.recv(1 << 16)) and self._flowing.wait():
                    if self._marker and self._marker in data:
                        self._marker = None
                        self._released.wait()
                        marked.set()
                    server.sendall(data)
            with suppress(OSError):
                server.shutdown(socket.SHUT_WR)
            answers.join()
            if marked.is_set():
                self._settled.set()

    def _carry_answers(self, server, client, marked):
        with suppress(OSError):
            while (data := server.recv(1 << 16)) and self._flowing.wait() and not marked.is_set():
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)

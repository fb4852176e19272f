"""Sends a list of different requests, each once, and keeps every reply for checking."""

import re
import select
import socket
from collections.abc import Sequence
from contextlib import ExitStack

from bench.harness.base import BenchError
from bench.harness.clients import REPLY_SECONDS_MAX

CONNECTIONS = 4

_LENGTH = re.compile(rb"\r\ncontent-length: (\d+)", re.IGNORECASE)


def _receive(connection: socket.socket) -> bytes:
    if not (received := connection.recv(1 << 16)):
        raise BenchError("the server closed the connection")
    return received


def _read_reply(connection: socket.socket) -> tuple[bytes, bytes]:
    """The head and the body."""
    reply = _receive(connection)
    while (head_end := reply.find(b"\r\n\r\n")) < 0:
        reply += _receive(connection)
    if not (length := _LENGTH.search(reply, 0, head_end)):
        raise BenchError(f"a reply has no length: {reply[:800]!r}")
    while len(reply) < head_end + 4 + int(length[1]):
        reply += _receive(connection)
    if not reply.startswith(b"HTTP/1.1 200"):
        raise BenchError(f"a search failed: {reply[:1200]!r}")
    return reply[:head_end], reply[head_end + 4 :]


def _connect(port: int) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port), REPLY_SECONDS_MAX)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def one_by_one(port: int, requests: Sequence[bytes]) -> list[tuple[bytes, bytes]]:
    """The replies' heads and bodies. No request waits for another."""
    replies = []
    with _connect(port) as connection:
        for request in requests:
            connection.sendall(request)
            replies.append(_read_reply(connection))
    return replies


def replay(port: int, requests: Sequence[bytes]) -> list[bytes]:
    """The replies' bodies, in the requests' order. Each connection carries one request at a time."""
    bodies = [b""] * len(requests)
    numbers = iter(range(len(requests)))
    asked: dict[socket.socket, int] = {}

    def ask_next(connection: socket.socket) -> None:
        if (number := next(numbers, None)) is not None:
            connection.sendall(requests[number])
            asked[connection] = number

    with ExitStack() as stack:
        for _ in range(CONNECTIONS):
            ask_next(stack.enter_context(_connect(port)))
        while asked:
            if not (ready := select.select(list(asked), [], [], REPLY_SECONDS_MAX)[0]):
                raise BenchError(f"the server sent nothing for {REPLY_SECONDS_MAX} s")
            for connection in ready:
                bodies[asked.pop(connection)] = _read_reply(connection)[1]
                ask_next(connection)
    return bodies

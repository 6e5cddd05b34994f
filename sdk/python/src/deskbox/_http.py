"""HTTP/1.1 without its input and output. A general client would take longer than most calls do."""

import os
import select
import time
from collections import deque
from collections.abc import Mapping
from typing import Generic, Protocol, TypeVar

import httptools

from ._errors import DeskboxError, from_body, from_connection

READ_BYTES = 1 << 20
CONNECT_SECONDS = 10
# The server closes a connection after 30 s of silence, and we must be first.
IDLE_SECONDS = 15
LAST_CHUNK = b"0\r\n\r\n"


def head(method: str, target: str, headers: Mapping[str, str]) -> bytes:
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise DeskboxError("invalid_argument", f"the header {name} cannot hold one of those characters")
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{method} {target} HTTP/1.1\r\n{lines}\r\n".encode()


def chunk(part: bytes | str) -> bytes:
    data = part.encode() if isinstance(part, str) else part
    return b"%x\r\n%b\r\n" % (len(data), data) if data else b""


class Response:
    def __init__(self) -> None:
        self.is_complete = self.keeps_alive = False
        self._status = 0
        self._parts: list[bytes] = []
        self._parser = httptools.HttpResponseParser(self)

    def on_headers_complete(self) -> None:
        self._status = self._parser.get_status_code()

    def on_body(self, part: bytes) -> None:
        self._parts.append(part)

    def on_message_complete(self) -> None:
        self.is_complete, self.keeps_alive = True, self._parser.should_keep_alive()

    def feed(self, data: bytes) -> list[bytes]:
        """Returns the new parts of a successful body, and raises a failed one."""
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError as error:
            raise from_connection(error) from error
        if self._status not in (0, 200) and (self.is_complete or not data):
            raise from_body(b"".join(self._parts), f"the server answered {self._status}")
        if not data:
            raise from_connection(EOFError("the server closed it"))
        if self._status != 200:
            return []
        parts, self._parts = self._parts, []
        return parts


class Closable(Protocol):
    def fileno(self) -> int: ...
    def close(self) -> None: ...


Connection = TypeVar("Connection", bound=Closable)


def _has_ended(connection: Closable) -> bool:
    """Between calls, all that there can be to read is its end."""
    if connection.fileno() < 0:
        return True
    watch = select.poll()
    watch.register(connection, select.POLLIN)
    return bool(watch.poll(0))


class Pool(Generic[Connection]):
    """Connections that wait for their next call. Threads may share it."""

    def __init__(self) -> None:
        self._idle: deque[tuple[Connection, object, float]] = deque()

    def take(self, loop: object = None) -> Connection | None:
        while True:
            try:
                connection, owner, since = self._idle.pop()
            except IndexError:
                return None
            # A forked process, or another event loop, must leave it alone.
            if owner == (os.getpid(), loop):
                if time.time() - since < IDLE_SECONDS and not _has_ended(connection):
                    return connection
                connection.close()

    def keep(self, connection: Connection, loop: object = None) -> None:
        self._idle.append((connection, (os.getpid(), loop), time.time()))

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()

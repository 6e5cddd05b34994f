"""Sending calls, without asyncio."""

import socket
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import cast

from ._errors import from_connection
from ._http import CONNECT_SECONDS, LAST_CHUNK, READ_BYTES, Pool, Response, chunk
from ._server import Server, start
from ._wire import Call, Lines, T, decode, decode_line


def _dial(server: Server) -> socket.socket:
    if server.socket:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(server.socket)
        except OSError:
            connection.close()
            raise
        return connection
    connection = socket.create_connection((server.host, server.port), CONNECT_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return server.tls.wrap_socket(connection, server_hostname=server.host) if server.tls else connection


def _send(connection: socket.socket, data: bytes) -> bool:
    """A server that refuses a request may stop reading it, and its answer then says why."""
    try:
        connection.sendall(data)
    except TimeoutError as error:
        raise from_connection(error) from error
    except OSError:
        return False
    return True


class Caller:
    def __init__(
        self, server: Server, pool: Pool[socket.socket] | None = None, box: str | None = None
    ) -> None:
        self._server, self._pool, self._box = server, pool or Pool(), box

    def _connect(self, may_start: bool) -> socket.socket:
        try:
            connection = _dial(self._server)
        except OSError as error:
            if not may_start:
                raise self._server.unreachable(error) from error
            start()
            return self._connect(may_start=False)
        connection.settimeout(self._server.timeout)
        return connection

    def _chunks(self, call: Call) -> Generator[bytes, None, None]:
        opening, stream = call.request(self._server, self._box)
        connection = self._pool.take() or self._connect(self._server.is_own)
        response, is_sent = Response(), False
        try:
            is_sent = _send(connection, opening)
            if is_sent and stream is not None:
                parts = cast(Iterable[bytes], stream)
                is_sent = all(_send(connection, chunk(part)) for part in parts) and _send(
                    connection, LAST_CHUNK
                )
            while not response.is_complete:
                try:
                    data = connection.recv(READ_BYTES)
                except OSError as error:
                    raise from_connection(error) from error
                yield from response.feed(data)
        finally:
            if is_sent and response.keeps_alive:
                self._pool.keep(connection)
            else:
                connection.close()

    def _call(self, call: Call, kind: type[T]) -> T:
        return decode(b"".join(self._chunks(call)), kind)

    def _stream(self, call: Call, kind: type[T]) -> Generator[T, None, None]:
        lines = Lines()
        with closing(self._chunks(call)) as chunks:
            for part in chunks:
                for line in lines.feed(part):
                    yield decode_line(line, kind)

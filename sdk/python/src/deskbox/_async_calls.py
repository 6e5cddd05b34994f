"""Sending calls, with asyncio."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable
from contextlib import aclosing, suppress

from ._errors import from_connection
from ._http import CONNECT_SECONDS, LAST_CHUNK, Pool, Response, chunk
from ._server import Server, start
from ._wire import Call, Lines, Stream, T, decode, decode_line


class Connection(asyncio.Protocol):
    """asyncio's streams drop what has arrived once a write fails, and a refusal arrives just so."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self._arrived: asyncio.Queue[bytes] = asyncio.Queue()
        self._may_write = asyncio.Event()
        self._may_write.set()

    def data_received(self, data: bytes) -> None:
        self._arrived.put_nowait(data)
        if self._arrived.qsize() > 3:
            self.transport.pause_reading()

    def connection_lost(self, _error: Exception | None) -> None:
        self._arrived.put_nowait(b"")
        self._may_write.set()

    def pause_writing(self) -> None:
        self._may_write.clear()

    def resume_writing(self) -> None:
        self._may_write.set()

    async def send(self, data: bytes) -> bool:
        """Says whether the server still waits for more."""
        await self._may_write.wait()
        if self.transport.is_closing() or not self._arrived.empty():
            return False
        self.transport.write(data)
        return True

    async def receive(self) -> bytes:
        self.transport.resume_reading()
        return await self._arrived.get()

    def fileno(self) -> int:
        return -1 if self.transport.is_closing() else int(self.transport.get_extra_info("socket").fileno())

    def close(self) -> None:
        # Its event loop may have ended.
        with suppress(RuntimeError):
            self.transport.abort()


async def _dial(server: Server) -> Connection:
    loop = asyncio.get_running_loop()
    async with asyncio.timeout(CONNECT_SECONDS):
        if server.socket:
            transport, connection = await loop.create_unix_connection(Connection, server.socket)
        else:
            transport, connection = await loop.create_connection(
                Connection, server.host, server.port, ssl=server.tls
            )
    connection.transport = transport
    return connection


async def _parts(opening: bytes, stream: Stream | None) -> AsyncGenerator[bytes, None]:
    yield opening
    if isinstance(stream, AsyncIterable):
        async for part in stream:
            yield chunk(part)
    else:
        for part in stream or ():
            yield chunk(part)
    if stream is not None:
        yield LAST_CHUNK


class AsyncCaller:
    def __init__(self, server: Server, pool: Pool[Connection] | None = None, box: str | None = None) -> None:
        self._server, self._pool, self._box = server, pool or Pool(), box

    async def _connect(self, may_start: bool) -> Connection:
        try:
            return await _dial(self._server)
        except OSError as error:
            if not may_start:
                raise self._server.unreachable(error) from error
        await asyncio.to_thread(start)
        return await self._connect(may_start=False)

    async def _in_time(self, step: Awaitable[T]) -> T:
        try:
            return await asyncio.wait_for(step, self._server.timeout)
        except TimeoutError as error:
            raise from_connection(error) from error

    async def _chunks(self, call: Call) -> AsyncGenerator[bytes, None]:
        request, loop = call.request(self._server, self._box), asyncio.get_running_loop()
        connection = self._pool.take(loop) or await self._connect(self._server.is_own)
        response, is_sent = Response(), False
        try:
            async with aclosing(_parts(*request)) as parts:
                async for part in parts:
                    if not (is_sent := await self._in_time(connection.send(part))):
                        break
            while not response.is_complete:
                for part in response.feed(await self._in_time(connection.receive())):
                    yield part
        finally:
            if is_sent and response.keeps_alive and not connection.transport.get_write_buffer_size():
                self._pool.keep(connection, loop)
            else:
                connection.close()

    async def _call(self, call: Call, kind: type[T]) -> T:
        return decode(b"".join([part async for part in self._chunks(call)]), kind)

    async def _stream(self, call: Call, kind: type[T]) -> AsyncGenerator[T, None]:
        lines = Lines()
        async with aclosing(self._chunks(call)) as chunks:
            async for part in chunks:
                for line in lines.feed(part):
                    yield decode_line(line, kind)

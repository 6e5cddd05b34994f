"""Sending calls, with and without asyncio."""

import asyncio
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing
from typing import Generic, TypeVar

import httpx2

from ._errors import from_body
from ._server import Server, start
from ._wire import Call, Lines, T, decode, decode_line

Transport = TypeVar("Transport")


class _Connected(Generic[Transport]):
    def __init__(self, server: Server, transport: Transport, box: str | None = None) -> None:
        self._server, self._transport, self._box = server, transport, box


class Caller(_Connected[httpx2.HTTPTransport]):
    def _send(self, request: httpx2.Request) -> httpx2.Response:
        try:
            return self._transport.handle_request(request)
        except httpx2.ConnectError:
            if not self._server.is_own:
                raise
        # Nothing has been sent, so this repeats nothing.
        start()
        return self._transport.handle_request(request)

    def _chunks(self, call: Call) -> Generator[bytes, None, None]:
        try:
            with closing(self._send(call.request(self._server, self._box))) as response:
                if not response.is_success:
                    raise from_body(response.read(), f"the server answered {response.status_code}")
                yield from response.iter_raw()
        except httpx2.TransportError as error:
            raise self._server.failure(error) from error

    def _call(self, call: Call, kind: type[T]) -> T:
        return decode(b"".join(self._chunks(call)), kind)

    def _stream(self, call: Call, kind: type[T]) -> Generator[T, None, None]:
        lines = Lines()
        with closing(self._chunks(call)) as chunks:
            for chunk in chunks:
                for line in lines.feed(chunk):
                    yield decode_line(line, kind)


class AsyncCaller(_Connected[httpx2.AsyncHTTPTransport]):
    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        try:
            return await self._transport.handle_async_request(request)
        except httpx2.ConnectError:
            if not self._server.is_own:
                raise
        await asyncio.to_thread(start)
        return await self._transport.handle_async_request(request)

    async def _chunks(self, call: Call) -> AsyncGenerator[bytes, None]:
        try:
            async with aclosing(await self._send(call.request(self._server, self._box))) as response:
                if not response.is_success:
                    raise from_body(await response.aread(), f"the server answered {response.status_code}")
                async for chunk in response.aiter_raw():
                    yield chunk
        except httpx2.TransportError as error:
            raise self._server.failure(error) from error

    async def _call(self, call: Call, kind: type[T]) -> T:
        return decode(b"".join([chunk async for chunk in self._chunks(call)]), kind)

    async def _stream(self, call: Call, kind: type[T]) -> AsyncGenerator[T, None]:
        lines = Lines()
        async with aclosing(self._chunks(call)) as chunks:
            async for chunk in chunks:
                for line in lines.feed(chunk):
                    yield decode_line(line, kind)

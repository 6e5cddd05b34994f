"""Clients and boxes. Their methods for the operations are generated."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Self, Unpack

from ._lease import leased, renewing, unless_gone
from ._operations import AsyncBoxOperations, AsyncClientOperations, BoxOperations, ClientOperations
from ._server import Server
from .params import CreateBoxParam


class Box(BoxOperations):
    """One box. Its actions settle, unless they get `observe={"settle": False}`."""

    @property
    def id(self) -> str:
        return str(self._box)

    def __repr__(self) -> str:
        return f"Box({self.id!r})"

    def read_bytes(self, path: str, *, root: bool = False) -> bytes:
        """A whole file. `read_file` streams one."""
        return b"".join(self.read_file(path, root=root))


class AsyncBox(AsyncBoxOperations):
    """One box. Its actions settle, unless they get `observe={"settle": False}`."""

    @property
    def id(self) -> str:
        return str(self._box)

    def __repr__(self) -> str:
        return f"AsyncBox({self.id!r})"

    async def read_bytes(self, path: str, *, root: bool = False) -> bytes:
        """A whole file. `read_file` streams one."""
        return b"".join([chunk async for chunk in self.read_file(path, root=root)])


class Client(ClientOperations):
    """The server that is given, the one in DESKBOX_SERVER, or else the user's own, which it starts.

    Threads may share it. `timeout` bounds each wait for the server in seconds, beyond the operation's own.
    `holder` is its name in screen leases: DESKBOX_HOLDER, or else one of its own.
    """

    def __init__(
        self,
        server: str | None = None,
        token: str | None = None,
        *,
        timeout: float | None = None,
        holder: str | None = None,
    ) -> None:
        super().__init__(Server(server, token, timeout, holder))

    def box(self, id: str) -> Box:
        """The box with this id or name. Nothing is asked of the server yet."""
        return Box(self._server, self._pool, id)

    def new(self, **request: Unpack[CreateBoxParam]) -> Box:
        """Starts a box that outlives this program."""
        return self.box(self.create_box(**request).id)

    @contextmanager
    def lease(self, **request: Unpack[CreateBoxParam]) -> Iterator[Box]:
        """Starts a box that ends with the `with` block, or a minute after this program dies."""
        info = self.create_box(**leased(request))
        try:
            with renewing(self._server, info):
                yield self.box(info.id)
        finally:
            with unless_gone():
                self.box(info.id).remove()

    def close(self) -> None:
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(AsyncClientOperations):
    """`Client` for asyncio."""

    def __init__(
        self,
        server: str | None = None,
        token: str | None = None,
        *,
        timeout: float | None = None,
        holder: str | None = None,
    ) -> None:
        super().__init__(Server(server, token, timeout, holder))

    def box(self, id: str) -> AsyncBox:
        """The box with this id or name. Nothing is asked of the server yet."""
        return AsyncBox(self._server, self._pool, id)

    async def new(self, **request: Unpack[CreateBoxParam]) -> AsyncBox:
        """Starts a box that outlives this program."""
        return self.box((await self.create_box(**request)).id)

    @asynccontextmanager
    async def lease(self, **request: Unpack[CreateBoxParam]) -> AsyncIterator[AsyncBox]:
        """Starts a box that ends with the `async with` block, or a minute after this program dies."""
        info = await self.create_box(**leased(request))
        try:
            with renewing(self._server, info):
                yield self.box(info.id)
        finally:
            with unless_gone():
                await self.box(info.id).remove()

    async def close(self) -> None:
        self._pool.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

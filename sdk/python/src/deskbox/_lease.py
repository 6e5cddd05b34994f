"""Keeping a box for as long as this program lives."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from socket import socket

from ._errors import DeskboxError
from ._http import Pool
from ._operations import BoxOperations
from ._server import Server
from .params import CreateBoxParam
from .types import BoxInfo

DEFAULT_TERM = "60s"


def leased(request: CreateBoxParam) -> CreateBoxParam:
    return {**request, "placement": {"lease": DEFAULT_TERM, **request.get("placement", {})}}


@contextmanager
def renewing(server: Server, info: BoxInfo) -> Iterator[None]:
    """It has a thread of its own, so that a blocked event loop does not lose the box."""
    ended = threading.Event()

    def renew(term: float) -> None:
        # Two renewals in a row may fail.
        while not ended.wait(term / 4):
            with closing(Pool[socket]()) as pool, suppress(DeskboxError):
                BoxOperations(server, pool, info.id).touch()

    if term := info.placement.lease:
        threading.Thread(target=renew, args=[term.total_seconds()], name="deskbox lease", daemon=True).start()
    try:
        yield
    finally:
        ended.set()


@contextmanager
def unless_gone() -> Iterator[None]:
    try:
        yield
    except DeskboxError as error:
        if error.code != "not_found":
            raise

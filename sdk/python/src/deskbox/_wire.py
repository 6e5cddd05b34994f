"""From a call to an HTTP request, and from JSON to a response."""

import base64
import functools
import io
import json
import os
from collections.abc import AsyncIterable, Iterable, Mapping
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

import msgspec

from ._duration import decode_duration
from ._errors import DeskboxError, from_info
from ._http import READ_BYTES, head
from ._server import Server
from .types import ActResponse, ErrorInfo

T = TypeVar("T")
Body = bytes | str | Iterable[bytes]
AsyncBody = Body | AsyncIterable[bytes]
Stream = Iterable[bytes] | AsyncIterable[bytes]


class Call(NamedTuple):
    method: str
    path: str
    fields: dict[str, Any]
    request_id: str | None = None
    body: AsyncBody | None = None

    def request(self, server: Server, box: str | None) -> tuple[bytes, Stream | None]:
        """The start of the request, and the rest of its body if that is a stream."""
        fields = {name: value for name, value in self.fields.items() if value is not None}
        for name, value in fields.items():
            if isinstance(value, bytes | bytearray):
                raise DeskboxError("invalid_argument", f"`{name}` takes text, and not bytes")
        target = server.prefix + "/".join(_segment(part, fields, box) for part in self.path.split("/"))
        headers = server.headers | ({"idempotency-key": self.request_id} if self.request_id else {})
        body = self.body or b""
        if self.method == "POST":
            headers["content-type"], body = "application/json", json.dumps(fields, default=_encode)
        elif fields:
            target += "?" + urlencode({name: _in_query(value) for name, value in fields.items()}, doseq=True)
        if isinstance(body, str | bytes | bytearray):
            whole = body.encode() if isinstance(body, str) else body
            return head(self.method, target, headers | {"content-length": str(len(whole))}) + whole, None
        if isinstance(body, io.BufferedIOBase):
            # Its own iterator would cut it into lines.
            body = iter(functools.partial(body.read, READ_BYTES), b"")
        return head(self.method, target, headers | {"transfer-encoding": "chunked"}), body


def settled(observe: Mapping[str, object] | None) -> dict[str, object]:
    return {"settle": True, **(observe or {})}


def in_base64(data: bytes | str | None) -> str | None:
    return (
        None if data is None else base64.b64encode(data.encode() if isinstance(data, str) else data).decode()
    )


def every_step_done(batch: ActResponse, keep_going: bool | None) -> ActResponse:
    for position, step in enumerate(batch.steps, 1):
        if step.error and not keep_going:
            step.error.message = f"step {position}: {step.error.message}"
            raise from_info(step.error)
    return batch


def _segment(part: str, fields: dict[str, Any], box: str | None) -> str:
    if not part.startswith("{"):
        return part
    name = box if part == "{box}" else fields.pop(part[1:-1])
    # An empty name would lead to another route.
    return quote(name or " ", safe="")


def _in_query(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _encode(value: object) -> object:
    match value:
        case bytes() | bytearray() | memoryview():
            return base64.b64encode(value).decode()
        case timedelta():
            return f"{value // timedelta(microseconds=1)}us"
        case os.PathLike():
            return os.fspath(value)
        case msgspec.Struct():
            return {field.encode_name: getattr(value, field.name) for field in msgspec.structs.fields(value)}
        case Mapping():
            return dict(value)
    # The objects of the model vendors' SDKs.
    if dump := getattr(value, "model_dump", None):
        return dump(mode="json", exclude_none=True)
    raise TypeError(f"cannot send a {type(value).__name__}")


def decode(body: bytes, kind: type[T]) -> T:
    return msgspec.json.decode(body, type=kind, dec_hook=decode_duration)


def decode_line(line: bytes, kind: type[T]) -> T:
    if line.startswith(b'{"error":'):
        raise from_info(msgspec.json.decode(line, type=dict[str, ErrorInfo])["error"])
    return decode(line, kind)


class Lines:
    def __init__(self) -> None:
        self._begun = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        *whole, rest = chunk.split(b"\n")
        if whole:
            whole[0] = bytes(self._begun) + whole[0]
            self._begun.clear()
        self._begun += rest
        return whole

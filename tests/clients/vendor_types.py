"""Checks against the vendors' own types, which refuse unknown keys too."""

import base64
import functools
import json
import struct
from collections.abc import Iterator

from pydantic import BaseModel, TypeAdapter


def consume(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | Iterator):
        for item in value:
            consume(item)


@functools.cache
def adapter(kind):
    return TypeAdapter(kind)


def checked(kind, value):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return kind.model_validate_json(json.dumps(value), extra="forbid")
    consume(adapter(kind).validate_python(value, extra="forbid"))
    return value


def png_size(data):
    data = base64.b64decode(data) if isinstance(data, str) else data
    assert data.startswith(b"\x89PNG")
    return struct.unpack(">II", data[16:24])

"""Disposable Linux desktops for AI agents."""

from . import params, types
from ._client import AsyncBox, AsyncClient, Box, Client
from ._errors import DeskboxError

__all__ = ["AsyncBox", "AsyncClient", "Box", "Client", "DeskboxError", "params", "types"]

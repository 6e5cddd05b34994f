"""Finding a server, and starting the user's own."""

import os
import shutil
import subprocess
import sysconfig
import weakref
from pathlib import Path
from typing import Any

import httpx2

from ._errors import DeskboxError, from_body

# The address of a Unix socket holds little more.
LONGEST_SOCKET_PATH = 100
CONNECT_SECONDS = 10
# The command has a shorter deadline of its own.
START_SECONDS = 120


def executable() -> str:
    """The wheel's own comes before the one on PATH, since it matches this version."""
    schemes = [sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")]
    folders = [*(sysconfig.get_path("scripts", scheme) for scheme in schemes), *os.get_exec_path()]
    found = os.environ.get("DESKBOX_EXECUTABLE") or shutil.which("deskbox", path=os.pathsep.join(folders))
    if not found:
        hint = "install it, or set DESKBOX_SERVER"
        raise DeskboxError("failed_precondition", "there is no deskbox command to start a server with", hint)
    return found


def start() -> str:
    """Starts the user's server unless it runs, and returns its address."""
    command = [executable(), "serve", "--background", "--json"]
    try:
        run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=START_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DeskboxError("unavailable", f"cannot start the server: {error}") from error
    if run.returncode != 0:
        raise from_body(run.stderr, "cannot start the server")
    return os.fsdecode(run.stdout).removesuffix("\n")


class Server:
    def __init__(self, address: str | None, token: str | None, timeout: float | None) -> None:
        if not address:
            # The token in the environment is for the server in the environment.
            address, token = (
                os.environ.get("DESKBOX_SERVER", "").strip(),
                token or os.environ.get("DESKBOX_TOKEN"),
            )
        self.is_own = not address
        self.address = address or start()
        self.timeouts = httpx2.Timeout(timeout, connect=CONNECT_SECONDS).as_dict()
        self.headers = {"authorization": f"Bearer {token.strip()}"} if token else {}
        self.socket: str | None = None
        self.url = (self.address if "://" in self.address else f"http://{self.address}").rstrip("/")
        if self.address.startswith("unix:"):
            self.socket = self._reachable(Path(self.address.removeprefix("unix:").removeprefix("//")))
            self.url = "http://localhost"
        if not all(value.isascii() and value.isprintable() for value in self.headers.values()):
            raise DeskboxError("invalid_argument", "the token holds a character that no header can")

    def _reachable(self, socket: Path) -> str:
        if len(bytes(socket)) <= LONGEST_SOCKET_PATH or not socket.parent.is_dir():
            return str(socket)
        folder = os.open(socket.parent, os.O_RDONLY)
        weakref.finalize(self, os.close, folder)
        return f"/proc/self/fd/{folder}/{socket.name}"

    def transport_options(self) -> dict[str, Any]:
        # Each stream holds a connection, so a limit would make calls wait for each other.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=32)
        # Loading the authorities takes longer than starting a box from a pool.
        return {"uds": self.socket, "limits": limits, "verify": self.url.startswith("https:")}

    def failure(self, error: httpx2.TransportError) -> DeskboxError:
        cause = str(error) or type(error).__name__
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.UnsupportedProtocol):
            hint = "check DESKBOX_SERVER, and that `deskbox serve` runs there"
            return DeskboxError(
                "unavailable", f"cannot reach the server at {self.address}: {cause}", hint, True
            )
        hint = "the call may or may not have taken effect; look before you repeat it"
        if isinstance(error, httpx2.TimeoutException):
            return DeskboxError("timeout", "the server did not answer within the client's timeout", hint)
        return DeskboxError("unavailable", f"the connection broke: {cause}", hint)

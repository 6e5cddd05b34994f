"""Finding a server, and starting the user's own."""

import os
import shutil
import ssl
import subprocess
import sysconfig
import weakref
from pathlib import Path
from urllib.parse import urlsplit

from ._errors import DeskboxError, from_body

# The address of a Unix socket holds little more.
LONGEST_SOCKET_PATH = 100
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
    def __init__(
        self, address: str | None, token: str | None, timeout: float | None, holder: str | None
    ) -> None:
        if not address:
            # The token in the environment is for the server in the environment.
            address = os.environ.get("DESKBOX_SERVER", "").strip()
            token = token or os.environ.get("DESKBOX_TOKEN")
        self.is_own, self.timeout = not address, timeout
        self.address = address or start()
        self.socket: str | None = None
        written = self.address if "://" in self.address else f"http://{self.address}"
        if self.address.startswith("unix:"):
            self.socket = self._reachable(Path(self.address.removeprefix("unix:").removeprefix("//")))
            written = "http://localhost"
        try:
            url = urlsplit(written)
            self.host, self.port = url.hostname or "", url.port or {"http": 80, "https": 443}[url.scheme]
        except (KeyError, ValueError):
            hint = "write http://HOST:PORT, https://HOST:PORT or unix:PATH"
            raise DeskboxError("invalid_argument", f"{address!r} is not a server's address", hint) from None
        self.tls = ssl.create_default_context() if url.scheme == "https" else None
        self.prefix = url.path.rstrip("/")
        self.headers = {"host": url.netloc} | ({"authorization": f"Bearer {token.strip()}"} if token else {})
        holder = holder or os.environ.get("DESKBOX_HOLDER", "").strip()
        self.headers["deskbox-holder"] = holder or f"client-{os.urandom(4).hex()}"

    def _reachable(self, socket: Path) -> str:
        if len(bytes(socket)) <= LONGEST_SOCKET_PATH or not socket.parent.is_dir():
            return str(socket)
        folder = os.open(socket.parent, os.O_RDONLY)
        weakref.finalize(self, os.close, folder)
        return f"/proc/self/fd/{folder}/{socket.name}"

    def unreachable(self, cause: OSError) -> DeskboxError:
        hint = "check DESKBOX_SERVER, and that `deskbox serve` runs there"
        message = f"cannot reach the server at {self.address}: {str(cause) or 'it timed out'}"
        return DeskboxError("unavailable", message, hint, retryable=True)

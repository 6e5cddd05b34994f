import msgspec

from .types import ErrorCode, ErrorInfo


class DeskboxError(Exception):
    """Any failure of a call. `retryable` means that sending it again is safe and may succeed."""

    def __init__(self, code: ErrorCode, message: str, hint: str = "", retryable: bool = False) -> None:
        super().__init__(code, message, hint, retryable)
        self.code, self.message, self.hint, self.retryable = code, message, hint, retryable

    def __str__(self) -> str:
        return f"{self.message} (hint: {self.hint})" if self.hint else self.message


def from_info(info: ErrorInfo) -> DeskboxError:
    return DeskboxError(info.code, info.message, info.hint, info.retryable)


def from_body(body: bytes, source: str) -> DeskboxError:
    """A proxy, or a program that crashed, does not answer in our shape."""
    try:
        info = msgspec.json.decode(body, type=ErrorInfo)
    except msgspec.DecodeError:
        info = ErrorInfo()
    if info.code == "unspecified":
        return DeskboxError("unavailable", f"{source}: {body[:300].decode(errors='replace').strip()!r}")
    return from_info(info)


def from_connection(cause: Exception) -> DeskboxError:
    hint = "the call may or may not have taken effect; look before you repeat it"
    if isinstance(cause, TimeoutError):
        return DeskboxError("timeout", "the server did not answer within the client's timeout", hint)
    return DeskboxError("unavailable", f"the connection broke: {cause}", hint)

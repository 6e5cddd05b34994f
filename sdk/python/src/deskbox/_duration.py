from datetime import timedelta


class Duration(timedelta):
    """A timedelta. The server writes one as `1.5s`, which the decoder needs a type of its own for."""


def decode_duration(_kind: type, written: str) -> Duration:
    return Duration(seconds=float(written.removesuffix("s")))

"""What runs in the sandbox. It imports little, since each restart pays for that."""

from lexray.document import Document, Status, Unreadable
from lexray.readers import read_bytes, read_string
from lexray.sentences import Split


def read(name: str, data: bytes | str, split: Split) -> Document:
    """Raises only `Unreadable`: a parser's own exceptions may not survive the way back."""
    try:
        return read_string(data, split) if isinstance(data, str) else read_bytes(name, data, split)
    except Unreadable as error:
        raise Unreadable(error.status, error.cause) from None
    except Exception as error:
        raise Unreadable(Status.FAILED, f"{type(error).__name__}: {error}") from None

"""Bytes to text, and text to the characters that a reader would see."""

import codecs
import io
import re
from typing import BinaryIO

import charset_normalizer

# Left free to choose, charset-normalizer takes some Latin-1 English for other scripts.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
# These are told apart better by their bytes than by their labels: pages keep one when saved anew.
_WESTERN = ("utf", "ascii", "latin_1", "cp1252")

SOFT_HYPHEN = "\xad"
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"

_LIGATURES = {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
_REPLACEMENTS = (
    _LIGATURES | {"\u2010": "-", "\u2011": "-"} | dict.fromkeys("\v\x85\u2028\u2029", "\n")
)
_ODD = re.compile(
    f"[{''.join(_REPLACEMENTS)}\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ufffe\ud800-\udfff]"
)


def decode(data: bytes, declared: str | None = None) -> str:
    """`declared` is the encoding that the file names. Raises ValueError if `data` is not text."""
    if declared and not declared.startswith(_WESTERN):
        try:
            return data.decode(declared)
        except (LookupError, UnicodeError):
            raise ValueError(f"not text in {declared}, the encoding that it declares") from None
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0)
    if not matches:
        raise ValueError("not text in UTF-8, UTF-16 or Windows-1252")
    # They come best first, but a rare name in valid UTF-8 can rank below its own mojibake.
    return str(max(matches, key=lambda m: m.encoding == "utf_8" and m.multi_byte_usage > 0))


def text_stream(stream: BinaryIO) -> io.TextIOWrapper:
    """For a file too large to decode at once. Its line endings are kept."""
    is_utf16 = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    stream.seek(0)
    encoding, errors = ("utf-16", "replace") if is_utf16 else ("utf-8-sig", "lexray.cp1252")
    return io.TextIOWrapper(stream, encoding, errors, newline="")


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    """A table's first accent may lie gigabytes in, beyond any sample that a detector would see."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("lexray.cp1252", _as_cp1252)


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def tidy(text: str) -> str:
    """Spell out ligatures and drop invisible characters. Form feeds stay: they mark pages."""
    return _ODD.sub(lambda match: _REPLACEMENTS.get(match[0], ""), unix_newlines(text))


def superscript(digits: str) -> str:
    return "".join(SUPERSCRIPTS[int(digit)] for digit in digits)


def printable(path: str) -> str:
    """A path or an id as valid Unicode: bytes that are not UTF-8 become `\\xNN`."""
    if path.isascii():
        return path
    try:
        return path.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:
        return path.encode(errors="backslashreplace").decode()

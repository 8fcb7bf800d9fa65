"""What is too large to read. Each limit is well above a judgment of a thousand pages."""

import re
from collections.abc import Sequence

from lexray.document import Paragraph, Status, Unreadable

MIB = 2**20
MAX_BYTES = 512 * MIB
MAX_DOCX_BYTES = 256 * MIB
MAX_UNPACKED_BYTES = 128 * MIB
MAX_MARKUP_BYTES = 64 * MIB
MAX_TEXT_BYTES = 32 * MIB
MAX_CHARACTERS = 32 * MIB
MAX_ELEMENTS = 2_000_000
MAX_LINES = 1_000_000
MAX_SENTENCES = 100_000

_SURE_STOP = re.compile(r"\.(?<=[a-z]{3}\.)(?<!rs\.) [A-Z][a-z]")


def check_size(size: int, limit: int, what: str = "") -> None:
    if size > limit:
        cause = f"{size / MIB:,.0f} MiB{what}; the limit for this format is {limit // MIB} MiB"
        raise Unreadable(Status.TOO_LARGE, cause)


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Unreadable(Status.TOO_LARGE, f"at least {count:,} {what}; the limit is {limit:,}")


def check_paragraphs(paragraphs: Sequence[Paragraph]) -> None:
    """Refuse what plainly has too many sentences, without taking the time to find them."""
    count = len(paragraphs)
    if sum(len(paragraph.text) for paragraph in paragraphs) > 5 * MAX_SENTENCES:
        count += sum(len(_SURE_STOP.findall(paragraph.text)) for paragraph in paragraphs)
    check_count(count, MAX_SENTENCES, "sentences")

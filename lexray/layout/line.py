"""A line of text and where it stands."""

from dataclasses import dataclass
from operator import attrgetter


@dataclass(slots=True)
class Line:
    """`text` is non-empty, with single spaces. `y` grows down the page.

    A PDF's lines are measured in points. A text file's are measured in columns and rows.
    """

    text: str
    page: int
    left: float
    right: float
    y: float
    size: float = 1.0

    @property
    def width(self) -> float:
        return self.right - self.left


Page = list[Line]


def top_down(page: Page) -> Page:
    return sorted(page, key=attrgetter("y"))


def reads_as_prose(text: str) -> bool:
    """Whether it has several words and many are in lower case, unlike a title or a name."""
    words = text.split(" ", 20)
    if len(words) < 5:
        return False
    lower = 0
    for word in words:
        lower += word[0].islower()
        if lower == 4:
            return True
    return 2 * lower >= len(words)

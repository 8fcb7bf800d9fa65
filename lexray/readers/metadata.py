"""A court, date or citation as a file states it, in the form that `Document` holds."""

import datetime
import re

from lexray.characters import SOFT_HYPHEN, tidy

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_DAY = r"(\d{1,2})(?:st|nd|rd|th|d)?"
_ISO = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T Z+-].*)?)?)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_WRITTEN = re.compile(rf"\b(?:{_DAY} (?:of )?)?({_MONTH})[.,]* (?:{_DAY},? )?(\d{{4}})\b", re.I)
_COURT = re.compile(
    r"court|\bct\b|tribunal|bench|circuit|chancery|commission|board|council|lords", re.I
)
_DECIDED = re.compile(r"decided|filed|delivered|handed down|judgment", re.I)
_OTHER_EVENT = re.compile(r"argued|submitted|heard|hearing|denied|modified|amended|term\b", re.I)


def stated(value: object) -> str | None:
    if not isinstance(value, str):
        return None
    return " ".join(tidy(value).replace(SOFT_HYPHEN, "").split()) or None


def printed_court(value: str) -> str | None:
    """Reports print the town or the term where the court's name belongs, and end it with a stop."""
    text = stated(value) or ""
    if not _COURT.search(text):
        return None
    return text.removesuffix(".") if text.count(".") == 1 else text


def decision_date(value: object) -> str | None:
    """ISO 8601, from that or from words. `01/02/2020` is ambiguous, and gives None."""
    text = (stated(value) or "")[:500]
    if iso := _ISO.fullmatch(text):
        return _checked([int(part) for part in iso.groups() if part])
    if figures := _YEAR_LAST.fullmatch(text):
        a, b, year = map(int, figures.groups())
        readings = {_checked([year, a, b]), _checked([year, b, a])} - {None}
        return readings.pop() if len(readings) == 1 else None
    decided, bare, end = set(), set(), 0
    for match in _WRITTEN.finditer(text):
        lead, end = text[end : match.start()], match.end()
        day = match[1] or match[3]
        parts = [int(match[4]), _MONTHS.index(match[2][:3].lower()) + 1]
        date = _checked([*parts, int(day)] if day else parts)
        if _DECIDED.search(lead) and "rehearing" not in lead.lower():
            decided.add(date)
        elif not _OTHER_EVENT.search(lead):
            bare.add(date)
    dates = decided or bare
    return dates.pop() if len(dates) == 1 else None


def _checked(parts: list[int]) -> str | None:
    try:
        date = datetime.date(*[*parts, 1, 1][:3])
    except ValueError:
        return None
    # Archives write year 1, 1000 or 9999 for a date that they do not know.
    return date.isoformat()[: 1 + 3 * len(parts)] if 1000 < date.year < 9999 else None

"""Spreadsheets as Excel and LibreOffice save them."""

import io
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from typing import Any

from lexray.document import Status, Unreadable
from lexray.sandbox import Limits, Sandbox, Stopped
from lexray.tables.table import Row, column_key, places

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_LIMITS = Limits(seconds=60, memory=2 * 2**30)
_ROWS_ABOVE_HEADER = 20
_CELL_CHARACTERS = 32_767
_CHOICE_CHARACTERS = 255


def workbook_rows(
    data: bytes, is_header: Callable[[set[str]], bool], wanted: Collection[str]
) -> tuple[list[str], list[tuple[int, Row]]]:
    """The columns and the numbered rows of the one sheet that has the header."""
    # The reader fills a whole grid, so one cell in a far corner can take any amount of memory.
    with closing(Sandbox(_LIMITS)) as sandbox:
        try:
            sheets = sandbox.call(_cells, data)
        except Stopped as error:
            cause = f"reading it {error}. Copy its rows into a new workbook"
            raise Unreadable(Status.TOO_LARGE, cause) from None
    headers = {name: _header(rows, is_header) for name, rows in sheets.items()}
    found = [(name, place) for name, place in headers.items() if place is not None]
    if not found:
        filled = (row for rows in sheets.values() for row in rows if any(row))
        return [str(cell) for cell in next(filled, []) if cell], []
    if len(found) > 1:
        cause = f"the sheets {found[0][0]!r} and {found[1][0]!r} both have the table. Keep one"
        raise Unreadable(Status.FAILED, cause)
    ((name, top),) = found
    columns = list(map(str, sheets[name][top]))
    keys = places(columns, set(map(column_key, wanted)))
    return [column for column in columns if column], [
        (number, Row(number, {key: cells[place] for key, place in keys.items()}))
        for number, cells in enumerate(sheets[name][top + 1 :], top + 2)
    ]


def _header(rows: list[list[Any]], is_header: Callable[[set[str]], bool]) -> int | None:
    keys = ({column_key(str(cell)) for cell in row} for row in rows[:_ROWS_ABOVE_HEADER])
    return next((place for place, found in enumerate(keys) if is_header(found)), None)


def _cells(data: bytes) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except CalamineError as error:
        cause = f"it is damaged, or has a password ({error}). Save it again without one"
        raise Unreadable(Status.FAILED, cause) from None


def xlsx_bytes(
    widths: dict[str, int], rows: Sequence[Sequence[Any]], choices: dict[str, Sequence[str]]
) -> bytes:
    """`widths` names the columns. Those in `choices` offer a list, and take other words too."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.active
    for row, values in enumerate([list(widths), *rows], 1):
        for column, value in enumerate(values, 1):
            cell = sheet.cell(row, column)
            cell.alignment, cell.font = Alignment(wrap_text=True, vertical="top"), Font(b=row == 1)
            if isinstance(value, str):
                cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", value)[:_CELL_CHARACTERS]
                # The prefix keeps `=` from starting a formula even once the cell is edited.
                cell.data_type, cell.quotePrefix = "s", True
            else:
                cell.value = value
    for column, (name, width) in enumerate(widths.items(), 1):
        letter = sheet.cell(1, column).column_letter
        sheet.column_dimensions[letter].width = width
        # Excel's inline list has no way to quote, and a limit on its length.
        listed = ",".join(c for c in choices.get(name, ()) if not {*c} & {*',"'})
        if 0 < len(listed) <= _CHOICE_CHARACTERS and rows:
            offer = DataValidation(type="list", formula1=f'"{listed}"', allow_blank=True)
            offer.add(f"{letter}2:{letter}{len(rows) + 1}")
            sheet.add_data_validation(offer)
    sheet.freeze_panes = "A2"
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()

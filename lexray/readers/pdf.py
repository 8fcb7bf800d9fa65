"""PDFs with a text layer."""

import re
from contextlib import closing
from dataclasses import replace

import pypdfium2
import pypdfium2.raw as pdfium

from lexray.document import Document, Status, Unreadable
from lexray.layout.footnotes import part_footnotes
from lexray.layout.furniture import without_furniture
from lexray.layout.line import Page
from lexray.layout.paragraphs import assemble
from lexray.readers.pdf_lines import page_lines
from lexray.sentences import Split, split_lines, split_paragraphs

MAX_PAGES = 20_000
# A scanned page may still carry this many characters of filing stamps.
_STAMP_LENGTH = 250
# A short typed order on a letterhead has this many words in lower case, and a stamp has fewer.
_ORDER_WORDS = 12
_WATERMARK_LENGTH = 50
_UNMAPPED = re.compile("[\ue000-\uf8ff\ufffd\x80-\x9f]")


def read_pdf(data: bytes, split: Split) -> Document:
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise Unreadable(
                    Status.TOO_LARGE, f"{len(pdf):,} pages; the limit is {MAX_PAGES:,}"
                )
            pages, scanned, turned = _read_pages(pdf)
            has_pictures = not any(pages) and any(_pictures(page) for page in pdf)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pdfium.FPDF_ERR_PASSWORD:
            raise Unreadable(Status.FAILED, "the PDF is protected by a password") from None
        raise Unreadable(Status.FAILED, f"damaged or truncated PDF: {error}") from None

    if has_pictures:
        raise Unreadable(Status.NEEDS_OCR, "the PDF has pictures but no text layer")
    if len(scanned) > len(pages) / 2:
        raise Unreadable(Status.NEEDS_OCR, f"no text layer on {len(scanned)} of {len(pages)} pages")
    texts = ["\n".join([line.text for line in page]) for page in pages]
    if _is_gibberish(" ".join(texts[:: len(texts) // 20 + 1])):
        raise Unreadable(Status.NEEDS_OCR, "the PDF's fonts extract as gibberish")
    if split == "lines":
        document = split_lines(texts, paged=True)
    else:
        body, notes = part_footnotes(without_furniture(pages))
        document = split_paragraphs(assemble(body, wrapped=True, paged=True, notes=notes))
    if any(texts) and not document.text:
        raise Unreadable(Status.NEEDS_OCR, "the pages hold only stamps or page numbers as text")
    warnings = [
        f"{what} not read: {', '.join(map(str, numbers[:20]))}{' and more' * (len(numbers) > 20)}"
        for what, numbers in (
            ("scanned pages were", scanned),
            ("sideways text on pages was", turned),
        )
        if numbers
    ]
    return replace(document, warning="; ".join(warnings) or None)


def _read_pages(pdf: pypdfium2.PdfDocument) -> tuple[list[Page], list[int], list[int]]:
    """The pages, the numbers of those that are scans, and of those with much sideways text."""
    pages, scanned, turned = [], [], []
    for number, page in enumerate(pdf, 1):
        with closing(page):
            lines, left_out = page_lines(page.get_textpage(), number)
            if _is_scan(page, " ".join([line.text for line in lines])):
                scanned.append(number)
        if left_out > _WATERMARK_LENGTH:
            turned.append(number)
        pages.append(lines)
    return pages, scanned, turned


def _pictures(page: pypdfium2.PdfPage) -> list[pypdfium2.PdfObject]:
    return list(page.get_objects(filter=[pdfium.FPDF_PAGEOBJ_IMAGE]))


def _is_scan(page: pypdfium2.PdfPage, text: str) -> bool:
    """Whether it has no more text than a stamp, but is covered in images or drawn letters."""
    if len(text) > _STAMP_LENGTH or sum(word.islower() for word in text.split()) >= _ORDER_WORDS:
        return False
    if not text and pdfium.FPDFPage_CountObjects(page) > 20:
        return True
    bounds = (picture.get_bounds() for picture in _pictures(page))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > 0.3 * page.get_width() * page.get_height())


def _is_gibberish(text: str) -> bool:
    """A font with no character map gives private-use codes, symbols, or shifted letters."""
    text = re.sub(r"[\s._…-]+", "", text)
    if len(text) < 100:
        return False
    letters = re.sub("[^a-z]+", "", text.lower())
    vowels = sum(map(letters.count, "aeiouy"))
    symbols = len(re.findall(r"[!-@\[-`{-~]", text)) - sum(map(text.count, "0123456789,"))
    return (
        len(_UNMAPPED.findall(text)) > 0.2 * len(text)
        or symbols > 0.35 * len(text)
        or (len(letters) > 0.5 * len(text) and vowels < 0.22 * len(letters))
    )

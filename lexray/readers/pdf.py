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
_UNMAPPED = re.compile("[\ue000-\uf8ff\ufffd\x80-\x9f]")


def read_pdf(data: bytes, split: Split) -> Document:
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise Unreadable(
                    Status.TOO_LARGE, f"{len(pdf):,} pages; the limit is {MAX_PAGES:,}"
                )
            pages, scanned = _read_pages(pdf)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pdfium.FPDF_ERR_PASSWORD:
            raise Unreadable(Status.FAILED, "the PDF is protected by a password") from None
        raise Unreadable(Status.FAILED, f"damaged or truncated PDF: {error}") from None

    if len(scanned) > len(pages) / 3:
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
    if scanned:
        listed = ", ".join(map(str, scanned[:20])) + (" and more" if len(scanned) > 20 else "")
        return replace(document, warning=f"scanned pages were not read: {listed}")
    return document


def _read_pages(pdf: pypdfium2.PdfDocument) -> tuple[list[Page], list[int]]:
    pages, scanned = [], []
    for number, page in enumerate(pdf, 1):
        with closing(page):
            lines = page_lines(page.get_textpage(), number)
            length = sum(len(line.text) for line in lines)
            if length < _STAMP_LENGTH and _is_picture(page, has_text=length > 0):
                scanned.append(number)
        pages.append(lines)
    return pages, scanned


def _is_picture(page: pypdfium2.PdfPage, has_text: bool) -> bool:
    """Whether images cover much of the page, or it has no text but has something drawn on it."""
    if not has_text:
        return bool(pdfium.FPDFPage_CountObjects(page) > 20) or any(
            page.get_objects(filter=[pdfium.FPDF_PAGEOBJ_IMAGE])
        )
    covered = 0.0
    for image in page.get_objects(filter=[pdfium.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = image.get_bounds()
        covered += (right - left) * (top - bottom)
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

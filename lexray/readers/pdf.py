"""PDFs with a text layer."""

import re
import string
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
_ASCII = bytes(range(128))
_SYMBOLS = string.punctuation.replace(",", "")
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
    for number in range(1, len(pdf) + 1):
        lines, left_out = _read_page(pdf, number)
        if _is_scan(pdf, number, " ".join([line.text for line in lines])):
            scanned.append(number)
        if left_out > _WATERMARK_LENGTH:
            turned.append(number)
        pages.append(lines)
    return pages, scanned, turned


def _read_page(pdf: pypdfium2.PdfDocument, number: int) -> tuple[Page, int]:
    """With raw handles: pypdfium2's self-closing objects add 4% to PDFium's time."""
    page = pdfium.FPDF_LoadPage(pdf.raw, number - 1)
    text_page = pdfium.FPDFText_LoadPage(page)
    try:
        if not text_page:
            raise pypdfium2.PdfiumError("Failed to load page.")
        return page_lines(text_page, number)
    finally:
        pdfium.FPDFText_ClosePage(text_page)
        pdfium.FPDF_ClosePage(page)


def _pictures(page: pypdfium2.PdfPage) -> list[pypdfium2.PdfObject]:
    return list(page.get_objects(filter=[pdfium.FPDF_PAGEOBJ_IMAGE]))


def _is_scan(pdf: pypdfium2.PdfDocument, number: int, text: str) -> bool:
    """Whether it has no more text than a stamp, but is covered in images or drawn letters."""
    if len(text) > _STAMP_LENGTH or sum(word.islower() for word in text.split()) >= _ORDER_WORDS:
        return False
    with closing(pdf[number - 1]) as page:
        if not text and pdfium.FPDFPage_CountObjects(page) > 20:
            return True
        # OCR lays its words over the picture unseen, however few they are.
        pieces = page.get_objects(filter=[pdfium.FPDF_PAGEOBJ_TEXT])
        modes = map(pdfium.FPDFTextObj_GetTextRenderMode, pieces)
        if text and pdfium.FPDF_TEXTRENDERMODE_INVISIBLE in modes:
            return False
        bounds = (picture.get_bounds() for picture in _pictures(page))
        covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
        return bool(covered > 0.3 * page.get_width() * page.get_height())


def _is_gibberish(text: str) -> bool:
    """A font with no character map gives private-use codes, symbols, or shifted letters."""
    data = text.replace("…", "").encode().lower().translate(None, b" \n._-")
    length = len(data.decode())
    if length < 100:
        return False

    def count(characters: str) -> int:
        return len(data) - len(data.translate(None, characters.encode()))

    letters = count(string.ascii_lowercase)
    return (
        len(_UNMAPPED.findall(data.translate(None, _ASCII).decode())) > 0.2 * length
        or count(_SYMBOLS) > 0.35 * length
        or (letters > 0.5 * length and count("aeiouy") < 0.22 * letters)
    )

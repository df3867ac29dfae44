"""Small PDF files for the tools that read them."""

import io
import re
from collections.abc import Sequence

import pydyf

_FONT = {
    "Type": "/Font",
    "Subtype": "/Type1",
    "BaseFont": "/Courier",
    "Encoding": "/WinAnsiEncoding",
}
_FONT_SIZE, _LINE_HEIGHT, _MARGIN = 10, 14, 56
_LETTER_WIDTH = 6
_A4_WIDTH, _A4_HEIGHT = 595, 842
_UNPRINTABLE = re.compile(r"[^\n\x20-\x7e\xa0-\xff]")


def make_pdf(pages: Sequence[str]) -> bytes:
    """A PDF with one page for each text. The same texts always give the same bytes.

    A text may hold line breaks and printable Latin-1 characters. Lines are not wrapped: a page
    grows beyond A4 to fit its text. An empty text gives a page with no text, as a scan has.
    A blank line is only a gap on the page, so pypdf does not read it back.
    """
    if isinstance(pages, str) or not all(isinstance(text, str) for text in pages):
        raise TypeError('make_pdf takes a list with one text for each page: make_pdf(["Hello"]).')
    if not pages:
        raise ValueError("A PDF holds at least one page.")
    document = pydyf.PDF()
    for page, text in enumerate(pages, 1):
        if found := _UNPRINTABLE.search(text):
            raise ValueError(
                f"Page {page} holds {found[0]!r}, and make_pdf can write only "
                "line breaks (\\n) and printable Latin-1 characters."
            )
        _add_page(document, text.split("\n"))
    document.write(file := io.BytesIO())
    return file.getvalue()


def _add_page(document: pydyf.PDF, lines: list[str]) -> None:
    width = max(_A4_WIDTH, 2 * _MARGIN + _LETTER_WIDTH * max(map(len, lines)))
    height = max(_A4_HEIGHT, 2 * _MARGIN + _LINE_HEIGHT * len(lines))
    content = pydyf.Stream()
    content.begin_text()
    content.set_font_size("F1", _FONT_SIZE)
    for number, line in enumerate(lines):
        content.move_text_to(*((0, -_LINE_HEIGHT) if number else (_MARGIN, height - _MARGIN)))
        content.show_text_string(line.encode("latin-1"))
    content.end_text()
    document.add_object(content)
    page = {
        "Type": "/Page",
        "Parent": document.pages.reference,
        "MediaBox": pydyf.Array([0, 0, width, height]),
        "Resources": pydyf.Dictionary({"Font": pydyf.Dictionary({"F1": pydyf.Dictionary(_FONT)})}),
        "Contents": content.reference,
    }
    document.add_page(pydyf.Dictionary(page))

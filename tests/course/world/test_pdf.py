import io
import subprocess
import sys

import pytest
from pypdf import PdfReader

from course import make_pdf

LATIN_1 = "".join(map(chr, [*range(0x20, 0x7F), *range(0xA0, 0x100)]))


def pages_of(data):
    return PdfReader(io.BytesIO(data), strict=True).pages


@pytest.mark.parametrize(
    "texts",
    [
        ["Oslo\nLima", "Suzhou: 22 °C"],
        [r"a) (b \ endstream", "", "  indented"],
        [LATIN_1],
        [f"Page {number}" for number in range(12)],
    ],
)
def test_pypdf_reads_each_page_back(texts, caplog):
    assert [page.extract_text() for page in pages_of(make_pdf(texts))] == texts
    assert not caplog.records


def test_a_page_grows_to_fit_its_text():
    short, wide, long = pages_of(make_pdf(["a", "a" * 200, "a\n" * 200]))
    assert wide.mediabox.width > short.mediabox.width == long.mediabox.width
    assert long.mediabox.height > short.mediabox.height == wide.mediabox.height


@pytest.mark.parametrize(
    ("pages", "error", "message"),
    [
        (["Suzhou", "苏州"], ValueError, "Page 2 holds '苏'"),
        (["a\tb"], ValueError, r"Page 1 holds '\\t'"),
        ([], ValueError, "at least one page"),
        ("Oslo", TypeError, "one text for each page"),
        ([b"Oslo"], TypeError, "one text for each page"),
    ],
)
def test_what_cannot_be_written_is_refused(pages, error, message):
    with pytest.raises(error, match=message):
        make_pdf(pages)


def test_another_process_makes_the_same_bytes_without_loading_pypdf():
    program = "import sys, course; print(course.make_pdf(['Oslo']).hex(), 'pypdf' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert printed == [make_pdf(["Oslo"]).hex(), "False"]

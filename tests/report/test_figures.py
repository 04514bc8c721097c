"""Figures that a user saves, whatever matplotlib's settings are."""

import io
import shutil
import subprocess

import matplotlib
import pytest
from matplotlib.backends.backend_pdf import PdfPages

from tests.landscape.support import own_noise
from tuning import Real, Space, survey

NAME = "rate_1 & 50%"


@pytest.fixture(scope="module")
def result():
    def target(params, seed):
        return params[NAME] + 0.05 * own_noise(params, seed)

    return survey(target, Space({NAME: Real(0, 1)}), budget=30, seed=1)


@pytest.mark.skipif(not shutil.which("pdffonts"), reason="needs Poppler")
def test_a_saved_pdf_has_no_type_3_font_and_a_page_of_a_book_stays_legible(result, tmp_path):
    def read(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    result.plot.importance().savefig(tmp_path / "alone.pdf")
    assert "TrueType" in (fonts := read("pdffonts", "alone.pdf")) and "Type 3" not in fonts
    assert matplotlib.rcParams["pdf.fonttype"] == matplotlib.rcParamsOrig["pdf.fonttype"]
    with PdfPages(tmp_path / "book.pdf") as book:
        book.savefig(result.plot.importance())
    assert NAME in read("pdftotext", "book.pdf", "-")


def test_usetex_does_not_reach_a_figure(result):
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "none"}):
        result.plot.importance().savefig(file := io.BytesIO(), format="svg", bbox_inches="tight")
    assert b"rate_1 &amp; 50%" in file.getvalue() and b">100%<" in file.getvalue()


def test_the_users_settings_do_not_change_the_report(result, tmp_path):
    plain = result.report(tmp_path / "plain.html").read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "axes.facecolor": "black"}):
        assert result.report(tmp_path / "styled.html").read_bytes() == plain

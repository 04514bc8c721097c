import csv
import html
import io
import math
import re
import shutil
import subprocess
import unicodedata

import pytest
from markdown_it import MarkdownIt
from matplotlib.text import Text

from tests.comparison.support import bowl, small
from tuning import Choice, RandomSearch, Real, Space, TuningError
from tuning.comparison import Table

NAMES = ["=1+1", r"$\oops$ 50% & _a_", "_b | <i>c</i> *d* [e](f)", "two\nlines"]


class Broken:
    def propose(self, search):
        raise ValueError("<b>broken</b>")


@pytest.fixture(scope="module")
def comparison():
    space = Space({"x": Real(0, 1), r"$\no$": Choice([r"$\nor$", None]), "Variant": Real(1, 9, log=True)})
    variants = dict.fromkeys(NAMES, RandomSearch()) | {"broken": Broken()}
    return small(bowl, variants, space, defaults={"x": 0.4, r"$\no$": None, "Variant": 1})


def test_csv_keeps_numbers_whole_and_starts_no_formula(comparison, tmp_path):
    comparison.to_csv(tmp_path / "summary.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "summary.csv").read_text("utf-8"))))
    assert [row["Variant"] for row in rows] == ["'=1+1", *NAMES[1:], "broken", "Defaults"]
    assert float(rows[0]["Median"]) == comparison.to_rows()[0]["Median"]
    assert (rows[4]["Failed"], rows[4]["Median"]) == ("3", "")


def test_markdown_and_html_show_names_as_typed(comparison):
    rendered = MarkdownIt().enable("table").render(comparison.to_markdown())
    for page in (rendered, comparison._repr_html_()):
        assert all(f"<td>{html.escape(name)}</td>" in page for name in NAMES[:3])
        assert page.count("<tr>") == 7 and "<b>" not in page


def test_a_latex_column_has_one_number_of_decimals():
    rows = [["a_b", 3, 0.5, 1234.5], ["--", 12, -0.12345, 2e-9], [None, None, 10.0, math.inf]]
    assert Table("", ["n", "whole", "real", "wide"], rows).to_latex().splitlines()[4:7] == [
        r"a\_b & $3$ & $0.5000$ & $1234$ \\",
        r"-{}- & $12$ & $-0.1235$ & $2.00 \times 10^{-9}$ \\",
        r"- & - & $10.0000$ & $\infty$ \\",
    ]


@pytest.mark.parametrize(
    "column",
    [
        [21282.31, 21282.36, 30000.0],
        [-0.9999971, -0.9999974, 0.0],
        [3.000012e-9, 3.000019e-9, 1.0],
        [8.00000013e14, 8.00000017e14, 5.0],
    ],
)
def test_every_format_tells_close_rows_apart(column):
    table = Table("", ["Median"], [[value] for value in column])
    latex = re.sub(r" \\times 10\^\{(.+?)\}", r"e\1", table.to_latex())
    for text in (str(table), table.to_markdown(), table._repr_html_(), latex):
        first, second = map(float, re.findall(r"-?\d[\d.e+-]*", text.partition("Median")[2])[:2])
        assert [first, second] == pytest.approx(column[:2], rel=0, abs=abs(column[0] - column[1]) / 2)
        assert first != second


def test_rounding_errors_add_no_digits():
    assert Table("", ["Mean"], [[0.1 + 0.2], [0.3], [2 / 3]]).cells()[1:] == [["0.3"], ["0.3"], ["0.6667"]]


@pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs TeX and Poppler")
def test_pdflatex_prints_names_as_typed_in_outline_fonts(comparison, tmp_path):
    typed = [r"[\input{x} & 5% #$<>|*", "(μ+λ)-ES", "p ≤ 0.5", "--fast ---", '"quoted"', "*"]
    table = Table("", ["Variant"], [[name] for name in [*typed, "变"]])
    every_sign = "".join(map(chr, [*range(0x530), *range(0x2000, 0x2270)]))
    others = [Table("", ["Sign"], [[every_sign[n : n + 9]] for n in range(0, len(every_sign), 9)])]
    body = "\n\n".join(one.to_latex() for one in [table, *comparison.tables.values(), *others])
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}", "utf-8"
    )
    run = {"cwd": tmp_path, "capture_output": True, "check": True}
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], **run)
    printed = subprocess.run(["pdftotext", "-layout", "paper.pdf", "-"], **run).stdout.decode()
    lines = [unicodedata.normalize("NFKC", line).replace(" ", "") for line in printed.splitlines()]
    assert {name.replace(" ", "") for name in typed} | {"[U+53D8]"} <= set(lines)
    assert b"Type 3" not in subprocess.run(["pdffonts", "paper.pdf"], **run).stdout


def test_a_parameter_does_not_hide_a_column_of_the_same_name(comparison):
    row = comparison.tables["repeats"].to_rows()[0]
    assert (row["Variant"], row["params.Variant"]) == (NAMES[0], comparison.repeats[0].best["Variant"])


def test_everything_is_saved_although_names_look_like_mathematics(comparison, tmp_path):
    comparison.save(tmp_path)
    expected = {f"{name}.{suffix}" for name in comparison.tables for suffix in ("csv", "md", "tex")}
    plots = ("utilities", "anytime", "beliefs", "parameters")
    expected |= {f"{name}.{suffix}" for name in plots for suffix in ("png", "pdf")}
    assert {file.name for file in tmp_path.iterdir()} == expected


def test_figures_show_the_data(comparison):
    def drawn(figure, axis):
        return [list(line.get_data()[axis]) for line in figure.axes[0].lines]

    name = NAMES[2]
    assert comparison.utilities[name] in drawn(comparison.plot_utilities(), 0)
    assert [t.best["x"] for t in comparison.finished(name)] in drawn(comparison.plot_parameters([name]), 0)
    figure = comparison.plot_anytime([name])
    assert drawn(figure, 1) == [[row[2] for row in comparison.tables["anytime"].rows if row[0] == name]]
    assert name in [text.get_text().strip() for text in figure.findobj(Text)]
    with pytest.raises(TuningError, match="Did you mean 'broken'"):
        comparison.plot_anytime(["brokn"])

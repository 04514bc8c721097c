"""What figures show, and how they are saved whatever matplotlib's settings are."""

import io
import shutil
import subprocess

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages

from tests.landscape.support import own_noise
from tuning import Choice, Real, Space, scan, survey, tune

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


def test_parallel_coordinates_write_each_choice_where_its_lines_pass():
    kinds = ["tournament_with_elitism", "roulette", "rank"]

    def target(params, seed):
        return (params["kind"] != "roulette") + params["x"] + 0.05 * own_noise(params, seed)

    result = survey(target, Space(kind=Choice(kinds), x=Real(0, 1)), budget=40, seed=1)
    axes = result.plot.parallel().axes[0]
    places = {text.get_text(): text.xy for text in axes.texts}
    assert set(kinds) <= set(places) and list(places["roulette"]) in axes.lines[0].get_xydata().tolist()


def test_a_map_fades_where_the_model_is_unsure():
    def target(params, seed):
        return params["x"] + params["y"]

    corner = {"x": np.linspace(0, 0.4, 5), "y": np.linspace(0, 0.4, 5)}
    space, through = Space(x=Real(0, 1), y=Real(0, 1)), {"x": 0, "y": 0}
    result = scan(target, space, "x", "y", through=through, points=corner, deterministic=True, seed=1).result
    grid = result.landscape().interaction("x", "y", "best")
    figure = result.plot.contour("x", "y")
    (axes := figure.axes[0]).lines[0].remove()  # the dots
    (canvas := FigureCanvasAgg(figure)).draw()
    nodes = np.stack(np.meshgrid(*(units[2:-2] for units in grid.units), indexing="ij"), -1).reshape(-1, 2)
    columns, rows = axes.transData.transform(nodes).astype(int).T
    whiteness = np.asarray(canvas.buffer_rgba())[::-1][rows, columns, :3].min(1) / 255
    certainty = grid.certainty[2:-2, 2:-2].ravel()
    assert np.median(whiteness[certainty < 0.5]) > np.median(whiteness[certainty == 1]) + 0.2


def test_the_modelled_line_of_progress_is_nearer_the_truth_than_single_tests():
    def target(params, seed):
        return (params["x"] - 0.1) ** 2 + (params["y"] - 0.1) ** 2 + 0.02 * own_noise(params, seed)

    tuned = tune(target, Space(x=Real(0, 1), y=Real(0, 1)), budget=100, seed=1)
    truth = [(p["x"] - 0.1) ** 2 + (p["y"] - 0.1) ** 2 for _, p in tuned.incumbents]

    def error(modelled):
        line = next(
            one for one in tuned.plot.progress(modelled).axes[0].lines if "best so far" in one.get_label()
        )
        return np.abs(line.get_ydata()[:-1] - truth).mean()

    assert error(True) < error(False)


@pytest.mark.parametrize("test_instances", [None, [5000]])
def test_progress_shows_validation_only_on_the_instances_of_the_search(test_instances):
    options = {"instances": [10, 12], "test_instances": test_instances, "defaults": {"x": 0.9}, "seed": 2}
    tuned = tune(lambda params, seed, size: size + params["x"], Space(x=Real(0, 1)), budget=40, **options)
    lines = {line.get_label(): line.get_ydata() for line in tuned.plot.progress().axes[0].lines}
    assert max(map(max, lines.values())) <= 13 and len(lines["test"]) > 20
    assert ("winner" in lines) == ("defaults" in lines) == (test_instances is None)

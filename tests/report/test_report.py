import base64
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from experiments.browser import settle
from tests.browser import watched
from tests.landscape.support import CUBE, own_noise
from tuning import (
    CMAES,
    REVAC,
    Choice,
    Racing,
    RandomSearch,
    Real,
    Repeat,
    Space,
    Study,
    TuningError,
    survey,
    tune,
)
from tuning.cli import show
from tuning.comparison import compare
from tuning.report import overview

pytestmark = pytest.mark.filterwarnings("error")

SCRIPT, PRICE, FOREIGN = "<script>alert(1)</script>", r"_cost $\frac{a$ {{7}}", "变异率 μ"
CHOICES = ["<img src=//x.test>", "$a$ & b", "عربي"]


class Page(HTMLParser):
    """A report's text, its tags, and the texts inside each of its pictures."""

    def __init__(self, file):
        super().__init__()
        self.file, self.text, self.tags, self.pictures = file, "", set(), []
        self.feed(file.read_text("utf-8"))
        self.first_screen = self.text.partition("\0")[0]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.text += "\0" if tag == "nav" else ""
        if tag == "img":
            drawing = ElementTree.fromstring(base64.b64decode(dict(attributes)["src"].partition(",")[2]))
            self.pictures.append([node.text for node in drawing.iter("{http://www.w3.org/2000/svg}text")])

    def handle_data(self, data):
        self.text += "" if self.lasttag in ("style", "script") else data


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A study with awkward names, failures, races and REVAC, so that its page has every part."""

    def target(params, seed):
        if params[PRICE] > 0.85:
            raise ValueError("</pre><b>too dear")
        return (
            3 * params[SCRIPT]
            + params[PRICE]
            + CHOICES.index(params[FOREIGN])
            + 0.05 * own_noise(params, seed)
        )

    space = Space({SCRIPT: Real(0, 1), PRICE: Real(0, 1), FOREIGN: Choice(CHOICES)})
    defaults = {SCRIPT: 0.8, PRICE: 0.5, FOREIGN: CHOICES[2]}
    result = tune(
        target, space, budget=400, seed=1, tuner=REVAC(), estimator=Racing(Repeat(5)), defaults=defaults
    )
    return result, Page(result.report(tmp_path_factory.mktemp("report") / "new folder" / "report.html"))


def test_the_first_screen_answers_the_four_questions(awkward):
    result, page = awkward
    for answer in (result.best[SCRIPT], result.estimate.mean, result.baseline.mean):
        assert f"{answer:.4g}" in page.first_screen
    assert f"{100 * result.gain.mean / result.baseline.mean:.3g}% better" in page.first_screen
    assert f"What mattered{next(iter(result.landscape().importance()))}" in page.first_screen


def test_the_rest_has_failures_and_what_is_needed_to_repeat_the_study(awkward):
    result, page = awkward
    assert f"{sum(test.value is None for test in result.tests)} of 400 tests failed" in page.text
    assert "Racing(inner=Repeat(times=5), minimum=2" in page.text and repr(result.best[PRICE]) in page.text
    assert f"seed={result.seed} and lookahead={result.lookahead}" in page.text
    labels = {text for picture in page.pictures for text in picture}
    assert {"Entropy in bits", "Tests that failed", "Tests per vector", "Tests of the vector"} <= labels


def test_users_text_appears_as_typed(awkward):
    _, page = awkward
    drawn = {text for picture in page.pictures for text in picture}
    for text in (SCRIPT, PRICE, FOREIGN, *CHOICES):
        assert text in page.text and text in drawn
    assert "</pre><b>too dear" in page.text and SCRIPT not in page.file.read_text("utf-8")


def test_chromium_shows_users_text_as_text_without_an_error_or_a_request(awkward, browse):
    page = browse(awkward[1].file)
    settle(page)
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * len(
        awkward[1].pictures
    )
    assert set(page.locator(".panel b").all_inner_texts()) == {SCRIPT, PRICE, FOREIGN}
    assert page.get_by_role("combobox", name=FOREIGN).locator("option").all_text_contents() == CHOICES
    page.locator(".area").press("Enter")
    assert set(page.locator(".tip dt").all_inner_texts()) == {SCRIPT, PRICE, FOREIGN}
    assert page.locator("script").count() == 2 and not page.locator("#explorer img").count()
    links = page.evaluate("[...document.querySelectorAll('[src], [href]')].map((e) => e.src ?? e.hash)")
    assert all(not link or link.startswith(("data:", "#")) for link in links)


def test_the_page_refuses_any_other_script_and_any_request(awkward, browser, tmp_path):
    file, additions = tmp_path / "page.html", b'<img src="canary.png"><script>window.canary = 1</script>'
    file.write_bytes(awkward[1].file.read_bytes() + additions)
    with browser.new_page() as page:
        faults = watched(page, file.as_uri())
        page.goto(file.as_uri())
        assert page.evaluate("window.canary") is None
        assert sum("Content Security Policy" in fault for fault in faults) == 2


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_fits_a_phone_in_either_scheme(awkward, browse, scheme):
    page = browse(awkward[1].file, viewport={"width": 400, "height": 800}, color_scheme=scheme)
    settle(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/[0-9]+/)[0]")
    assert (int(red) < 50) == (scheme == "dark")


def test_without_javascript_the_figures_remain(awkward, browse):
    page = browse(awkward[1].file, java_script_enabled=False)
    assert page.locator("img:visible").count() == len(awkward[1].pictures)
    assert page.get_by_text("With JavaScript").is_visible() and not page.locator("select:visible").count()


def first(params, seed):
    return 5 * next(iter(params.values())) + 0.1 * own_noise(params, seed)


@pytest.mark.parametrize(
    ("target", "space", "budget", "answer"),
    [
        (first, Space(x=Real(1e-4, 1, log=True)), 40, "What matteredx"),
        (first, Space(p=Choice([0, 1, 2]), q=Choice(["a", None])), 60, "What matteredp"),
        (first, Space({f"x{k}": Real(0, 1) for k in range(50)}), 100, "What matteredx0Model fit"),
        (lambda params, seed: 3, CUBE, 30, "Nothing was found"),
        (own_noise, Space(x=Real(0, 1)), 80, "Nothing was found"),
        (first, Space(x=Real(0, 1), y=Real(2, 2)), 4, "Nothing was found"),
    ],
    ids=["one parameter", "only choices", "50 parameters", "constant", "noise", "a handful"],
)
def test_unusual_studies_give_sensible_pages(target, space, budget, answer, tmp_path):
    page = Page(survey(target, space, budget=budget, seed=1).report(tmp_path / "report.html"))
    assert answer in page.first_screen and all(name in page.first_screen for name in space)
    assert not re.search(r"\bnan\b", page.text) and page.file.stat().st_size < 3e6
    assert any("others averaged" in picture for picture in page.pictures) == ("Nothing" not in answer)


def test_the_first_screen_names_no_parameter_whose_share_may_be_zero(tmp_path):
    def target(params, seed):
        return sum(params.values()) + 0.5 * own_noise(params, seed)

    result = survey(target, Space({f"x{k}": Real(0, 1) for k in range(8)}), budget=45, seed=2)
    shares = result.landscape().importance()
    assert shares.found and max(s.total for s in shares.values()) > 0.1
    assert all(share.total_low == 0 for share in shares.values())
    page = Page(result.report(tmp_path / "report.html"))
    assert "What matteredNot clear yet" in page.first_screen and "100% of the space" not in page.text


def test_the_first_screen_hedges_where_the_fit_is_poor():
    result = survey(
        lambda p, seed: p["x"] + 0.4 * own_noise(p, seed), Space(x=Real(0, 1)), budget=100, seed=1
    )
    tile = overview.tiles(result, result.landscape(), result.findings, result.commands)[1]
    assert tile.figure == "Probably x" and "(poor)" in tile.note


def test_the_command_reports_a_running_study_from_its_first_moment(tmp_path, capsys):
    def reported():
        show.report(tmp_path / "study", tmp_path / "report.html")
        assert capsys.readouterr().out.strip() == str(tmp_path / "report.html")
        return Page(tmp_path / "report.html")

    with Study(Space(x=Real(0, 1)), budget=100, seed=1, tuner=CMAES(), path=tmp_path / "study") as study:
        tests = study.ask()
        assert "No test has given a value" in reported().first_screen
        study.tell(tests[0], 1.5)
        assert "unfinished" in (text := reported().first_screen) and "1.5Not validated" in text
        with pytest.raises(TuningError, match="cannot be written"):
            study.result().report(tmp_path)


def test_a_comparison_has_a_report_too(tmp_path):
    variants = {SCRIPT: CMAES(), "random $1$": RandomSearch()}
    comparison = compare(
        first, Space(x=Real(0, 1)), variants, budget=60, repeats=3, seed=1, defaults={"x": 1}
    )
    page = Page(comparison.report(tmp_path / "report.html"))
    assert all(text in page.first_screen for text in (*variants, *comparison.verdicts))
    assert "random $1$" in page.pictures[0] and "script" not in page.tags


def test_importing_tuning_loads_no_heavy_library():
    code = "import sys, tuning; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "matplotlib", "jinja2", "scipy", "lark"} & set(loaded.split())

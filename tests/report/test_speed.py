"""The figures and the report of a study that tunes for speed."""

import math

import numpy as np
import pytest

from tests.landscape.support import own_noise
from tests.report.test_report import Page
from tuning import RandomSearch, Real, Space, Study, TuningError, tune

pytestmark = pytest.mark.filterwarnings("error")

TIMEOUT = 40


def study(budget, **settings):
    """The defaults time out on the hardest instance."""
    settings = {"objective": "time", "timeout": TIMEOUT, "seed": 1, "tuner": RandomSearch()} | settings
    with Study(Space(x=Real(0, 1)), budget=budget, **settings) as running:
        while tests := running.ask():
            for test in tests:
                time = (test.instance or 1) * math.exp(4 * test.params["x"] + 0.1 * own_noise({}, test.seed))
                running.tell(test, {"time": min(time, test.limit)})
        return running.result()


def drawn(figure):
    return {line.get_label(): line.get_xydata() for line in figure.axes[0].get_lines()}


@pytest.fixture(scope="module")
def result():
    return study(150, compute_time=5000, instances=[1, 2, 4], defaults={"x": 0.68}, validation=12)


def test_solved_against_time(result):
    lines = drawn(result.plot.solved())
    for label, tests in zip(("winner", "defaults"), result.checks, strict=True):
        for time, share in lines[label]:
            assert share == pytest.approx(np.mean([t.status == "ok" and t.time <= time for t in tests]))
    assert lines["defaults"][-1] == pytest.approx([TIMEOUT, 2 / 3]) and lines["cutoff"][0, 0] == TIMEOUT


def test_winner_against_defaults_with_timeouts_at_their_price(result):
    lines = drawn(result.plot.against_defaults())
    winner, defaults = (
        [np.mean([test.value or 10 * TIMEOUT for test in tests if test.instance == i]) for i in (1, 2, 4)]
        for tests in result.checks
    )
    points = np.column_stack([defaults, winner])
    assert lines["solved"] == pytest.approx(points[:2])
    assert lines["not always solved"] == pytest.approx(points[2:])


def test_without_instances_there_is_a_point_for_each_seed():
    result = study(40, defaults={"x": 0.6}, validation=5)
    points = [[defaults.time, winner.time] for winner, defaults in zip(*result.checks, strict=True)]
    assert drawn(result.plot.against_defaults())["solved"].tolist() == points


def test_capped_tests_are_lower_bounds_and_no_failures(result, tmp_path):
    capped = [[test.number + 1, test.limit] for test in result.tests if test.status == "capped"]
    assert len(capped) > 10 and drawn(result.plot.progress())["capped: at least"].tolist() == capped
    page, timeouts = Page(result.report(tmp_path / "report.html")), sum(test.failed for test in result.tests)
    assert f"{timeouts} of {len(result.tests)} tests failed" in page.text
    assert f"{len(capped)} of {len(result.tests)} tests were capped" in page.text
    assert "150 tests or 5000 units of compute time" in page.text
    assert f"{result.speedup.ratio:.3g} times as fast" in page.first_screen
    assert {"Tests solved", "Time, winner", "at least"} <= {text for one in page.pictures for text in one}


def test_a_study_without_these_figures_says_what_they_need():
    with pytest.raises(TuningError, match="objective='time'"):
        tune(lambda params, seed: 1, Space(x=Real(0, 1)), budget=6).plot.solved()
    with pytest.raises(TuningError, match="defaults"):
        study(14).plot.against_defaults()
    with pytest.raises(TuningError, match="validation"):
        study(14, validation=0).plot.solved()

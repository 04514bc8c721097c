"""The figures and the report of studies with side metrics, requirements and several objectives."""

import re

import numpy as np
import pytest

from tests.landscape.support import own_noise
from tests.report.test_report import Page
from tuning import RandomSearch, Real, Space, Study, TuningError, tune

pytestmark = pytest.mark.filterwarnings("error")

SPACE = Space(effort=Real(0, 1), rate=Real(0, 1), idle=Real(0, 1))
DEFAULTS = {"effort": 0.9, "rate": 0.9, "idle": 0.5}
COST = "cost $<b>"


def target(params, seed):
    """Only `effort` trades the error against the cost. One run in four is half as long."""
    noise, miss = 0.02 * own_noise(params, seed), 4 * (params["rate"] - 0.3) ** 2
    steps = 150 if seed % 4 == 0 else 300
    return {
        "error": 1.2 - params["effort"] + miss + noise,
        COST: 1 + params["effort"] ** 2 + miss - noise,
        "best": [miss + noise + 1 - step / 300 for step in range(steps)],
        **{f"side{number}": number for number in range(25)},
    }


def drawn(axes):
    lines = {}
    for line in axes.get_lines():
        lines.setdefault(line.get_label(), []).extend(line.get_xydata().tolist())
    return lines


@pytest.fixture(scope="module")
def two():
    return tune(target, SPACE, objective=["error", COST], defaults=DEFAULTS, budget=160, seed=1)


@pytest.fixture(scope="module")
def required():
    options = {"objective": "error", "require": {COST: (None, 1.3)}, "defaults": DEFAULTS}
    return tune(target, SPACE, budget=100, validation=12, seed=1, **options)


def test_the_front_shows_each_trade_off_with_its_intervals(two):
    def means(estimates):
        return [estimates["error"].mean, estimates[COST].mean]

    axes = two.plot.front().axes[0]
    lines = drawn(axes)
    assert lines["compromise"] == [means(two.estimates)] and lines["defaults"] == [means(two.baselines)]
    assert sorted(lines["trade-off"] + lines["compromise"]) == [means(one.estimates) for one in two.front]
    assert [list(text.xy) for text in axes.texts] == [means(one.estimates) for one in two.front]
    points = [point for line in lines.values() for point in line]
    for one in two.front:
        error, cost = one.estimates["error"], one.estimates[COST]
        assert [error.low, cost.mean] in points and [error.mean, cost.high] in points


def test_ties_are_joined_and_three_objectives_get_a_panel_for_each_pair():
    def noise(params, seed):
        return {name: own_noise(params, seed + place) for place, name in enumerate("abc")}

    result = tune(noise, SPACE, objective=list("abc"), budget=120, seed=1, tuner=RandomSearch())
    ties, panels = sum(len(one.ties) for one in result.front), result.plot.front().axes
    assert ties and [len(drawn(axes)["tie"]) for axes in panels] == [ties] * 3


def test_the_report_of_a_front_says_what_moves_and_ranks_nothing(two, tmp_path):
    page = Page(two.report(tmp_path / "report.html"))
    assert all(f"{two.estimates[name].mean:.4g}" in page.first_screen for name in ("error", COST))
    assert "change along the front: effort." in page.text and "in all trade-offs: rate." in page.text
    assert f"What mattered for {COST}" in page.text and "side24" in page.text
    assert not re.search("Good region|Best vectors|What to do next|winner's", page.text)
    assert not any("tuner's favourite" in picture for picture in page.pictures)
    values = drawn(two.plot.front_parameters().axes[0])
    assert [y for _, y in next(iter(values.values()))] == [one.params["effort"] for one in two.front]


def test_convergence_is_the_median_run_and_a_short_run_keeps_its_last_value(required):
    axes = required.plot.convergence().axes[0]
    lines = drawn(axes)
    for label, tests, band in zip(("winner", "defaults"), required.checks, axes.collections, strict=True):
        runs = [target(test.params, test.seed)["best"] for test in tests]
        assert {len(run) for run in runs} == {150, 300}
        padded = np.array([run + run[-1:] * (300 - len(run)) for run in runs])
        steps, medians = np.transpose(lines[f"{label}, 12 runs"])
        assert steps[-1] == 299 and medians == pytest.approx(np.median(padded, 0)[steps.astype(int)])
        ends = [y for x, y in band.get_paths()[0].vertices if x == 299]
        assert [min(ends), max(ends)] == pytest.approx(np.quantile(padded[:, -1], [0.25, 0.75]))


def test_a_requirement_is_on_the_first_screen_and_in_a_figure(required, tmp_path):
    page = Page(required.report(tmp_path / "report.html"))
    verdict = "Met" if required.estimates[COST].high <= 1.3 else "Unsure"  # The winner lies near the bound.
    assert f"Requirement{verdict}Required: mean {COST} at most 1.3." in page.first_screen
    assert "The defaults miss a requirement" in page.first_screen and "Good range" not in page.text
    axes = required.plot.requirements().axes[0]
    assert drawn(axes)["winner"] == [[required.estimates[COST].mean, required.estimate.mean]]
    assert axes.patches[0].get_x() == 1.3 and axes.patches[0].get_width() > 0


def test_an_unfinished_study_of_two_objectives_has_a_report(tmp_path):
    options = {"objective": ["error", COST], "require": {"side1": (0, 2)}}
    with Study(Space(effort=Real(0, 1)), budget=200, seed=1, **options) as study:
        test = study.next()
        study.tell(test, target(DEFAULTS | test.params, test.seed))
        result = study.result()
    assert "Trade-offsNone yet" in Page(result.report(tmp_path / "report.html")).first_screen
    with pytest.raises(TuningError, match="needs validation tests"):
        result.plot.front()


def test_what_does_not_apply_is_refused_with_the_reason(two, required):
    for ask, reason in (
        (required.plot.front, "several objectives"),
        (two.plot.requirements, "require="),
        (lambda: two.plot.convergence("bets"), "Did you mean 'best'"),
        (two.changes, "one objective and no requirements"),
        (required.at_bounds, "one objective and no requirements"),
    ):
        with pytest.raises(TuningError, match=reason):
            ask()

"""The summary and the report word one verdict."""

import dataclasses

import pytest

from tuning import RandomSearch, Real, Repeat, Space, tune
from tuning.report.overview import tiles
from tuning.results.findings import Findings
from tuning.results.verdict import Verdict

FAILED = {"value": None, "status": "failed"}


@pytest.fixture(scope="module")
def result():
    """The value is x, so the winner is clearly better than the defaults."""
    keywords = {"tuner": RandomSearch(), "estimator": Repeat(1), "defaults": {"x": 1}, "validation": 8}
    return tune(lambda params, seed: params["x"], Space({"x": Real(0, 1)}), budget=60, seed=1, **keywords)


def with_gain(result, value, low, high):
    gain = dataclasses.replace(result.gain, utility=value, utility_low=low, utility_high=high, relative=None)
    return dataclasses.replace(result, gain=gain)


def with_failure(result, side):
    checks = [list(tests) for tests in result.checks]
    checks[side][0] = dataclasses.replace(checks[side][0], **FAILED)
    return dataclasses.replace(result, checks=tuple(checks))


def with_defaults_cut_short(result):
    """The defaults won, and the time ran out before their last test."""
    return dataclasses.replace(result, checks=(result.checks[1], result.checks[1][:-1]))


@pytest.mark.parametrize(
    ("change", "kind", "sentence", "tile"),
    [
        (lambda r: with_gain(r, 2, 1, 3), "better", "over the defaults: 2 (1 to 3).\n", "2 better"),
        (lambda r: with_gain(r, -2, -3, -1), "worse", "The defaults did better.", "2 worse"),
        (lambda r: with_gain(r, 1, 0, 2), "unsure", "It may be chance.", "No clear gain"),
        (lambda r: with_failure(r, 0), "fails more often", "No gain is claimed", "Fails more often"),
        (lambda r: with_failure(r, 1), "fails less often", "failed less often", "Fails less often"),
        (with_defaults_cut_short, "nothing beat them", "Nothing beat the defaults.", "No gain"),
    ],
)
def test_the_summary_and_the_report_agree(result, change, kind, sentence, tile):
    changed = change(result)
    assert Verdict.of(changed).against_defaults == kind
    assert sentence in f"{changed}\n"
    assert {one.title: one.figure for one in tiles(changed, None, Findings(), changed.commands)}[
        "Against the defaults"
    ] == tile

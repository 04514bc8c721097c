"""Studies that release 0.2.0 stored, in format 2, open whole and go on.

`reported.json` holds what that release itself said of them.
"""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.tuning.format_2 import STUDIES, comparison
from tuning import load

STORED = Path(__file__).parent / "stored" / "format-2"
REPORTED = json.loads((STORED / "reported.json").read_text())

each_study = pytest.mark.parametrize("name", STUDIES)
each_state = pytest.mark.parametrize("state", ["finished", "half-run"])


@each_study
@each_state
def test_a_study_opens_as_its_release_reported_it(name, state):
    result, reported = load(STORED / f"{name}-{state}"), REPORTED[f"{name}-{state}"]
    assert (result.best, result.finished) == (reported["best"], reported["finished"])
    assert Counter(test.status for test in result.tests) == reported["statuses"]
    assert sum(test.value or 0 for test in result.tests) == pytest.approx(reported["sum"])
    assert (result.estimate and result.estimate.mean) == pytest.approx(reported["mean"])
    assert [trade_off.params for trade_off in result.front] == reported["front"]
    assert ("10 of 10 earlier tests" in str(result)) == (reported["earlier"] == 10)


@each_study
@each_state
def test_a_study_goes_on_and_can_be_extended(name, state, tmp_path):
    path = shutil.copytree(STORED / f"{name}-{state}", tmp_path / "copy")
    kept = [test for test in load(path).tests if not test.failed]  # The failures are those of the outage.
    result = STUDIES[name](path=path)
    assert result.finished and result.estimate.failures == 0
    assert result.tests[: len(kept)] == kept and (len(result.tests) == len(kept)) == (state == "finished")
    longer = STUDIES[name](path=path, **{"compute_time": 1500} if name == "compute_time" else {"budget": 100})
    assert longer.finished and len(longer.tests) > len(result.tests) + 10
    assert load(path).tests == longer.tests and longer.tests[: len(result.tests)] == result.tests


@each_state
def test_a_comparison_goes_on_and_takes_more_repeats(state, tmp_path):
    path = shutil.copytree(STORED / f"comparison-{state}", tmp_path / "copy")
    found, reported = comparison(repeats=3, path=path), REPORTED["comparison"]
    stored = 2 if state == "finished" else 1
    for name, utilities in reported["utilities"].items():
        assert len(found.utilities[name]) == 3
        assert found.utilities[name][:stored] == pytest.approx(utilities[:stored])
    assert found.baseline.utility == pytest.approx(reported["baseline"])
    assert len(list(path.glob("defaults-*"))) == 1

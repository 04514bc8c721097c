"""Named metrics: what a target may return, and what becomes of those that are not tuned."""

import csv
import io
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.tuning.common import PLANE, bowl, distance, noise
from tuning import RandomSearch, Repeat, Study, TuningError, compare, estimate, load, survey, tune
from tuning._base.files import write_csv
from tuning._base.metrics import Curve

QUICK = {"budget": 60, "seed": 1, "tuner": RandomSearch(), "estimator": Repeat(1)}
DEFAULTS = {"x": 0.9, "y": 0.2}


def solver(params, seed):
    metrics = {
        "cost": bowl(params, seed),
        "nodes": 100 * params["y"] + noise(params, -seed),
        "solved": params["x"] < 0.6,
        "best": np.linspace(1, params["x"], 1_000),
        "status": "done",
    }
    return metrics | ({"restarts": 3 * params["x"]} if seed % 2 else {"restarts": math.nan})


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    path = tmp_path_factory.mktemp("metrics")
    return tune(solver, PLANE, budget=150, seed=1, objective="cost", defaults=DEFAULTS, path=path)


def test_a_named_objective_is_tuned_as_a_plain_number_would_be(result):
    assert result.tests == tune(bowl, PLANE, budget=150, seed=1, defaults=DEFAULTS).tests
    assert distance(result.best) < 0.1
    assert "a lower mean of cost is better" in repr(result)


def test_every_metric_has_its_estimate_from_validation(result):
    assert (result.metrics, result.curves) == (["cost", "nodes", "solved", "restarts"], ["best"])
    for estimates, tests in zip((result.estimates, result.baselines), result.checks, strict=True):
        assert estimates["nodes"].mean == pytest.approx(np.mean([test.metrics["nodes"] for test in tests]))
        assert estimates["restarts"].n == sum(test.seed % 2 for test in tests) < len(tests)
        assert estimates["restarts"].failures == 0
    assert result.estimates["cost"] == result.estimate
    assert "nodes" in repr(result)


def test_a_rate_without_spread_keeps_an_honest_interval(result):
    solved = result.estimates["solved"]
    assert (solved.low, solved.high) == pytest.approx(stats.binomtest(15, 15).proportion_ci())


def test_any_metric_has_a_landscape(result):
    point = {"x": 0.5, "y": 0.4}
    assert result.landscape("nodes").predict(point).mean == pytest.approx(40, abs=2)
    assert result.landscape("nodes", maximize=True).predict(point).mean == pytest.approx(40, abs=2)
    assert result.landscape("restarts").predict(point).mean == pytest.approx(1.5, abs=0.1)
    assert result.landscape("cost") is result.landscape()
    for name, message in (("node", "Did you mean 'nodes'"), ("best", "is a list")):
        with pytest.raises(TuningError, match=message):
            result.landscape(name)


def test_metrics_are_stored_and_exported(result):
    loaded = load(result.path)
    assert [test.metrics for test in loaded.tests] == [test.metrics for test in result.tests]
    curve = loaded.tests[0].metrics["best"]
    assert (len(curve), curve.length) == (100, 1_000)
    assert curve == pytest.approx(np.linspace(1, loaded.tests[0].params["x"], 1_000)[curve.steps])
    rows, file = loaded.to_rows(), io.StringIO()
    write_csv(file, rows[0], (row.values() for row in rows))
    first = next(csv.DictReader(io.StringIO(file.getvalue())))
    assert float(first["nodes"]) == loaded.tests[0].metrics["nodes"]
    assert json.loads(first["best"]) == curve


def test_a_metric_named_like_another_column_gets_a_prefix():
    row = tune(lambda p, seed: {"value": 1, "x": 2, "seed": 3}, PLANE, **QUICK).to_rows()[0]
    assert (row["metrics.x"], row["metrics.seed"]) == (2, 3)
    assert row["x"] < 1 < 3 < row["seed"]


@settings(derandomize=True, max_examples=50)
@given(st.integers(1, 5_000))
def test_a_curve_keeps_its_ends_and_evenly_spaced_points(length):
    curve = Curve.of(range(length))
    assert curve == curve.steps
    assert (curve[0], curve[-1], len(curve)) == (0, length - 1, min(length, 100))
    assert length == 1 or np.ptp(np.diff(curve)) <= 1


def test_a_curve_with_gaps_is_stored(tmp_path):
    answer = {"value": 1, "best": [math.inf, None, 2], "names": ["a", "b"], "empty": []}
    tune(lambda p, seed: answer, PLANE, **QUICK, path=tmp_path)
    metrics = load(tmp_path).tests[0].metrics
    assert list(metrics) == ["value", "best"]
    np.testing.assert_equal(list(metrics["best"]), [math.nan, math.nan, 2])


@pytest.mark.parametrize("bad", [{"nodes": 1}, {"cost": math.nan}, {"cost": None}, {"cost": math.inf}, {}])
def test_a_missing_or_infinite_objective_is_a_failure(bad):
    result = tune(lambda p, seed: bad if p["x"] > 0.5 else solver(p, seed), PLANE, objective="cost", **QUICK)
    assert all(test.failed == (test.params["x"] > 0.5) for test in result.tests)
    assert all("'cost'" in test.error for test in result.tests if test.failed)


@pytest.mark.parametrize(
    ("answer", "options", "message"),
    [
        ((1.0, 2.0), {}, "one number, or a dict"),
        ([2], {"objective": "time"}, "one number, or a dict"),
        (np.ones(2), {"objective": ["a", "b"]}, "one number, or a dict"),
        (1.0, {"objective": ["a", "b"]}, "a dict such as {'a': ..., 'b': ...}"),
        (1.0, {"require": {"memory": (None, 1)}}, "'memory'"),
        ({"value": [1, 2]}, {}, "a list as 'value'"),
        ({"a": 1, "b": 2}, {"objective": "a, b"}, "is taken as one name"),
        ({"Cost": 1}, {"objective": "cost"}, "calls it 'Cost'"),
        (dict.fromkeys(range(1_001), 1), {}, "the limit is 1000"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_wrong_shape_stops_the_study_at_its_first_test(answer, options, message):
    calls = []
    with pytest.raises(TuningError, match=message):
        tune(lambda p, seed: calls.append(p) or answer, PLANE, **QUICK, **options, capping=False)
    assert len(calls) == 1


def test_a_study_goes_on_once_the_shape_is_mended(tmp_path):
    with pytest.raises(TuningError):
        tune(lambda p, seed: (bowl(p, seed),), PLANE, **QUICK, path=tmp_path)
    assert tune(bowl, PLANE, **QUICK, path=tmp_path).tests == tune(bowl, PLANE, **QUICK).tests


def test_a_wrong_shape_after_a_value_is_only_a_failure():
    study = Study(PLANE, **QUICK)
    first, second, *_ = study.ask()
    study.tell(first, 1)
    study.tell(second, (1, 2))
    assert [test.status for test in study.result().tests] == ["ok", "failed"]


def test_the_other_tools_take_one_named_objective():
    assert estimate(solver, DEFAULTS, objective="nodes", seed=1).mean == pytest.approx(20, abs=1)
    assert survey(solver, PLANE, budget=30, objective="nodes", seed=1).best["y"] < 0.2
    options = {"budget": 20, "repeats": 2, "scoring": 5, "checkpoints": 0, "seed": 1}
    variants = {"random": (RandomSearch(), Repeat(1))}
    plain = compare(bowl, PLANE, variants, **options)
    named = compare(solver, PLANE, variants, objective="cost", **options)
    assert list(named.to_rows()[0].values())[:3] == list(plain.to_rows()[0].values())[:3]
    with pytest.raises(TuningError, match="one objective"):
        compare(solver, PLANE, variants, objective=["cost", "nodes"], **options)


def test_the_summary_says_how_many_tests_gave_a_side_metric(result):
    tests, rows = result.checks[0], {row.split(" ")[0]: row for row in str(result).splitlines()}
    assert f" in {sum(test.seed % 2 for test in tests)} of {len(tests)} tests" in rows["restarts"]
    assert "tests" not in rows["nodes"]

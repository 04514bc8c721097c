import inspect
import io
import random
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from tests.tuning.common import MIXED, PLANE, bowl, distance, finish, noise
from tuning import (
    CMAES,
    REVAC,
    Choice,
    Interrupted,
    RandomSearch,
    Real,
    Repeat,
    Space,
    Study,
    TuningError,
    estimate,
    tune,
)
from tuning._base.records import Outcome
from tuning.cli.schema import ScenarioFile

QUICK = {"tuner": RandomSearch(), "seed": 1}


def test_on_pure_noise_the_interval_covers_the_mean_and_the_search_flatters():
    results = [tune(noise, PLANE, budget=100, tuner=RandomSearch(), seed=seed) for seed in range(100)]
    assert sum(result.estimate.low <= 0 <= result.estimate.high for result in results) >= 90
    assert np.mean([result.estimate.mean for result in results]) == pytest.approx(0, abs=0.1)
    assert np.mean([result.believed for result in results]) < -0.3


def test_validation_never_chooses_the_winner():
    def best(offset):
        study = Study(PLANE, budget=100, defaults={"x": 0, "y": 0}, **QUICK)
        while tests := study.ask():
            for test in tests:
                study.tell(test, bowl(test.params, test.seed) * (offset if test.phase == "validation" else 1))
        return study.result().best

    assert best(1) == best(-1)


def test_the_defaults_share_the_winners_seeds_and_give_a_paired_gain():
    def target(params, seed):
        return 100 * random.Random(seed).random() - distance(params)

    result = tune(target, PLANE, budget=200, defaults={"x": 0.3, "y": 0}, maximize=True, **QUICK)
    assert [test.seed for test in result.checks[0]] == [test.seed for test in result.checks[1]]
    assert (len(result.tests), result.estimate.n, result.baseline.n) == (200, 20, 20)
    assert (result.gain.low, result.gain.high) == pytest.approx([0.7 - distance(result.best)] * 2)


def test_defaults_that_nothing_beats_win():
    result = tune(lambda p, s: distance(p), PLANE, budget=300, defaults={"x": 0.3, "y": 0.7}, **QUICK)
    assert result.best == {"x": 0.3, "y": 0.7}
    assert result.estimate == result.baseline
    assert "Nothing beat the defaults" in str(result)


@pytest.mark.parametrize(
    ("utility", "maximize", "winner"),
    [("mean", False, "steady"), ("median", False, "skewed"), (0.1, False, "wide"), (0.9, True, "wide")],
)
def test_the_utility_decides(utility, maximize, winner):
    def target(params, seed):
        draw = random.Random(seed).random()
        value = {"steady": 1, "skewed": 0.5 if draw < 0.75 else 20, "wide": 20 * draw - 5}[params["kind"]]
        return -value if maximize else value

    space = Space(kind=Choice(["steady", "skewed", "wide"]))
    options = {"utility": utility, "maximize": maximize, "estimator": Repeat(40)}
    assert tune(target, space, budget=900, **options, **QUICK).best == {"kind": winner}


def test_the_penalty_prices_a_failure():
    def target(params, seed):
        return 5 if params["safe"] else None if seed % 4 == 0 else 1

    def best(penalty):
        space = Space(safe=Choice([False, True]))
        return tune(target, space, budget=400, penalty=penalty, estimator=Repeat(20), **QUICK)

    assert best(1000).best == best(None).best == {"safe": True}
    risky = best(7)
    assert risky.best == {"safe": False}
    failures = sum(test.seed % 4 == 0 for test in risky.checks[0])
    assert risky.estimate.failures == failures > 0
    assert risky.estimate.mean == pytest.approx(1 + 6 * failures / 40)


def test_a_rejected_vector_never_wins_and_gets_no_more_tests():
    def target(params, seed, instance):
        return Outcome(None, "failed", "Inf", rejects=True) if params["n"] == instance == 1 else params["n"]

    study = Study(Space(n=Choice([1, 5, 6])), budget=200, instances=range(4), **QUICK)
    result = finish(study, target)
    assert result.best == {"n": 5}
    assert sum(test.params["n"] == 1 for test in result.tests) <= 5


def test_there_is_no_estimate_without_a_validation_test_that_worked():
    assert tune(bowl, PLANE, budget=60, validation=0, **QUICK).estimate is None
    study = Study(PLANE, budget=60, **QUICK)
    while tests := study.ask():
        for test in tests:
            study.tell(test, RuntimeError("late") if test.phase == "validation" else 1.0)
    assert study.result().estimate is None
    assert "RuntimeError: late" in str(study.result())


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        *[(answer, 2.0) for answer in (2, np.float32(2), np.array(2), Decimal(2), Fraction(2))],
        *[(answer, None) for answer in (b"2", np.str_("2"), 2j, np.complex128(2), 10**400)],
    ],
    ids=lambda answer: type(answer).__name__,
)
def test_a_value_is_anything_real(answer, value):
    study = Study(PLANE, budget=60, **QUICK)
    study.tell(study.ask()[0], answer)
    assert study.result().tests[0].value == value


def test_ask_repeats_what_is_open_and_tell_takes_each_test_once():
    study = Study(PLANE, budget=60, **QUICK)
    first, *rest = study.ask()
    first.params["x"] = "spoilt"
    study.tell(first, 1.0)
    assert study.ask() == rest
    assert study.result().best == study.result().tests[0].params != first.params
    with pytest.raises(TuningError, match="already"):
        study.tell(first, 1.0)
    with pytest.raises(TuningError, match="this study's ask"):
        study.tell(Study(PLANE, budget=60, tuner=RandomSearch(), seed=2).ask()[1], 1.0)


def test_a_drawn_seed_is_recorded():
    first = tune(bowl, PLANE, budget=60, tuner=RandomSearch())
    assert finish(Study(PLANE, budget=60, tuner=RandomSearch(), seed=first.seed), bowl).tests == first.tests


def test_unseen_instances_validate_and_get_a_table(tmp_path):
    for name in ("a1", "a2", "b1", "b2", "b3"):
        (tmp_path / f"{name}.txt").write_text(name[1])

    def target(params, seed, instance):
        return distance(params) + int((tmp_path / instance).read_text())

    files = {"instances": str(tmp_path / "a*.txt"), "test_instances": tmp_path / "b*"}
    result = tune(target, PLANE, budget=100, defaults={"x": 0.3, "y": 0}, **files, **QUICK)
    assert all(test.instance[-6] == "ab"[test.phase == "validation"] for test in result.tests)
    assert [row.baseline.mean for row in result.by_instance] == pytest.approx([1.7, 2.7, 3.7])
    assert result.baseline.mean == pytest.approx(2.7)  # ten tests, so the visits are unequal
    assert "b3.txt" in str(result)


def test_validation_visits_every_instance_where_the_budget_allows():
    result = tune(lambda p, s, i: i, PLANE, budget=200, instances=range(70), **QUICK)
    assert sorted(test.instance for test in result.checks[0]) == list(range(70))


def test_ctrl_c_leaves_the_finished_tests_within_reach():
    def target(params, seed):
        if len(calls) == 23:
            raise KeyboardInterrupt
        calls.append(seed)
        return 1.0

    calls = []
    with pytest.raises(Interrupted, match="23 of 100") as stop:
        tune(target, PLANE, budget=100, **QUICK)
    assert [test.seed for test in stop.value.result.tests] == calls


def test_a_result_shows_itself_and_keeps_text_as_text():
    space = Space({"<b>": Choice(["$x$ [red]"]), "seed": Real(0, 1)})
    result = tune(lambda p, s: p["seed"], space, budget=60, **QUICK)
    assert f"{result.estimate.worst:.4g}" in str(result) and "$x$ [red]" in str(result)
    assert "&lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()
    frame = result.to_frame()
    assert list(frame["params.seed"]) == list(frame["value"]) == [test.value for test in result.tests]


def test_a_result_shows_the_digits_that_matter():
    space, defaults = Space(cooling=Real(0.9999, 1)), {"cooling": 0.99999}
    text = str(tune(lambda p, s: 21282 + noise(p, s), space, budget=100, defaults=defaults, **QUICK))
    assert "0.99999" in text and "2128" in text and "e+" not in text


def test_a_target_that_shuffles_its_instance_spoils_nothing():
    cities = [1, 2, 3]
    result = tune(lambda p, s, i: i.reverse() or i[0], PLANE, budget=60, instances=[cities], **QUICK)
    assert {test.value for test in result.tests} == {3} and cities == [1, 2, 3]


def test_progress_shows_on_a_terminal_only(monkeypatch, capsys):
    tune(bowl, PLANE, budget=100, **QUICK)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    tune(bowl, PLANE, budget=100, **QUICK)
    assert all(part in screen.getvalue() for part in ("100/100", "left", "Best so far"))


def test_estimate_measures_one_vector():
    measured = estimate(
        lambda p, s, i: p["x"] + i + noise(p, s), {"x": 3}, tests=400, instances=[0, 10], seed=1
    )
    assert measured.low < 8 < measured.high < 8.3
    with pytest.raises(TuningError, match=r"(?s)All 5 tests failed.*KeyError"):
        estimate(lambda p, s: p["y"], {"x": 3}, tests=5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"budget": 5}, "minimum is"),
        ({"budget": 400, "tuner": REVAC(population=100)}, "minimum is 6"),
        ({"validation": 100}, "minimum is"),
        ({"budget": "100"}, "whole number"),
        ({"maximise": True}, "Did you mean 'maximize'"),
        ({"space": {"x": Real(0, 1)}}, "must be a Space"),
        ({"space": PLANE.forbid(lambda p: True)}, "all forbidden"),
        ({"defaults": {"x": 2, "y": 0}}, "outside the space: 'x' is 2"),
        ({"defaults": {"x": 0}}, "no value for 'y'"),
        ({"defaults": {"x": 0, "y": 0, "z": 0}}, "unknown parameter 'z'"),
        ({"space": MIXED, "defaults": {"strategy": "rand1", "size": 4}}, "forbids"),
        ({"target": lambda params: 0}, r"target\(params, seed\)"),
        ({"instances": [1]}, r"target\(params, seed, instance\)"),
        ({"instances": [], "target": print}, "empty"),
        ({"instances": "no such file*", "target": print}, "matches no file"),
        ({"test_instances": [1]}, "needs instances"),
        ({"tuner": CMAES}, "brackets"),
        ({"estimator": 5}, "Repeat"),
        ({"utility": "average"}, "'mean', 'geometric', 'median'"),
        ({"penalty": float("inf")}, "finite"),
        ({"seed": -1}, "at least 0"),
    ],
)
def test_bad_input_is_refused_before_any_test(changes, cause, tmp_path):
    calls = []
    arguments = {
        "target": lambda p, s: calls.append(s),
        "space": PLANE,
        "budget": 100,
        "path": tmp_path / "study",
    }
    with pytest.raises(TuningError, match=cause):
        tune(**arguments | changes)
    assert not calls and not (tmp_path / "study").exists()


def test_importing_tuning_is_light_and_stands_alone():
    code = "import sys, tuning; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    heavy = {
        "cma",
        "sklearn",
        "scipy",
        "matplotlib",
        "numba",
        "pandas",
        "problems",
        "baseline_ea",
        "distributed",
    }
    assert not heavy & set(loaded.split())


def test_tune_study_and_scenario_files_have_the_same_keywords_and_defaults():
    def keywords(function):
        parameters = inspect.signature(function).parameters.values()
        return {one.name: one.default for one in parameters if one.kind is one.KEYWORD_ONLY}

    assert keywords(tune) | {"target": None} == keywords(Study) | {"workers": 1, "progress": True}
    in_python_only = {"callback", "accept_changed_target", "defaults"}  # Each parameter has its own default.
    assert keywords(Study).keys() - ScenarioFile.model_fields.keys() == in_python_only

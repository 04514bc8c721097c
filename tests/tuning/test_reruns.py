"""A resume runs stored tests again, to tell whether the target's values have changed."""

import os
import random
import re
import shutil
import time
from pathlib import Path

import pytest

from tests.tuning import format_2
from tuning import Choice, RandomSearch, Real, Space, Study, TuningError, compare, tune

SPACE = Space(u=Real(0, 9), move=Choice(["swap", "flip", "shift"]))
STORED = Path(__file__).parent / "stored" / "format-2"


class Service:
    """Its settings are in no variable that a target names, so no digest can show a change to them."""

    calls, factor, fails = [], 2, False


@pytest.fixture(autouse=True)
def service(monkeypatch):
    monkeypatch.setattr(os, "service", type("Service", (Service,), {"calls": []}), raising=False)
    return os.service


def remote(params, seed):
    os.service.calls.append((params, seed))
    if os.service.fails:
        raise ConnectionError("no answer")
    return params["u"] * os.service.factor + seed % 97 / 100


def study(target, path, budget=60, **options):
    return tune(target, SPACE, budget=budget, seed=8, tuner=RandomSearch(), path=path, **options)


def comparison(target, path, repeats=2, **options):
    sizes = {"budget": 30, "scoring": 2, "checkpoints": 0, "repeats": repeats}
    return compare(target, SPACE, {"random": RandomSearch()}, seed=8, path=path, **sizes, **options)


def contents(folder):
    return {file: file.read_bytes() for file in folder.glob("**/*.jsonl")}


def test_three_stored_tests_run_again_outside_the_budget(service, tmp_path):
    first, stored = study(remote, tmp_path), contents(tmp_path)
    service.calls.clear()
    again = study(remote, tmp_path)
    vectors = [params for params, _ in service.calls]
    assert len({params["move"] for params in vectors}) == len(vectors) == 3 and first.best in vectors
    assert all(call in [(test.params, test.seed) for test in first.tests] for call in service.calls)
    assert again.tests == first.tests and contents(tmp_path) == stored
    assert "same values in 3 stored tests" in str(again) and "checked" not in str(first)
    assert len(study(remote, tmp_path, 80).tests) == 80 and len(service.calls) == 3 + 3 + 20


@pytest.mark.parametrize(
    "run",
    [
        lambda *given, more=0, **options: study(*given, 60 + 20 * more, **options),
        lambda *given, more=0, **options: comparison(*given, 2 + more, **options),
    ],
)
def test_other_values_are_refused_and_once_accepted_are_the_new_standard(run, service, tmp_path):
    run(remote, tmp_path)
    stored, service.factor = contents(tmp_path), 7
    with pytest.raises(TuningError) as refusal:
        run(remote, tmp_path, more=1)
    shown = re.search(r"'u': ([\d.]+).* was ([\d.]+) and is now ([\d.]+\d)", str(refusal.value))
    u, before, now = map(float, shown.groups())
    assert now - before == pytest.approx(5 * u) and contents(tmp_path) == stored
    run(remote, tmp_path, more=1, accept_changed_target=True)
    assert "same values" in str(run(remote, tmp_path, more=2))
    service.factor = 2
    with pytest.raises(TuningError, match="is now"):
        run(remote, tmp_path, more=2)


@pytest.mark.parametrize("run", [study, comparison])
def test_data_that_leaves_the_values_alone_may_change(run, tmp_path):
    def stamped(stamp):
        return lambda params, seed: params["u"] + (stamp < 0)

    run(stamped(1_700), tmp_path)
    assert "although the variable stamp" in run(stamped(1_800), tmp_path).target_check


def test_a_failing_rerun_is_no_changed_value_and_loses_nothing(service, tmp_path):
    first, stored = study(remote, tmp_path), contents(tmp_path)
    service.fails = True
    again = study(remote, tmp_path)
    assert again.tests == first.tests and contents(tmp_path) == stored
    assert "failed when it was run again (ConnectionError: no answer)" in str(again)


def test_a_failing_rerun_does_not_let_changed_data_pass(service, tmp_path):
    def shifted(shift):
        return lambda params, seed: remote(params, seed) + shift

    study(shifted(1), tmp_path)
    service.fails = True
    with pytest.raises(TuningError, match=r"shift .* has changed, and a stored test failed.*no answer"):
        study(shifted(4), tmp_path, 80)


def test_unseeded_wins_and_losses_are_not_judged_by_chance(tmp_path):
    def game(chance):
        return lambda params, seed: float(random.random() < chance)

    random.seed(21)
    study(game(0.7), tmp_path)
    for _ in range(15):  # With two runs of each test, about a quarter of these would go wrong.
        study(game(0.7), tmp_path)
        with pytest.raises(TuningError, match="variable chance"):
            study(game(0.6), tmp_path)


def test_slow_tests_run_again_only_if_the_study_goes_on(service, tmp_path):
    class Slow(Study):
        clock = staticmethod(lambda: 600.0 * len(os.service.calls))

    with Slow(SPACE, budget=60, seed=8, tuner=RandomSearch(), path=tmp_path, target=remote) as slow:
        while test := slow.next():
            slow.tell(test, remote(test.params, test.seed))
    assert "too slow" in study(remote, tmp_path).target_check and len(service.calls) == 60
    assert "3 stored tests" in study(remote, tmp_path, 80).target_check


def test_reruns_take_nothing_from_the_wall_time(service, tmp_path, monkeypatch):
    monkeypatch.setattr(Study, "clock", staticmethod(lambda: float(len(service.calls))))
    study(remote, tmp_path)
    assert study(remote, tmp_path, 80).spent.wall_time == 80


def test_measured_times_are_not_run_again(service, tmp_path):
    def sleeper(params, seed):
        remote(params, seed)
        time.sleep(0.001)

    for _ in range(2):
        result = study(sleeper, tmp_path, 30, objective="time", capping=False)
    assert len(service.calls) == 30 and "measured times" in result.target_check


def test_a_change_to_a_required_metric_is_refused_but_not_one_to_a_side_metric(service, tmp_path):
    def target(params, seed):
        return {"value": params["u"], "load": remote(params, seed), "call": len(os.service.calls)}

    for _ in range(2):
        result = study(target, tmp_path, require={"load": (None, 99)})
    assert "same values" in result.target_check
    service.factor = 3
    with pytest.raises(TuningError, match="its load was"):
        study(target, tmp_path, require={"load": (None, 99)})


def test_tests_run_again_in_the_workers(tmp_path):
    def scaled(factor, parent):
        return lambda params, seed: params["u"] * factor if os.getpid() != parent else None

    study(scaled(2, os.getpid()), tmp_path, 30, workers=2, timeout=60)
    with pytest.raises(TuningError, match="is now"):
        study(scaled(3, os.getpid()), tmp_path, 30, workers=2, timeout=60)


@pytest.mark.parametrize("name", ["front", "comparison"])
def test_a_change_is_refused_for_what_release_0_2_stored(name, tmp_path, monkeypatch):
    path = shutil.copytree(STORED / f"{name}-half-run", tmp_path / "copy")
    stored = contents(path)
    monkeypatch.setitem(format_2.SETTINGS, "best rate", 0.55)
    with pytest.raises(TuningError, match=r"is now.*SETTINGS\['best rate'\] has changed"):
        getattr(format_2, name)(path=path)
    assert contents(path) == stored

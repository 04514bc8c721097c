import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tuning.common import PLANE, bowl, finish, noise
from tuning import (
    CMAES,
    SPO,
    Choice,
    Integer,
    Interrupted,
    RandomSearch,
    Real,
    Repeat,
    Space,
    Study,
    TuningError,
    load,
    tune,
)

QUICK = {"space": PLANE, "budget": 60, "tuner": RandomSearch(), "seed": 1}


@pytest.fixture
def journal(tmp_path):
    tune(bowl, path=tmp_path, **QUICK)
    return tmp_path / "journal.jsonl"


def run_script(folder, code):
    (folder / "script.py").write_text(f"import os\nfrom tuning import *\n{code}")
    return subprocess.run([sys.executable, "script.py"], cwd=folder, capture_output=True, text=True)


def test_a_finished_study_gives_its_result_and_is_not_written_again(journal):
    before = journal.read_bytes()
    again = tune(bowl, path=journal.parent, **QUICK)
    assert str(again) == f"{load(journal.parent)}\n\n{again.target_check}"
    assert str(load(journal.parent)) == str(tune(bowl, **QUICK))
    assert journal.read_bytes() == before
    assert all(isinstance(json.loads(line), dict) for line in before.splitlines())


def test_a_second_study_is_refused_and_a_reader_sees_the_tests_so_far(tmp_path):
    with Study(path=tmp_path, **QUICK) as study:
        for test in study.ask()[:3]:
            study.tell(test, 1.0)
        with pytest.raises(TuningError, match="Another study is running"):
            Study(path=tmp_path, **QUICK)
        seen = load(tmp_path)
        assert (seen.tests, seen.finished, seen.estimate) == (study.result().tests, False, None)
    assert len(Study(path=tmp_path, **QUICK).ask()) == 5


def test_choices_keep_their_values_and_types(tmp_path):
    values = [0.8, "sqrt", None, True, 1, (2, "a"), "\udce9"]
    options = QUICK | {"space": Space(c=Choice(values)), "path": tmp_path, "estimator": Repeat(1)}
    tune(noise, **options)
    for result in (tune(noise, **options | {"budget": 100}), load(tmp_path)):
        assert {repr(test.params["c"]) for test in result.tests} == set(map(repr, values))


def test_objects_resume_as_themselves_and_load_as_labels(tmp_path):
    def study(budget):
        space = Space(f=Choice([min, max, lambda *v: 5, lambda *v: 6]))
        options = QUICK | {"space": space, "budget": budget, "instances": [Path("a"), object()]}
        return tune(lambda p, s, i: p["f"](1, 2), path=tmp_path, **options)

    assert study(60).best == study(90).best == {"f": min}
    assert load(tmp_path).best == {"f": "min"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"space": Space(x=Real(0, 2), y=Real(0, 1))}, "space > x > high was 1.0 and is now 2.0"),
        ({"space": Space(x=Real(0, 1))}, "space > y was .* absent"),
        ({"space": Space(y=Real(0, 1), x=Real(0, 1))}, "order"),
        ({"space": PLANE.forbid(lambda p: p["x"] > 0.9)}, "forbidding"),
        ({"maximize": True}, "direction"),
        ({"tuner": CMAES()}, "tuner was RandomSearch and is now CMAES"),
        ({"tuner": RandomSearch(batch=3)}, "batch was None and is now 3"),
        ({"estimator": Repeat(2)}, "estimator"),
        ({"instances": [1], "target": print}, "instances"),
        ({"seed": 2}, "seed was 1"),
        ({"utility": "median"}, "utility"),
        ({"target": noise}, "target.*accept_changed_target"),
        ({"objective": "time"}, "objective"),
        ({"budget": 61}, "minimum is 62"),
        ({"validation": 3}, "validation=6"),
    ],
)
def test_a_changed_study_is_refused_by_name_and_left_untouched(journal, changes, cause):
    before = journal.read_bytes()
    with pytest.raises(TuningError, match=cause):
        tune(**{"target": bowl, "path": journal.parent} | QUICK | changes)
    assert journal.read_bytes() == before


def test_a_changed_target_can_be_accepted_once_and_for_all(journal):
    tune(noise, path=journal.parent, accept_changed_target=True, **QUICK | {"budget": 80})
    assert len(tune(noise, path=journal.parent, **QUICK | {"budget": 100}).tests) == 100


def test_a_lambda_is_known_by_its_own_text_and_a_partial_by_its_arguments(tmp_path):
    tune(lambda p, s: p["x"] + 1, path=tmp_path / "a", **QUICK)
    tune(lambda p, s: p["x"] + 1, path=tmp_path / "a", **QUICK | {"budget": 70})
    with pytest.raises(TuningError, match="source"):
        tune(lambda p, s: p["x"] + 2, path=tmp_path / "a", **QUICK | {"budget": 70})
    tune(functools.partial(lambda k, p, s: k, 1), path=tmp_path / "b", **QUICK)
    with pytest.raises(TuningError, match="bound"):
        tune(functools.partial(lambda k, p, s: k, 2), path=tmp_path / "b", **QUICK)


def test_a_target_that_always_failed_can_be_mended(tmp_path):
    options = QUICK | {"budget": 200, "path": tmp_path}
    for broken, cause in ((lambda p, s: 1 / 0, "ZeroDivisionError"), (lambda p, s: p["z"], "KeyError")):
        with pytest.raises(TuningError, match=cause):
            tune(broken, **options)
    result = tune(bowl, **options)
    assert len(result.tests) == 200 and result.estimate.mean < 0.1


def test_a_mended_deterministic_target_gets_its_tests_again(tmp_path):
    options = {
        "space": Space(n=Integer(1, 4)),
        "budget": 50,
        "deterministic": True,
        "path": tmp_path,
        "seed": 1,
    }
    with pytest.raises(TuningError, match="ZeroDivisionError"):
        tune(lambda p, s: 1 / 0, **options)
    assert tune(lambda p, s: abs(p["n"] - 3), **options).best == {"n": 3}


@pytest.mark.parametrize("seed", range(4))
def test_a_little_more_budget_does_not_lose_the_winner(tmp_path, seed):
    def target(params, seed):
        return (-0.5 if params == needle else params["x"] ** 2) + 0.1 * noise(params, seed)

    needle = {"x": 0.9, "y": 0.9}
    for budget in (100, 115, 135):
        assert tune(target, PLANE, budget=budget, defaults=needle, seed=seed, path=tmp_path).best == needle


def test_instances_that_are_objects_are_known_by_their_attributes(tmp_path):
    class Graph:
        def __init__(self, size):
            self.size, self.itself = size, self

    def study(size):
        return tune(lambda p, s, i: i.size, instances=[Graph(size)], path=tmp_path, **QUICK)

    assert study(1).tests[0].value == study(1).tests[0].value == 1
    with pytest.raises(TuningError, match="instances > item 1 > state"):
        study(2)


def test_the_budget_can_be_raised_at_any_point(journal, tmp_path):
    lines = journal.read_bytes().splitlines(keepends=True)
    for count in range(len(lines)):
        journal.write_bytes(b"".join(lines[:count]))
        result = tune(bowl, path=tmp_path, **QUICK | {"budget": 90})
        assert len(result.tests) == 90 and result.checks[0][-9:] == result.tests[-9:]
        assert len({(test.candidate, test.seed) for test in result.tests}) == 90


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: [*lines[:9], lines[9][:20] + b"\n", *lines[10:]], "Line 10 .* not a JSON object"),
        (lambda lines: [*lines[:9], lines[9].replace(b"0.", b"9.", 1), *lines[10:]], "Line 10 .* checksum"),
        (lambda lines: [*lines[:9], *lines[10:]], r"test \d has no result"),
        (lambda lines: [*lines[:10], *lines[9:]], "Line 11 .* does not follow"),
        (lambda lines: [line.replace(b"\n", b"\r") for line in lines], "carriage return"),
        (lambda lines: lines[1:], "not a study's header"),
        (lambda lines: [lines[0].replace(b'"format":2', b'"format":3'), *lines[1:]], "format version 3"),
    ],
)
def test_damage_is_refused_by_name_and_left_untouched(journal, damage, cause):
    journal.write_bytes(
        damaged := b"".join(damage(journal.read_bytes().splitlines(keepends=True))) + b'{"cut'
    )
    for attempt in (load, lambda path: tune(bowl, path=path, **QUICK)):
        with pytest.raises(TuningError, match=cause):
            attempt(journal.parent)
    assert journal.read_bytes() == damaged


def test_an_editors_line_ends_and_mark_do_no_harm(journal):
    tests = load(journal.parent).tests
    journal.write_bytes(b"\xef\xbb\xbf" + journal.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert tune(bowl, path=journal.parent, **QUICK | {"budget": 80}).tests[:60] == tests


def test_a_folder_that_cannot_hold_a_study_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TuningError, match=r"Cannot write to .*file"):
        tune(bowl, path=tmp_path / "file" / "study", **QUICK)
    with pytest.raises(TuningError, match="no study"):
        load(tmp_path)


@pytest.mark.skipif(os.name == "nt", reason="needs resource limits")
def test_a_full_disk_gives_an_error_and_a_journal_that_resumes(tmp_path):
    study = (
        "tune(lambda p, s: p['x'], Space(x=Real(0, 1)), budget=200, tuner=RandomSearch(), seed=1, path='s')"
    )
    full = run_script(
        tmp_path, f"import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))\n{study}"
    )
    assert "TuningError: Cannot write to" in full.stderr and "File too large" in full.stderr
    assert 0 < len(load(tmp_path / "s").tests) < 200
    assert run_script(tmp_path, study).returncode == 0
    whole = tune(lambda p, s: p["x"], Space(x=Real(0, 1)), budget=200, tuner=RandomSearch(), seed=1)
    assert load(tmp_path / "s").tests == whole.tests


def test_a_test_that_keeps_killing_the_study_is_run_apart(tmp_path):
    code = (
        "def target(p, seed):\n    return os._exit(9) if p['n'] == 3 else p['n']\n"
        "space = Space(n=Integer(1, 3))\n"
        "tune(target, space, budget=14, tuner=RandomSearch(), estimator=Repeat(1), seed=1, path='s')"
    )
    assert [run_script(tmp_path, code).returncode for _ in range(3)] == [9, 9, 0]
    result = load(tmp_path / "s")
    assert result.best == {"n": 1}
    assert {test.params["n"] for test in result.tests if test.status == "failed"} == {3}


def test_ctrl_c_says_how_to_go_on_and_never_makes_a_test_suspect(tmp_path):
    def target(params, seed):
        calls.append(seed)
        if len(calls) in (20, 24, 28):  # Each resume first runs three stored tests.
            raise KeyboardInterrupt
        return bowl(params, seed)

    calls = []
    for _ in range(3):
        with pytest.raises(Interrupted, match=r"19 of 60 .* again"):
            tune(target, path=tmp_path, **QUICK)
    assert tune(target, path=tmp_path, **QUICK).tests == tune(bowl, **QUICK).tests
    assert len(calls) == 72


@pytest.mark.parametrize("tuner", [CMAES(), SPO()], ids=repr)
def test_a_study_goes_on_where_proposals_would_now_differ(tuner, tmp_path, monkeypatch):
    import numpy as np

    options = QUICK | {"tuner": tuner, "budget": 200, "path": tmp_path}
    with Study(**options) as study:
        for _ in range(4):
            for test in study.ask():
                study.tell(test, bowl(test.params, test.seed))
        recorded = study.result().tests
    monkeypatch.setattr(np.random, "default_rng", lambda seed: np.random.Generator(np.random.Philox(seed)))
    result = finish(Study(**options), bowl)
    assert result.tests[: len(recorded)] == recorded and len(result.tests) == 200


def test_a_misspelt_objective_can_be_mended_until_a_test_has_given_a_value(tmp_path):
    def target(params, seed):
        return {"error": params["x"], "cost": params["y"]}

    options = {"budget": 30, "tuner": RandomSearch(), "seed": 1, "path": tmp_path}
    with pytest.raises(TuningError):
        tune(target, PLANE, objective="eror", **options)
    before = (tmp_path / "journal.jsonl").read_bytes()
    assert tune(target, PLANE, objective="error", **options).tests == load(tmp_path).tests
    assert (tmp_path / "journal.abandoned.jsonl").read_bytes() == before
    with pytest.raises(TuningError, match=r"because objective was 'error' and is now \['error', 'cost'\]\. "):
        tune(target, PLANE, objective=["error", "cost"], **options)

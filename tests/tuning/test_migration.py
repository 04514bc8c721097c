"""Studies that release 0.1.0 stored, in format 1, open whole and go on."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.tuning.common import PLANE, bowl, finish, mixed
from tuning import (
    SPO,
    Choice,
    Integer,
    NoisyKriging,
    RandomSearch,
    Real,
    Repeat,
    Space,
    Study,
    TuningError,
    load,
    tune,
)

STORED = Path(__file__).parent / "stored" / "format-1"


def stored_study(path, budget):
    """The study in `stored/format-1`, which was run to a budget of 40 and then of 70."""
    space = Space(
        strategy=Choice(["rand1", "tobest", None]),
        size=Integer(4, 200, log=True),
        pull=Real(0, 1, when={"strategy": ["tobest"]}),
    ).forbid({"strategy": "rand1", "size": range(4, 8)})
    options = {"instances": ["a", "b"], "test_instances": ["c"], "defaults": {"strategy": None, "size": 50}}
    study = Study(space, budget=budget, tuner=SPO(), estimator=SPO.estimator, seed=7, path=path, **options)
    return finish(study, lambda p, seed, instance: None if p["size"] > 120 else mixed(p, seed))


def test_the_stored_study_of_format_1_opens_whole_and_goes_on(tmp_path):
    events = [json.loads(line) for line in (STORED / "journal.jsonl").read_text().splitlines()]
    values = {event["test"]: event["value"] for event in events if event["event"] == "result"}
    result = load(STORED)
    assert [test.value for test in result.tests] == [values[number] for number in range(70)]
    assert None in values.values() and result.best["strategy"] == "tobest"
    assert result.estimate.mean == pytest.approx(sum(values[number] for number in range(56, 70, 2)) / 7)
    longer = stored_study(shutil.copytree(STORED, tmp_path / "copy"), 100)
    assert longer.tests[:70] == result.tests and len(longer.tests) == 100


def stored_default_study(path, budget):
    """The study in `stored/format-1-default-tuner`, which was run to a budget of 40."""
    study = Study(PLANE, budget=budget, instances=[1, 10], seed=7, path=path)
    return finish(study, lambda params, seed, instance: instance * bowl(params, seed))


def test_the_default_tuner_goes_on_from_its_stored_state(tmp_path):
    stored = STORED.with_name("format-1-default-tuner")
    longer = stored_default_study(shutil.copytree(stored, tmp_path / "copy"), 100)
    assert longer.tests[:40] == load(stored).tests and len(longer.tests) == 100
    assert abs(longer.best["x"] - 0.3) < 0.15


def stored_halted_study(path, budget):
    """The study in `stored/format-1-halted`. Its first 20 tests failed; mended, it ran to a budget of 50."""
    return finish(
        Study(PLANE, budget=budget, tuner=RandomSearch(), estimator=Repeat(2), seed=7, path=path), bowl
    )


@pytest.mark.parametrize(
    ("name", "resume"),
    [
        ("format-1", stored_study),
        ("format-1-default-tuner", stored_default_study),
        ("format-1-halted", stored_halted_study),
    ],
)
def test_a_study_cut_off_anywhere_keeps_its_tests_and_its_original(name, resume, tmp_path):
    lines = (STORED.with_name(name) / "journal.jsonl").read_bytes().splitlines(keepends=True)
    events = [json.loads(line) for line in lines]
    for count in range(1, len(lines)):
        if events[count - 1]["event"] == events[count]["event"] and count % 11:  # a sample of the results
            continue
        if events[count]["event"] == "halt":  # It would now halt, rightly.
            continue
        (folder := tmp_path / str(count)).mkdir()
        (folder / "journal.jsonl").write_bytes((original := b"".join(lines[:count])) + lines[count][:9])
        values = {event["test"]: event["value"] for event in events[:count] if event["event"] == "result"}
        assert {test.number: test.value for test in load(folder).tests} == values
        assert list(folder.iterdir()) == [folder / "journal.jsonl"]
        if name == "format-1" and count % 5:  # SPO's fits take time
            continue
        result = resume(folder, 80)
        assert result.finished and values.items() <= {t.number: t.value for t in result.tests}.items()
        assert load(folder).tests == result.tests
        assert (folder / "journal.format-1.jsonl").read_bytes() == original


@pytest.mark.parametrize("failing", [1, 2])
def test_a_migration_that_is_cut_off_loses_nothing(failing, tmp_path, monkeypatch):
    def sync(descriptor):
        if calls.append(descriptor) or len(calls) == failing:
            raise OSError(28, "No space left on device")

    calls, copy = [], shutil.copytree(STORED, tmp_path / "copy")
    with monkeypatch.context() as patch, pytest.raises(TuningError, match="No space left"):
        patch.setattr(os, "fsync", sync)
        stored_study(copy, 100)
    assert (copy / "journal.jsonl").read_bytes() == (STORED / "journal.jsonl").read_bytes()
    assert stored_study(copy, 100).tests[:70] == load(STORED).tests


def test_the_default_tuners_estimator_can_change_under_a_stored_study(tmp_path, monkeypatch):
    old = shutil.copytree(STORED.with_name("format-1-default-tuner"), tmp_path / "old")
    tune(bowl, PLANE, budget=40, seed=1, path=tmp_path / "new")
    monkeypatch.setattr(NoisyKriging, "estimator", Repeat(2))
    assert stored_default_study(old, 70).finished
    assert tune(bowl, PLANE, budget=70, seed=1, path=tmp_path / "new").finished
    assert "Blocks" not in (old / "journal.jsonl").read_text() + (tmp_path / "new/journal.jsonl").read_text()

import subprocess
import sys
import threading
from collections import Counter

import filelock
import pytest

from tests.comparison.support import PAIR, Logged, bowl, figures, small
from tests.pages import ROOT
from tuning import Interrupted, RandomSearch, Real, Repeat, Space, TuningError


def test_interrupted_anywhere_it_ends_the_same_and_repeats_only_the_checks(tmp_path):
    whole = Logged()
    expected = figures(small(whole, repeats=2, defaults={"x": 0.9}))
    calls, checks = [], 0
    while True:
        target = Logged(stop=23)
        try:
            comparison = small(target, repeats=2, defaults={"x": 0.9}, path=tmp_path)
            break
        except Interrupted:
            pass
        finally:
            calls, checks = calls + target.calls[checks:], 3  # A resume first runs three stored tests.
    assert figures(comparison) == expected
    assert Counter(calls) == Counter(whole.calls)


def test_killed_with_half_a_line_written_it_ends_the_same(tmp_path):
    script = f"""
import os, sys
from tests.comparison.support import Logged, small
target = Logged()
class Fatal(list):
    def append(self, call):
        super().append(call)
        if len(self) == 45:
            os.kill(os.getpid(), 9)
target.calls = Fatal()
small(target, path={str(tmp_path)!r})
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == -9
    (sheet,) = tmp_path.glob("*/repeat-1/scores/journal.jsonl")
    with sheet.open("a") as file:
        file.write('{"event":"sco')
    assert figures(small(Logged(), path=tmp_path)) == figures(small())


def test_repeats_variants_and_scoring_can_be_added(tmp_path):
    first, second, whole = Logged(), Logged(), Logged()
    small(first, {"one": PAIR["one"]}, repeats=2, scoring=10, path=tmp_path)
    grown = small(second, path=tmp_path, seed=None, defaults={"x": 0.5})
    assert figures(grown) == figures(small(whole, defaults={"x": 0.5}))
    assert Counter(first.calls + second.calls[3:]) == Counter(whole.calls)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"budget": 50}, "budget was 40 and is now 50"),
        ({"wall_time": "1m"}, "wall_time was None and is now 60"),
        ({"objective": "time"}, "objective was 'value' and is now 'time'"),
        ({"seed": 2}, "seed was 1 and is now 2"),
        ({"maximize": True}, "direction"),
        ({"space": Space(x=Real(0, 2))}, "space > x"),
        (
            {"variants": {"new": RandomSearch(), "one": (RandomSearch(), Repeat(2))}},
            "variant 'one' > estimator",
        ),
        ({"target": lambda params, seed: 0}, "target.*accept_changed_target"),
    ],
)
def test_changed_settings_are_refused_by_name(changes, message, tmp_path):
    def stored():
        return {file: file.read_bytes() for file in tmp_path.rglob("*.jsonl")}

    small(repeats=2, path=tmp_path)
    before = stored()
    with pytest.raises(TuningError, match=message):
        small(path=tmp_path, **changes)
    assert stored() == before


def test_a_target_may_change_if_accepted_or_never_working(tmp_path):
    with pytest.raises(TuningError, match="Every repeat failed"):
        small(lambda params, seed: None, path=tmp_path, defaults={"x": 0.5}, budget=80)
    mended = small(bowl, path=tmp_path, defaults={"x": 0.5}, budget=80)
    assert not mended.failures and mended.baseline.failures == 0
    assert (
        small(target := Logged(), path=tmp_path, budget=80, accept_changed_target=True).repeats
        == mended.repeats
    )
    assert not target.calls


def test_a_folder_in_use_is_refused(tmp_path):
    def intruder(params, seed):
        small(path=tmp_path)

    with pytest.raises(TuningError, match="Another study is running"):
        small(intruder, path=tmp_path, repeats=2)


def test_names_never_become_paths(tmp_path):
    names = ["../up", "/etc", "a", "A", "a?", "settings", "..", "é" * 300, "nul\0"]
    folder = tmp_path / "stored"
    comparison = small(variants=dict.fromkeys(names, RandomSearch()), repeats=2, path=folder, checkpoints=0)
    assert not comparison.failures and list(tmp_path.iterdir()) == [folder]
    homes = {trial.path.parent for trial in comparison.repeats}
    assert {home.parent for home in homes} == {folder}
    assert len({home.name.lower() for home in homes}) == len(names)


def test_a_repeat_waits_for_an_earlier_try_to_let_go_of_its_folder(tmp_path):
    with pytest.raises(Interrupted):
        small(Logged(stop=45), path=tmp_path)
    (sheet,) = tmp_path.glob("*/repeat-1/scores")
    lock = filelock.FileLock(sheet / "lock", thread_local=False)
    lock.acquire()
    threading.Timer(0.5, lock.release).start()
    assert figures(small(path=tmp_path, accept_changed_target=True)) == figures(small())

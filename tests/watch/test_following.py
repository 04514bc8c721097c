import shutil
from pathlib import Path

import pytest

from tests.tuning.common import PLANE, bowl
from tuning import RandomSearch, TuningError, load, tune
from tuning.api.result import Result
from tuning.storage.following import Follower
from tuning.storage.journal import Reader

QUICK = {"space": PLANE, "budget": 60, "tuner": RandomSearch(), "seed": 1}


def followed(follower):
    follower.update()
    return Result.of(follower.history).tests


def test_at_any_byte_it_has_the_tests_that_load_gives_also_across_an_outage(tmp_path):
    def target(params, seed):
        calls.append(seed)
        return None if is_down and len(calls) > 12 else bowl(params, seed)

    calls, is_down, options = [], True, QUICK | {"budget": 90, "path": tmp_path / "whole"}
    with pytest.raises(TuningError, match="had worked before"):
        tune(target, **options)
    is_down = False
    result = tune(target, **options)
    journal, follower = (result.path / "journal.jsonl").read_bytes(), Follower(tmp_path)
    for end in [*range(journal.index(b"\n") + 1, len(journal), 397), len(journal)]:
        (tmp_path / "journal.jsonl").write_bytes(journal[:end])
        assert followed(follower) == load(tmp_path).tests
    assert str(Result.of(follower.history)) == str(load(result.path)) and not any(
        t.failed for t in followed(follower)
    )


def test_the_search_is_not_read_again_for_each_new_line(tmp_path, monkeypatch):
    lines = (
        (tune(bowl, path=tmp_path / "whole", **QUICK).path / "journal.jsonl").read_bytes().splitlines(True)
    )
    parsed, parse, follower = [], Reader._parse, Follower(tmp_path)
    monkeypatch.setattr(Reader, "_parse", lambda self, text: parsed.append(text) or parse(self, text))
    for count in range(1, len(lines) + 1):
        (tmp_path / "journal.jsonl").write_bytes(b"".join(lines[:count]))
        follower.update()
    first = next(place for place, line in enumerate(lines) if b'"ranking"' in line)
    assert max(parsed.count(line.strip()) for line in lines[first:]) == 2  # once more when validation begins


def test_it_starts_again_when_the_study_is_replaced_damaged_or_removed(tmp_path):
    follower = Follower(folder := tmp_path / "study")
    shutil.copytree(
        Path(__file__).parents[1] / "tuning" / "stored" / "format-1", folder, copy_function=shutil.copy
    )
    assert followed(follower) == load(folder).tests
    for seed, budget in (1, 30), (2, 60), (3, 20):
        shutil.rmtree(folder)
        result = tune(bowl, path=folder, **QUICK | {"seed": seed, "budget": budget})
        assert followed(follower) == result.tests
    whole = (journal := folder / "journal.jsonl").read_bytes()
    journal.write_bytes(whole + b"rubbish\n")
    follower.update()
    assert follower.error.startswith(f"Line {len(whole.splitlines()) + 1} of")
    journal.write_bytes(whole)
    assert followed(follower) == result.tests and follower.error is None
    shutil.rmtree(folder)
    follower.update()
    assert follower.history is follower.error is None

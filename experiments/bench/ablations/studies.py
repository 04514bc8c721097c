"""Runs studies with heuristics switched off, and keeps their losses for as long as `tuning` is unchanged."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import tuning
from experiments.bench.ablations.benchmarks import BENCHMARKS
from experiments.bench.ablations.switches import switched_off


class Outcome(NamedTuple):
    loss: float
    history: str  # a digest of the tests and the winner


def run(off: Sequence[str], benchmark: str, task: str, seed: int) -> Outcome:
    digest, original = hashlib.sha256(), tuning.Study.result

    def recorded(study: tuning.Study) -> tuning.Result:
        result = original(study)
        tests = [(test.params, test.seed, test.instance_index, test.limit) for test in result.tests]
        digest.update(repr((tests, result.best)).encode())
        return result

    with switched_off(*off), patch.object(tuning.Study, "result", recorded):
        loss = BENCHMARKS[benchmark].tasks[task](seed)
    return Outcome(float(loss), digest.hexdigest()[:16])


class Cache:
    """A file of outcomes for each state of `tuning`'s source. Delete it after changing a task or a switch."""

    def __init__(self, folder: Path) -> None:
        source = b"".join(path.read_bytes() for path in sorted(Path(tuning.__file__).parent.rglob("*.py")))
        self._path = folder / f"{hashlib.sha256(source).hexdigest()[:16]}.jsonl"
        folder.mkdir(parents=True, exist_ok=True)
        self._path.touch()
        rows = map(json.loads, self._path.read_text(encoding="utf-8").splitlines())
        self._known = {key: Outcome(*outcome) for key, *outcome in rows}

    def outcome(self, off: Sequence[str], benchmark: str, task: str, seed: int) -> Outcome:
        key = f"{'+'.join(sorted(off))} {benchmark} {task} {seed}"
        if key not in self._known:
            self._known[key] = run(off, benchmark, task, seed)
            with self._path.open("a", encoding="utf-8") as file:
                print(json.dumps([key, *self._known[key]]), file=file)
        return self._known[key]

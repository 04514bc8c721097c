"""`python -m experiments bench kills`"""

import itertools
import multiprocessing
import os
import random
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import tuning
from experiments.variants import TunerName, variant
from tuning import Choice, Integer, Real, Space
from tuning._base.progress import progress_bar
from tuning.storage.journal import FILE_NAME

_SPACE = Space(
    kind=Choice(["a", "b", None]), size=Integer(2, 99, log=True), pull=Real(0, 1, when={"kind": "b"})
).forbid({"kind": "a", "size": [2, 3]})
_CHECKED = 3  # stored tests that a resume runs again, to check the target
_SETTINGS: dict[str, Any] = {
    "budget": 150,
    "instances": [1, 10, 100],
    "defaults": {"kind": None, "size": 10},
    "progress": False,
}


def _target(log: Path, params: dict[str, Any], seed: int, instance: int) -> float | None:
    with log.open("a") as calls:
        calls.write(f"{params} {seed}\n")
    noise = random.Random(f"{params} {seed}").random()
    return None if noise < 0.03 else instance * (params.get("pull", 1) + params["size"] / 99 + noise / 5)


def _tune(folder: Path, log: Path, method: Any, seed: int, workers: int, reproducible: bool) -> tuning.Result:
    options = {"tuner": method[0], "estimator": method[1], "seed": seed, "workers": workers, "path": folder}
    options |= {"lookahead": (7, 16)[seed // 2 % 2]} if reproducible else {"reproducible": False}
    return tuning.tune(partial(_target, log), _SPACE, **options, **_SETTINGS)


def _recorded(folder: Path) -> list[tuning.Test]:
    journal = folder / FILE_NAME
    return tuning.load(folder).tests if journal.exists() and b"\n" in journal.read_bytes() else []


def _kill_until_done(root: Path, method: Any, seed: int, kills: int, rng: random.Random) -> int:
    """Run a study whole, then with up to `kills` kills. Give the kills made; exit at a broken promise."""
    reproducible = seed % 2 == 0
    whole = _tune(root / "whole", root / "whole.log", method, seed, 1, reproducible)
    size = (root / "whole" / FILE_NAME).stat().st_size
    folder, journal = root / "killed", root / "killed" / FILE_NAME
    for attempt in itertools.count():
        recorded, log = _recorded(folder), root / f"{attempt}.log"
        log.touch()
        # Forking spares each start the imports. Most kills wait for the journal to grow by a random amount.
        workers = (1, 2, 6, 3)[(attempt + seed) % 4]
        study = multiprocessing.get_context("fork").Process(
            target=_tune, args=(folder, log, method, seed, workers, reproducible)
        )
        mark = (journal.stat().st_size if journal.exists() else 0) + rng.uniform(-0.02, 0.2) * size
        study.start()
        if attempt < kills:
            while study.is_alive() and (journal.stat().st_size if journal.exists() else 0) < mark:
                time.sleep(0.0005)
            time.sleep(rng.uniform(0, 0.002))
            study.kill()
        study.join()
        known = {f"{test.params} {test.seed}" for test in recorded}
        if len(again := [call for call in log.read_text().splitlines() if call in known]) > _CHECKED:
            sys.exit(f"{method}, seed {seed}: the recorded tests {again} ran twice.")
        if not {repr(test) for test in recorded} <= set(map(repr, _recorded(folder))):
            sys.exit(f"{method}, seed {seed}: a recorded test was lost.")
        if study.exitcode != -9:
            break
    result = tuning.load(folder)
    if study.exitcode or not result.finished or len(result.tests) > result.history.stage.end:
        sys.exit(f"{method}, seed {seed}: the study did not end within its budget.")
    if reproducible and (result.tests, result.best) != (whole.tests, whole.best):
        sys.exit(f"{method}, seed {seed}: the history differs from the uninterrupted one.")
    return attempt


def main(kills: int = 1_000, seed: int = 0, tuner: list[TunerName] | None = None) -> None:
    """Kill studies at random moments, resume them with other numbers of workers, and check them."""
    if not hasattr(os, "fork"):
        sys.exit("This needs Linux or macOS.")
    methods = [
        variant(*choice[::-1])
        for choice in itertools.product((False, True), (False, True), tuner or TunerName)
    ]
    most = max(1, kills // (2 * len(methods)))  # so that every method has its turns
    rng, done, studies = random.Random(seed), 0, 0
    with progress_bar(kills, "kills") as advance:
        while done < kills:
            with tempfile.TemporaryDirectory() as root:
                method = methods[studies // 2 % len(methods)]  # once in each mode
                made = _kill_until_done(Path(root), method, seed + studies, min(most, kills - done), rng)
            done, studies = done + made, studies + 1
            advance(made)
    print(
        f"{done} kills of {studies} studies, half of them reproducible, with "
        f"{min((studies + 1) // 2, len(methods))} pairs of tuner and estimator: no recorded test was lost or "
        "ran twice but to check the target, and every reproducible history equals the uninterrupted one."
    )

"""`python -m experiments bench journal`"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import tuning
from tuning.storage.journal import FILE_NAME

_NAMES = "abcdef"


def _evotune(tests: int, path: Path | None) -> None:
    """One test a vector is the journal's worst case: every test brings its own parameters."""
    space = tuning.Space({name: tuning.Real(0, 1) for name in _NAMES})
    method: Any = {"tuner": tuning.RandomSearch(), "estimator": tuning.Repeat(1)}
    tuning.tune(lambda params, seed: sum(params.values()), space, budget=tests, seed=1, path=path, **method)


def _optuna(tests: int, path: Path | None) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        storage=f"sqlite:///{path}" if path else None, sampler=optuna.samplers.RandomSampler(1)
    )
    study.optimize(lambda trial: sum(trial.suggest_float(name, 0, 1) for name in _NAMES), tests)


def _seconds(work: Callable[[], Any], clock: Callable[[], float]) -> float:
    start = clock()
    work()
    return clock() - start


def _peak_megabytes(work: Callable[[], Any]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main(tests: int = 500, large: int = 100_000) -> None:
    """What the journal adds to a test beside Optuna's SQLite storage, and how storing and loading grow."""
    with tempfile.TemporaryDirectory() as name:
        folder, added = Path(name), {}
        for title, run in (("Evotune's journal", _evotune), ("Optuna's SQLite", _optuna)):
            run(20, folder / f"{run.__name__}-imports")
            stored = _seconds(partial(run, tests, folder / run.__name__), time.perf_counter)
            added[title] = (stored - _seconds(partial(run, tests, None), time.perf_counter)) / tests
            print(f"{title} adds {added[title] * 1e3:.3f} ms a test")
        ours, theirs = added.values()
        print(f"Ratio: {ours / theirs:.4f}\n\n    Tests  Store CPU s  Store MB  Load CPU s  Load MB  File MB")
        for count in (large // 10, large):
            path = folder / str(count)
            figures = (
                _seconds(partial(_evotune, count, path), time.process_time),
                _peak_megabytes(partial(_evotune, count, folder / f"{count}-traced")),
                _seconds(partial(tuning.load, path), time.process_time),
                _peak_megabytes(partial(tuning.load, path)),
                (path / FILE_NAME).stat().st_size / 1e6,
            )
            print(
                f"{count:9,}"
                + "".join(f"{x:{width}.2f}" for x, width in zip(figures, (13, 10, 12, 9, 9), strict=True))
            )

"""`python -m experiments bench wall_time`"""

import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from experiments import clock, suite
from experiments.bench.tuners import records
from experiments.bench.tuners.scores import RANDOM
from tuning._base.progress import progress_bar
from tuning._base.text import as_text

_RELEASED = "a3e91e5"
_ROOT = Path(clock.__file__).parents[1]
_REFERENCE = "Now, 16 workers"

Tunings = dict[str, list[list[float]]]  # by variant: each seed's score, wall time and budget


def main(
    budget: Annotated[int, typer.Option(help="Tests in each study, validation included.")] = 500,
    repeats: Annotated[int, typer.Option(min=1, help="Tunings for each task and variant.")] = 10,
    first_seed: int = 1,
    task: Annotated[list[str] | None, typer.Option(help="Only these tasks.")] = None,
    processes: Annotated[int, typer.Option(min=1, help="Tasks to work on at once.")] = 2,
) -> None:
    """Compare winners with those of release 0.1.0, at equal wall time and at equal tests. It needs git."""
    tasks, seeds = task or list(suite.TASKS), list(range(first_seed, first_seed + repeats))
    with tempfile.TemporaryDirectory() as released, progress_bar(len(tasks), "tasks") as advance:
        archive = subprocess.run(["git", "archive", _RELEASED], cwd=_ROOT, capture_output=True, check=True)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(released, filter="data")
        shutil.copy(clock.__file__, Path(released, "experiments"))

        def measure(name: str) -> Tunings:
            found = _variants(Path(released), task=name, seeds=seeds, budget=budget)
            advance()
            return found

        with ThreadPoolExecutor(processes) as threads:
            results = dict(zip(tasks, threads.map(measure, tasks), strict=True))
    print(as_text([table(results)]))


def _variants(released: Path, **shared: Any) -> Tunings:
    def run(tree: Path, **settings: Any) -> list[list[float]]:
        line = [sys.executable, str(Path(__file__).with_name("tunings.py")), json.dumps(shared | settings)]
        environment = os.environ | {"PYTHONPATH": str(tree), "OPENBLAS_NUM_THREADS": "1"}
        return json.loads(subprocess.run(line, env=environment, stdout=subprocess.PIPE, check=True).stdout)

    found = {_REFERENCE: run(_ROOT, workers=16)}
    wall_time = statistics.fmean(time for _, time, _ in found[_REFERENCE])
    return found | {
        "0.1.0, 16 workers, equal time": run(released, workers=16, wall_time=wall_time),
        "0.1.0, 16 workers, batch=16, equal time": run(released, workers=16, wall_time=wall_time, batch=16),
        "0.1.0, 16 workers, equal tests": run(released, workers=16),
        "Now, 1 worker": run(_ROOT, workers=1),
        "Now, 64 workers": run(_ROOT, workers=64),
    }


def regrets(task: str, scores: list[float]) -> np.ndarray:
    """0 a little below any peer's best stored score, and 1 at random search's median after 1,000 tests."""
    stored = [one for one in records.read(records.STORE) if one.task == task and one.score is not None]
    random = np.median([one.score or 0 for one in stored if one.tuner in RANDOM and one.budget == 1_000])
    best = min(one.score or 0 for one in stored)
    floor = best - 0.05 * (random - best)
    return np.clip((np.array(scores) - floor) / (random - floor), 0.04, 8)


def table(results: dict[str, Tunings]) -> list[list[str]]:
    """Regrets are geometric means. Their ratios' intervals come from resampling each task's seeds."""
    logs = {
        variant: np.log(
            [regrets(task, [one[0] for one in found[variant]]) for task, found in results.items()]
        )
        for variant in next(iter(results.values()))
    }
    tasks, seeds = logs[_REFERENCE].shape
    picks = np.random.default_rng(0).integers(seeds, size=(2_000, tasks, seeds))
    rows = [
        ["Variant", "Tests", "Wall time", "Regret", "Against the first row (95% interval)", "Tasks worse"]
    ]
    for variant, own in logs.items():
        _, time, tests = np.mean([found[variant] for found in results.values()], axis=(0, 1))
        gaps = own - logs[_REFERENCE]
        means = gaps[np.arange(tasks)[:, None], picks].mean(axis=(1, 2))
        ratio = "{:.2f} ({:.2f} to {:.2f})".format(
            *np.exp([gaps.mean(), *np.quantile(means, [0.025, 0.975])])
        )
        worse = f"{(gaps.mean(1) > 0).sum()} of {tasks}"
        rows.append([variant, f"{tests:.0f}", f"{time:.0f}", f"{np.exp(own.mean()):.2f}", ratio, worse])
    return rows

"""`python -m experiments bench decisions`"""

import random
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, Any

import psutil
import typer

from experiments.bench.tuners.tables import table
from tuning import Algorithm, RandomSearch, Real, Repeat, Space, benchmark, evaluate, specialise, tune
from tuning._base.progress import progress_bar

SPACE = Space(x=Real(0, 1), y=Real(0, 1))

Job = Callable[[Path | None], object]


def target(params: dict[str, Any], seed: int, instance: int) -> float:
    """It takes under a microsecond, so that all the time is Evotune's."""
    return 1 + (params["x"] - 0.2 - 0.6 * (instance % 2)) ** 2 + (seed % 1009 + params["y"]) % 1.7 / 10


def _evaluate(runs: int) -> Job:
    vectors = {f"vector {n}": {"x": n / 4, "y": 0.5} for n in range(4)}
    return lambda path: evaluate(
        target, vectors, tests=runs // 4, instances=range(runs // 100), seed=1, path=path
    )


def _specialise(runs: int) -> Job:
    instances = range(min(runs // 20, 5_000))
    features = {one: {"kind": one % 2} | {f"f{n}": random.random() for n in range(19)} for one in instances}
    result = tune(target, SPACE, budget=200, instances=instances, seed=1, progress=False)
    return lambda path: specialise(target, result, budget=runs, features=features, seed=1, path=path)


def _benchmark(runs: int) -> Job:
    algorithms = {f"algorithm {n}": Algorithm(target, SPACE, {"x": 0.5, "y": n / 4}) for n in range(4)}
    method: Any = {"tuner": RandomSearch(), "estimator": Repeat(1), "budget": 12, "tunings": 4, "runs": 10}
    test = range(10, 10 + runs // 200)
    return lambda path: benchmark(
        algorithms, instances=range(4), test_instances=test, seed=1, path=path, **method
    )


def _optuna(runs: int) -> Job:
    """Its way to run given vectors."""
    import optuna

    def job(path: Path | None) -> None:
        study = optuna.create_study(
            storage=f"sqlite:///{path}" if path else None, sampler=optuna.samplers.RandomSampler()
        )
        for number in range(runs):
            study.enqueue_trial({"x": number % 4 / 4, "y": 0.5})
        study.optimize(
            lambda trial: target({n: trial.suggest_float(n, 0, 1) for n in "xy"}, trial.number, 0), runs
        )

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return job


JOBS = {"evaluate": _evaluate, "specialise": _specialise, "benchmark": _benchmark}


def _timed(prepare: Callable[[int], Job], runs: int) -> list[str]:
    """Microseconds of CPU for a run, with the printed result: in memory, stored, and read back."""
    str(prepare(min(runs, 400))(None))  # pays for the imports
    job, figures, megabytes = prepare(runs), [], 0.0
    with tempfile.TemporaryDirectory() as folder:
        stored = Path(folder, "runs")
        for path in (None, stored) if prepare is _optuna else (None, stored, stored):
            before, began = psutil.Process().memory_info().rss, time.process_time()
            str(result := job(path))
            figures.append(f"{1e6 * (time.process_time() - began) / runs:,.0f}")
            megabytes = megabytes or (psutil.Process().memory_info().rss - before) / 1e6
            del result
    return [f"{runs:,}", *[*figures, "-"][:3], f"{megabytes:,.0f}"]


def main(
    runs: Annotated[
        list[int] | None, typer.Option(min=400, help="Else 10,000, 100,000 and a million.")
    ] = None,
    peers: Annotated[bool, typer.Option(help="Time Optuna too.")] = True,
) -> None:
    """Time evaluate, specialise and benchmark on a target that costs nothing, each size in a new process."""
    cases = [
        (name, prepare, size) for name, prepare in JOBS.items() for size in runs or [10**4, 10**5, 10**6]
    ]
    cases += [("Optuna's enqueue_trial", _optuna, 500)] if peers else []
    rows = []
    with progress_bar(len(cases), "cases") as advance:
        for name, prepare, size in cases:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                rows.append([name, *pool.submit(_timed, prepare, size).result()])
            advance()
    print(table(["Call", "Runs", "µs a run", "With path", "Read back", "MB"], rows))

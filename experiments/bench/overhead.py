"""`python -m experiments bench overhead`"""

import gc
import math
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from enum import StrEnum
from importlib.util import find_spec
from typing import Annotated, NamedTuple

import numpy as np
import psutil
import typer
from threadpoolctl import threadpool_limits

import tuning
from experiments.bench.tuners import ours
from experiments.bench.tuners.peers.optuna import suggest
from experiments.options import TunerOption
from experiments.tasks import EA_SPACE
from tuning._base.progress import progress_bar
from tuning._base.records import Params


class Part(StrEnum):
    OPTUNA = "optuna"
    SCALING = "scaling"


class Cost(NamedTuple):
    tenths: list[float]  # milliseconds of CPU per test in each tenth of a study
    megabytes: float  # the most that resident memory had grown at the end of a tenth


def main(
    tuner: TunerOption = None,
    part: Annotated[list[Part] | None, typer.Option(help="Only these parts.")] = None,
    tests: Annotated[int, typer.Option(min=100, help="Tests in each study beside Optuna.")] = 1_000,
    repeats: Annotated[int, typer.Option(min=1, help="Studies beside Optuna.")] = 3,
    size: Annotated[
        list[int] | None, typer.Option(min=100, help="Tests in a long study; else 10,000 and 100,000.")
    ] = None,
) -> None:
    """Measure a tuner's own CPU time per test, journal included: beside Optuna's TPE, and in long studies."""
    chosen, parts = ours.named(tuner), part or list(Part)
    if Part.OPTUNA in parts:
        _beside_optuna(chosen, tests, repeats)
    if Part.SCALING in parts:
        _scaling(chosen, sorted(size or [10_000, 100_000]))


def _beside_optuna(tuner: tuning.Tuner, tests: int, repeats: int) -> None:
    if find_spec("optuna") is None:
        print("Optuna is not installed, so the comparison with it is skipped.\n")
        return
    _optuna_cost(20, 0), _cost(tuner, 100, 0)  # Imports are not timed.
    pairs = []
    with progress_bar(repeats, "pairs of studies") as advance:
        for seed in range(1, repeats + 1):
            pairs.append((statistics.fmean(_cost(tuner, tests, seed).tenths), _optuna_cost(tests, seed)))
            advance()
    own, peer = np.median(pairs, axis=0)
    ratios = [first / second for first, second in pairs]
    print(f"| Over {tests:,} tests, median of {repeats} | CPU ms per test |\n| --- | --- |")
    print(f"| {ours.label(tuner)}, with a journal | {own:.2f} |\n| Optuna's TPE, in memory | {peer:.2f} |")
    print(f"| Ratio | {np.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f}) |\n")


def _scaling(tuner: tuning.Tuner, sizes: list[int]) -> None:
    print("| Tests | CPU ms per test | By tenths | Memory grown, MB | kB per test |\n|" + " --- |" * 5)
    costs = []
    for tests in sizes:
        # A new process each time, or one study would reuse the memory that the last had freed.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(_cost, tuner, 100, 0).result()
            costs.append(cost := process.submit(_cost, tuner, tests, 1, shown=True).result())
        tenths = " ".join(f"{tenth:.2f}" for tenth in cost.tenths)
        memory = f"{cost.megabytes:.0f} | {1_000 * cost.megabytes / tests:.1f}"
        print(f"| {tests:,} | {statistics.fmean(cost.tenths):.2f} | {tenths} | {memory} |", flush=True)
    if len(sizes) > 1:
        first, last = costs[0], costs[-1]
        print(
            f"\nWith {sizes[-1] / sizes[0]:g} times the tests, {ours.label(tuner)} takes "
            f"{sum(last.tenths) / sum(first.tenths):.2f} times the CPU per test and "
            f"{last.megabytes / max(first.megabytes, 0.1):.1f} times the memory."
        )


def _bowl(params: Params, seed: int) -> float:
    """A skewed, noisy target that takes a few microseconds, so that all the time is the tuner's."""
    shares = params | {"population_size": params["population_size"] / 800}
    distance = sum((share - 0.3) ** 2 for share in shares.values())
    return (0.01 + distance) * math.exp(seed / 2**31)


def _cost(tuner: tuning.Tuner, tests: int, seed: int, shown: bool = False) -> Cost:
    process, marks, done = psutil.Process(), [], 0
    ends = [tests * tenth // 10 for tenth in range(11)]

    def mark() -> None:
        marks.append((time.process_time(), process.memory_info().rss))

    def target(params: Params, seed: int) -> float:
        nonlocal done
        if done and done in ends:
            mark()
        done += 1
        return _bowl(params, seed)

    gc.collect()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        mark()
        result = tuning.tune(
            target, EA_SPACE, tuner=tuner, budget=tests, seed=seed, path=folder, progress=shown
        )
        mark()
    if len(result.tests) < tests:
        raise tuning.TuningError(f"{ours.label(tuner)} stopped after {len(result.tests)} of {tests} tests.")
    seconds, memory = np.transpose(marks)
    return Cost((1_000 * np.diff(seconds) / np.diff(ends)).tolist(), (memory.max() - memory[0]) / 1e6)


def _optuna_cost(trials: int, seed: int) -> float:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seeds = iter(np.random.default_rng(seed).integers(1, 2**31, trials).tolist())
    gc.collect()
    with threadpool_limits(1):
        start = time.process_time()
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        study.optimize(lambda trial: _bowl(suggest(trial, EA_SPACE), next(seeds)), n_trials=trials)
        return 1_000 * (time.process_time() - start) / trials

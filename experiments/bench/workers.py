"""How busy the workers are kept by tests of uneven length, beside Optuna."""

import random
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Any

import typer

from experiments import clock
from tuning import Real, Space, Study, tune
from tuning._base.display import Table, as_text
from tuning._base.progress import progress_bar

SPACE = Space(x=Real(0, 1), y=Real(0, 1), z=Real(0, 1))

Timing = tuple[float, float]  # the wall time, and the sum of the tests' times


def cost(params: dict[str, Any], seed: int) -> float:
    return sum((value - 0.3) ** 2 for value in params.values()) + random.Random(f"{params}{seed}").gauss(
        0, 0.02
    )


def _sleeper(seconds: float, sigma: float) -> Callable[[dict[str, Any], int], float]:
    """A closure that names nothing of this module, so that a worker imports only what Evotune needs."""

    def target(params: dict[str, Any], seed: int) -> float:
        rng = random.Random(f"{params}{seed}")
        time.sleep(seconds * rng.lognormvariate(-(sigma**2) / 2, sigma))
        return sum((value - 0.3) ** 2 for value in params.values()) + rng.gauss(0, 0.02)

    return target


def _evotune(budget: int, seconds: float, sigma: float, workers: Any, seeded: bool, repeat: int) -> Timing:
    start, seed = time.perf_counter(), repeat if seeded else None
    result = tune(_sleeper(seconds, sigma), SPACE, budget=budget, workers=workers, seed=seed, progress=False)
    return time.perf_counter() - start, sum(test.seconds for test in result.tests)


def _optuna(budget: int, seconds: float, sigma: float, workers: int, repeat: int) -> Timing:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    target, times = _sleeper(seconds, sigma), []

    def objective(trial: Any) -> float:
        params = {name: trial.suggest_float(name, 0, 1) for name in SPACE}
        began, value = time.perf_counter(), target(params, trial.number)
        times.append(time.perf_counter() - began)
        return value

    start = time.perf_counter()
    optuna.create_study().optimize(objective, n_trials=budget, n_jobs=workers)
    return time.perf_counter() - start, sum(times)


def simulated(budget: int, workers: int, repeat: int, reproducible: bool = False) -> Timing:
    study = Study(SPACE, budget=budget, seed=repeat, reproducible=reproducible)
    study.set_gate(workers)  # as `tune` does
    run = clock.simulate(study, cost, workers, 1, repeat)
    return run.wall_time, run.utilisation * run.wall_time * workers


def main(
    budget: Annotated[int, typer.Option(help="Tests in each study.")] = 1_000,
    seconds: Annotated[float, typer.Option(min=0, help="The mean length of a test.")] = 0.5,
    workers: Annotated[int, typer.Option(min=2)] = 16,
    repeats: Annotated[
        int, typer.Option(min=1, help="Of each study; the simulated ones get twice as many.")
    ] = 5,
    peers: Annotated[bool, typer.Option(help="Run Optuna and Dask too.")] = True,
) -> None:
    """Time whole studies of sleeping tests with log-normal lengths, the workers' start included."""
    ours = partial(_evotune, budget, seconds)
    studies: dict[str, tuple[int, Callable[[int], Timing]]] = {
        "No seed, sigma 1": (workers, partial(ours, 1, workers, False)),
        "With a seed, sigma 0.5": (workers, partial(ours, 0.5, workers, True)),
    }
    with ExitStack() as stack:
        if peers:
            from distributed import Client, LocalCluster

            cluster = LocalCluster(n_workers=1, threads_per_worker=workers, dashboard_address=None)
            client = stack.enter_context(Client(stack.enter_context(cluster)))
            studies["Optuna's TPE, sigma 1"] = workers, partial(_optuna, budget, seconds, 1, workers)
            studies["Dask, no seed, sigma 1"] = workers, partial(ours, 1, client, False)
        turns = [(title, repeat) for repeat in range(1, repeats + 1) for title in studies]
        for seed, count in (("no seed", 4 * workers), ("with a seed", 2 * workers)):
            title = f"Simulated clock, {5 * budget} tests of mean length 1, sigma 1, {seed}"
            studies[title] = count, partial(simulated, 5 * budget, count, reproducible=seed != "no seed")
            turns += [(title, repeat) for repeat in range(1, 2 * repeats + 1)]
        timings: dict[str, list[Timing]] = {title: [] for title in studies}
        with progress_bar(len(turns), "studies") as advance:
            for title, repeat in turns:
                timings[title].append(studies[title][1](repeat))
                advance()
    rows = [["Study", "Workers", "Busy, median", "Least", "Most", "Wall time, median"]]
    for title, (count, _) in studies.items():
        shares = [busy / wall / count for wall, busy in timings[title]]
        percentages = (f"{pick(shares):.1%}" for pick in (statistics.median, min, max))
        rows.append(
            [title, str(count), *percentages, f"{statistics.median(w for w, _ in timings[title]):.1f}"]
        )
    print(as_text([Table.of(*rows)]))

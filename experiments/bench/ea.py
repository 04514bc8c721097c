"""The six-parameter EA's speed beside pygmo's `sga` and DEAP, its memory, and its scores."""

import math
import random
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table

import problems
from baseline_ea import evolve
from baseline_ea.real.settings import Settings
from experiments.paper_vectors import BEST_FOUND, HAND_SET, HAND_SET_UTILITY

DIMENSION = 20
EVALUATIONS = 20_000
SCORED_RUNS = 500
PROBLEM = problems.rastrigin(DIMENSION)
LOW, HIGH = float(PROBLEM.lower[0]), float(PROBLEM.upper[0])

Params = dict[str, Any]
Runner = Callable[[Params, int], tuple[float, int]]  # gives the best fitness and the evaluations spent

TUNED = BEST_FOUND[0].params
VECTORS = {"Table VIII, row 1": TUNED, "Table VI": HAND_SET}
CORNERS: dict[str, Params] = {
    "Population 2": TUNED | {"population_size": 2},
    "800, one child": TUNED | {"population_size": 800, "generation_gap": 0},
    "800, 799 children": TUNED | {"population_size": 800, "generation_gap": 1},
    "Centre of the space": dict.fromkeys(TUNED, 0.5) | {"population_size": 401},
    "All at their maximum": dict.fromkeys(TUNED, 1) | {"population_size": 800},
}


def _evotune(params: Params, seed: int) -> tuple[float, int]:
    run = evolve(PROBLEM, **params, evaluations=EVALUATIONS, seed=seed)
    return run.value, run.evaluations


def _pygmo(params: Params, seed: int) -> tuple[float, int]:
    """`sga` on pygmo's own C++ Rastrigin. It has no generation gap: it breeds a whole population."""
    import pygmo

    settings = Settings(**params)
    algorithm = pygmo.sga(
        gen=round(EVALUATIONS / settings.population_size) - 1,
        selection="tournament",
        param_s=settings.tournament_size,
        crossover="binomial",
        cr=settings.crossover_probability,
        mutation="gaussian",
        m=settings.mutation_probability,
        param_m=settings.mutation_size / (HIGH - LOW),  # Its sigma is a share of the range.
        seed=seed,
    )
    first = pygmo.population(pygmo.rastrigin(DIMENSION), settings.population_size, seed=seed)
    last = pygmo.algorithm(algorithm).evolve(first)
    return float(last.champion_f[0]), last.problem.get_fevals()


def _deap(params: Params, seed: int) -> tuple[float, int]:
    """The same EA from DEAP's operators and its Rastrigin, except that it clips to the bounds."""
    from deap import base, benchmarks, tools

    class Fitness(base.Fitness):
        weights = (-1.0,)

    class Individual(list[float]):
        def __init__(self, genes: list[float]) -> None:
            super().__init__(genes)
            self.fitness = Fitness(benchmarks.rastrigin(self))

    def child() -> Individual:
        first, second = map(list, tools.selTournament(population, 2, tournament_size))
        tools.cxUniform(first, second, settings.crossover_probability)
        tools.mutGaussian(first, 0.0, settings.mutation_size, settings.mutation_probability)
        return Individual([min(max(gene, LOW), HIGH) for gene in first])

    random.seed(seed)  # DEAP draws from the global generator.
    settings = Settings(**params)
    size, tournament_size = settings.population_size, settings.tournament_size
    population = [Individual([random.uniform(LOW, HIGH) for _ in range(DIMENSION)]) for _ in range(size)]
    for spent in range(size, EVALUATIONS, settings.children):
        children = [child() for _ in range(min(settings.children, EVALUATIONS - spent))]
        population = tools.selBest(population, size - len(children)) + children
    return tools.selBest(population, 1)[0].fitness.values[0], EVALUATIONS


def _seeds(count: int, label: str) -> Iterable[int]:
    return track(range(1, count + 1), label, transient=True, disable=not sys.stdout.isatty())


def _measure(label: str, params: Params, runners: dict[str, tuple[Runner, int]]) -> list[list[str]]:
    """Table rows for runners, each with its number of runs. They take turns, to share the machine's load."""
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    values: dict[str, list[float]] = {name: [] for name in runners}
    for seed in _seeds(max(runs for _, runs in runners.values()), label):
        for name, (runner, runs) in runners.items():
            if seed <= runs:
                began = time.process_time()
                value, spent = runner(params, seed)
                seconds[name].append((time.process_time() - began) * EVALUATIONS / spent)
                values[name].append(value)
    cost = {name: statistics.median(times) for name, times in seconds.items()}
    return [
        [
            label,
            name,
            f"{1e3 * cost[name]:.2f}",
            f"{cost[name] / cost['Evotune']:.1f}",
            f"{statistics.median(values[name]):.3g}",
        ]
        for name in runners
    ]


def _memory() -> Table:
    """tracemalloc sees all that a run allocates: its arrays are numpy's, and its kernels cannot allocate."""
    table = Table("Evaluations", "Peak KiB", "CPU ns per evaluation", title="Evotune, longer runs")
    for evaluations in (EVALUATIONS, 10 * EVALUATIONS, 100 * EVALUATIONS):
        tracemalloc.start()
        evolve(PROBLEM, **TUNED, evaluations=evaluations, seed=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        began = time.process_time()
        evolve(PROBLEM, **TUNED, evaluations=evaluations, seed=1)
        seconds = time.process_time() - began
        table.add_row(f"{evaluations:,}", f"{peak / 1024:.1f}", f"{1e9 * seconds / evaluations:.0f}")
    return table


def _scores() -> Table:
    vectors = {"Table VI": (HAND_SET_UTILITY, HAND_SET)}
    for number, row in enumerate(BEST_FOUND, start=1):
        if (row.utility, row.params) not in vectors.values():
            vectors[f"Table VIII, row {number}"] = (row.utility, row.params)
    title = f"Best fitness over {SCORED_RUNS} runs"
    table = Table("Vector", "Paper's mean", "Mean", "Standard error", "Median", title=title)
    for label, (utility, params) in vectors.items():
        values = [_evotune(params, seed)[0] for seed in _seeds(SCORED_RUNS, label)]
        error = statistics.stdev(values) / math.sqrt(SCORED_RUNS)
        figures = utility, statistics.mean(values), error, statistics.median(values)
        table.add_row(label, *(f"{figure:.4f}" for figure in figures))
    return table


def main(
    runs: Annotated[int, typer.Option(min=1, help="Runs of each vector. DEAP gets a tenth.")] = 30,
    corners: Annotated[bool, typer.Option(help="Also time extreme settings, beside pygmo.")] = False,
    scores: Annotated[bool, typer.Option(help="Also score the paper's vectors.")] = False,
) -> None:
    """Time the six-parameter EA beside pygmo's sga and DEAP, on Rastrigin at like settings."""
    if missing := [name for name in ("pygmo", "deap") if find_spec(name) is None]:
        sys.exit(
            f"This benchmark needs {' and '.join(missing)}. In the project's folder: pip install '.[bench]'"
        )
    compiled: dict[str, tuple[Runner, int]] = {"Evotune": (_evotune, runs), "pygmo": (_pygmo, runs)}
    for runner, _ in compiled.values():
        runner(TUNED, 0)  # Importing and compiling are not timed.
    title = f"Medians for {EVALUATIONS:,} evaluations"
    table = Table("Vector", "Program", "CPU ms", "Times Evotune's", "Best fitness", title=title)
    for label, params in (VECTORS | CORNERS if corners else VECTORS).items():
        deap = {"DEAP": (_deap, math.ceil(runs / 10))} if label in VECTORS else {}
        for row in _measure(label, params, compiled | deap):
            table.add_row(*row)
        table.add_section()
    Console().print(table, _memory())
    if scores:
        Console().print(_scores())

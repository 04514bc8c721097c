"""`python -m experiments bench algorithms`: how often `benchmark` finds differences that are there, or not."""

import random
from functools import partial
from statistics import fmean, stdev
from typing import Annotated, Any

import typer

from experiments import options
from experiments.bench.tuners.tables import table
from tuning import Algorithm, Benchmark, RandomSearch, Real, Repeat, Space, benchmark
from tuning._base.progress import progress_bar
from tuning.comparison.significance import LEVEL

SPACE = Space(x=Real(0, 1), y=Real(0, 1))


def mean(params: dict[str, Any], instance: int, shift: float = 0) -> float:
    """Each instance has its own level, and its own optimum."""
    rng = random.Random(instance)
    return shift + rng.uniform(1, 2) + sum((value - rng.gauss(0.4, 0.05)) ** 2 for value in params.values())


def target(shift: float, params: dict[str, Any], seed: int, instance: int) -> float:
    return mean(params, instance, shift) + random.Random(f"{shift} {params} {seed}").gauss(0, 0.05)


def run(shifts: list[float], tunings: int, seed: int) -> Benchmark:
    """Copies of one algorithm, each worse by its shift. A short random search makes tuning a matter of luck."""
    algorithms = {f"copy {n}": Algorithm(partial(target, shift), SPACE) for n, shift in enumerate(shifts)}
    train, test = range(100 * seed, 100 * seed + 4), range(100 * seed + 50, 100 * seed + 62)
    method: Any = {"tuner": RandomSearch(), "estimator": Repeat(1), "budget": 16, "progress": False}
    return benchmark(
        algorithms, tunings=tunings, runs=3, instances=train, test_instances=test, seed=seed, **method
    )


def main(
    repeats: Annotated[
        int, typer.Option(min=1, help="Benchmarks of equal copies; half as many of others.")
    ] = 100,
    first_repeat: options.FirstRepeatOption = 1,
) -> None:
    """Benchmark copies of one algorithm: equal ones, and one that is better by a deviation between tunings."""
    seeds, half = range(first_repeat, first_repeat + repeats), (repeats + 1) // 2
    with progress_bar(repeats + 2 * half, "benchmarks") as advance:

        def runs(shifts: list[float], tunings: int, count: int) -> list[Benchmark]:
            found = []
            for seed in seeds[:count]:
                found.append(run(shifts, tunings, seed))
                advance()
            return found

        equal = runs([0] * 4, 5, repeats)
        winners = (tuning.best for one in equal for own in one.tunings.values() for tuning in own)
        truths = [fmean(mean(best, instance) for instance in range(100)) for best in winners]
        deviation = stdev(truths)
        cases = {
            "Four equal copies, 5 tunings": equal,
            "Two copies, one better, 20 tunings": runs([0, deviation], 20, half),
            "Four copies, one better, 20 tunings": runs([0, *[deviation] * 3], 20, half),
        }
    rows = [
        [
            title,
            str(len(found)),
            str(sum(any(pair.differs for pair in one.pairs) for one in found)),
            str(sum(max(one.friedman.values()) <= LEVEL for one in found)),
            str(sum(one.friedman["instances"] <= LEVEL for one in found)),
        ]
        for title, found in cases.items()
    ]
    print(
        table(
            ["Case", "Benchmarks", "Some pair differs", "Friedman's test", "That over instances alone"], rows
        )
    )
    covered = [
        one.utilities[name][1] <= fmean(truths) <= one.utilities[name][2]
        for one in equal
        for name in one.ranking
    ]
    print(f"The intervals of the equal copies hold the true utility in {fmean(covered):.0%}.")

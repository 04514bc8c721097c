"""`python -m experiments bench wall_time`"""

import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from experiments import suite
from experiments.bench.tuners import regret
from experiments.bench.tuners.peers import released
from experiments.options import TaskOption
from tuning._base.display import Table, as_text
from tuning._base.progress import progress_bar

_REFERENCE = "Now, 16 workers"

Tunings = dict[str, list[list[float]]]  # by variant: each seed's score, wall time and budget


def main(
    budget: Annotated[int, typer.Option(help="Tests in each study, validation included.")] = 500,
    repeats: Annotated[int, typer.Option(min=1, help="Tunings for each task and variant.")] = 10,
    first_seed: int = 1,
    task: TaskOption = None,
    processes: Annotated[int, typer.Option(min=1, help="Tasks to work on at once.")] = 2,
) -> None:
    """Compare winners with those of release 0.1.0, at equal wall time and at equal tests. It needs git."""
    tasks, seeds = task or list(suite.TASKS), list(range(first_seed, first_seed + repeats))
    release = released.checkout()
    with progress_bar(len(tasks), "tasks") as advance:

        def measure(name: str) -> Tunings:
            found = _variants(release, task=name, seeds=seeds, budget=budget)
            advance()
            return found

        with ThreadPoolExecutor(processes) as threads:
            results = dict(zip(tasks, threads.map(measure, tasks), strict=True))
    print(as_text([Table.of(*table(results))]))


def _variants(release: Path, **shared: Any) -> Tunings:
    def run(tree: Path, **settings: Any) -> list[list[float]]:
        return released.run(Path(__file__).with_name("tunings.py"), tree, **shared, **settings)

    found = {_REFERENCE: run(released.ROOT, workers=16)}
    wall_time = statistics.fmean(time for _, time, _ in found[_REFERENCE])
    return found | {
        "0.1.0, 16 workers, equal time": run(release, workers=16, wall_time=wall_time),
        "0.1.0, 16 workers, batch=16, equal time": run(release, workers=16, wall_time=wall_time, batch=16),
        "0.1.0, 16 workers, equal tests": run(release, workers=16),
        "Now, 1 worker": run(released.ROOT, workers=1),
        "Now, 64 workers": run(released.ROOT, workers=64),
    }


def table(results: dict[str, Tunings]) -> list[list[str]]:
    regrets = {
        variant: [
            regret.regrets(task, {place: score for place, (score, _, _) in enumerate(found[variant])})
            for task, found in results.items()
        ]
        for variant in next(iter(results.values()))
    }
    rows = [
        ["Variant", "Tests", "Wall time", "Regret", "Against the first row (95% interval)", "Tasks worse"]
    ]
    for variant, own in regrets.items():
        _, time, tests = np.mean([found[variant] for found in results.values()], axis=(0, 1))
        mean, ratio = regret.geometric_mean(own).value, regret.ratio(own, regrets[_REFERENCE])
        pairs = zip(own, regrets[_REFERENCE], strict=True)
        worse = sum(regret.ratio([one], [other]).value > 1 for one, other in pairs)
        rows.append(
            [variant, f"{tests:.0f}", f"{time:.0f}", f"{mean:.2f}", str(ratio), f"{worse} of {len(own)}"]
        )
    return rows

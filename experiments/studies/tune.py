"""`python -m experiments tune`"""

from pathlib import Path
from typing import Annotated

from typer import Option

import tuning
from experiments import tasks
from experiments.variants import TunerName, variant


def main(
    tuner: TunerName = TunerName.NOISY_KRIGING,
    racing: Annotated[bool, Option(help="Drop clearly good or bad vectors early.")] = False,
    sharpening: Annotated[bool, Option(help="Test more as the search stalls.")] = False,
    budget: Annotated[int, Option(help="EA runs in all, validation included.")] = 1_000,
    seed: int = 1,
    workers: int = 1,
    path: Annotated[Path | None, Option(help="A folder in which to store the study.")] = None,
) -> None:
    """Tune Smit and Eiben's EA on 20-dimensional Rastrigin, beside their hand-set vector."""
    task = tasks.rastrigin()
    method, estimator = variant(tuner, racing, sharpening)
    result = tuning.tune(
        task.target,
        task.space,
        defaults=task.defaults,
        tuner=method,
        estimator=estimator,
        budget=budget,
        seed=seed,
        workers=workers,
        path=path,
    )
    print(result)

"""`python -m experiments bench predictions`"""

import itertools
from enum import StrEnum
from typing import Annotated, Any

import joblib
import numpy as np
from typer import Option

import tuning
from experiments import suite
from experiments.bench.tuners import chosen_tasks, ours
from experiments.options import FirstRepeatOption, ProcessesOption, SetAsideOption, TaskOption
from experiments.sensitivity import FUNCTIONS
from experiments.suite import Task, solvers, speed
from tuning._base.progress import progress_bar

_TUNERS = "NoisyKriging", "CMAES", "REVAC", "SPO"
_VECTORS = 200  # random ones, at which each landscape is checked


class Part(StrEnum):
    WINNER = "winner"
    FAR = "far"


def main(
    part: Annotated[list[Part] | None, Option(help="Only these parts.")] = None,
    task: TaskOption = None,
    set_aside: SetAsideOption = False,
    budget: int = 300,
    repeats: Annotated[int, Option(min=1)] = 5,
    first_repeat: FirstRepeatOption = 1,
    processes: ProcessesOption = 2,
) -> None:
    """Check the landscape's predictions: for the winner against its validation, and far from the tests."""
    seeds, suites = range(first_repeat, first_repeat + repeats), (suite, speed, solvers)
    known = {name: one for module in suites for name, one in module.TASKS.items()}
    tasks = chosen_tasks(task, known, [] if set_aside else [name for one in suites for name in one.SET_ASIDE])
    if Part.WINNER in (part or Part):
        found = _counts(
            _winner, {one.name: [(one, budget, seed) for seed in seeds] for one in tasks}, processes
        )
        print("| Task | `top(1)` equals `predict` | Within the validation's interval |\n|---|--:|--:|")
        for name, (studies, equal, within) in found.items():
            print(f"| {name} | {equal} of {studies} | {within} of {studies} |")
    if Part.FAR in (part or Part):
        cases = {name: list(itertools.product([name], FUNCTIONS, [budget], seeds)) for name in _TUNERS}
        print("| Tests from | Guesses | That hold the truth | Where `known` |\n|---|--:|--:|--:|")
        for name, (far, held, near, held_near) in _counts(_far, cases, processes).items():
            shares = far / (far + near), held / max(1, far), held_near / max(1, near)
            print("| {} | {:.0%} | {:.0%} | {:.0%} |".format(name, *shares))


def _counts(count: Any, cases: dict[str, list[Any]], processes: int) -> dict[str, np.ndarray]:
    """For each name, and for all together, the sums of what `count` gives for its lists of arguments."""
    jobs, sums = [(name, one) for name, some in cases.items() for one in some], dict[str, np.ndarray]()
    made = joblib.Parallel(processes, return_as="generator")(joblib.delayed(count)(*one) for _, one in jobs)
    with progress_bar(len(jobs), "studies") as advance:
        for (name, _), counts in zip(jobs, made, strict=True):
            sums[f"`{name}`"] = sums.get(f"`{name}`", 0) + np.array(counts, dtype=int)
            advance()
    return sums | {"All": np.sum(list(sums.values()), axis=0)}


def _winner(task: Task, budget: int, seed: int) -> tuple[int, bool, bool]:
    result = ours.tuned(ours.named(None), ours.Job(task, budget, seed))
    predicted, estimate = result.landscape().predict(result.best).mean, result.estimate
    assert estimate is not None
    return (
        1,
        bool(np.isclose(result.top(1)[0].utility, predicted, 1e-9, 0)),
        estimate.low <= predicted <= estimate.high,
    )


def _far(tuner: str, function: str, budget: int, seed: int) -> list[int]:
    """How many predictions are guesses, and how many of those hold the truth; then the same for the rest."""
    known, counts = FUNCTIONS[function](), np.zeros((2, 2), dtype=int)
    options: Any = {"budget": budget, "seed": seed, "tuner": ours.named(tuner), "progress": False}
    landscape = tuning.tune(known.target, known.space, **options).landscape()
    for point in np.random.default_rng(seed).random((_VECTORS, len(known.space))):
        params = known.space.decode(point)
        prediction, truth = landscape.predict(params), known.function(*list(params.values())[:-1])
        counts[int(prediction.known)] += 1, prediction.low <= truth <= prediction.high
    return counts.ravel().tolist()

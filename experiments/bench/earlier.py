"""What earlier tests are worth to the default tuner, and what misleading ones cost."""

import dataclasses
import random
from collections.abc import Sequence
from typing import Annotated, Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits
from typer import Option

import tuning
from experiments import suite
from experiments.bench.tuners import regret
from experiments.options import FirstRepeatOption, SetAsideOption
from experiments.suite import Task
from tuning._base.progress import progress_bar
from tuning._base.records import Params

KINDS = {"half": "Ratio after half the ranges", "misleading": "Ratio after misleading tests"}


def halved(space: tuning.Space, rng: random.Random) -> tuning.Space:
    """Each number keeps a random half of its range, on its own scale. Choices stay as they are."""
    parameters = dict(space)
    for name, parameter in space.items():
        if not isinstance(parameter, tuning.Choice):
            start = rng.uniform(0, 0.5)
            alone = tuning.Space({name: dataclasses.replace(parameter, when=None)})
            low, high = (alone.decode(np.array([unit]))[name] for unit in (start, start + 0.5))
            parameters[name] = dataclasses.replace(parameter, low=low, high=high)
    return tuning.Space(parameters)


def moved(space: tuning.Space, params: Params, shifts: np.ndarray) -> Params:
    """The vector with every parameter moved along its range, and wrapped round at the end."""
    return space.decode((space.encode(params) + shifts) % 1)


def scores(task: Task, budget: int, seed: int, kinds: Sequence[str] = ("cold", *KINDS)) -> dict[str, float]:
    """The winner's score from a cold start, and after each kind of earlier study of the same budget."""
    rng = random.Random(f"{task.name} {seed}")
    options: dict[str, Any] = {"budget": budget, "validation": 0, "progress": False}
    options |= {"instances": task.instances, "penalty": task.penalty}
    shifts = np.array([rng.uniform(0.3, 0.7) for _ in task.space])
    half = halved(task.space, rng)

    def elsewhere(params: Params, *arguments: Any) -> float:
        return task.target(moved(task.space, params, shifts), *arguments)

    def before(target: Any, space: tuning.Space) -> tuning.Result | None:
        try:
            return tuning.tune(target, space, seed=10**6 + seed, **options)
        except tuning.TuningError as error:
            if error.result is None or error.result.best:
                raise
            return None  # Every test failed in that space, so the user has nothing to bring.

    def score(kind: str) -> float:
        studies = {"half": (task.target, half), "misleading": (elsewhere, task.space)}
        source = before(*studies[kind]) if kind in studies else None
        own: dict[str, Any] = options | {"seed": seed, "defaults": task.defaults, "earlier": source}
        return task.score(tuning.tune(task.target, task.space, **own).best, seed)

    with threadpool_limits(1):
        return {kind: score(kind) for kind in kinds}


def main(
    repeats: Annotated[int, Option(min=1)] = 20,
    first_repeat: FirstRepeatOption = 1,
    budget: int = 250,
    set_aside: SetAsideOption = False,
    processes: Annotated[int, Option(min=1)] = 2,
) -> None:
    """Compare the regret after earlier tests with that of a cold start, on the tasks of `bench tuners`."""
    names, seeds = suite.OPEN + suite.SET_ASIDE * set_aside, range(first_repeat, first_repeat + repeats)
    jobs = [(name, seed) for seed in seeds for name in names]
    calls = (joblib.delayed(scores)(suite.TASKS[name], budget, seed) for name, seed in jobs)
    found = {}
    with progress_bar(len(jobs), "repeats") as advance:
        for job, made in zip(jobs, joblib.Parallel(processes, return_as="generator")(calls), strict=True):
            found[job] = made
            advance()

    def samples(kind: str, tasks: Sequence[str]) -> list[regret.Sample]:
        return [regret.regrets(name, {seed: found[name, seed][kind] for seed in seeds}) for name in tasks]

    print(f"| Task | Regret of a cold start | {' | '.join(KINDS.values())} |\n|---|---|---|---|")
    for title, tasks in {"All": names, **{f"`{name}`": (name,) for name in names}}.items():
        cold = samples("cold", tasks)
        ratios = " | ".join(str(regret.ratio(samples(kind, tasks), cold)) for kind in KINDS)
        print(f"| {title} | {regret.geometric_mean(cold)} | {ratios} |")

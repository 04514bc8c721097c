"""`python -m experiments bench requirements`"""

import dataclasses
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import tuning
from experiments.bench.tuners import chosen_tasks
from experiments.bench.tuners.ours import Job, cached, identity, named, tuned, warning
from experiments.bench.tuners.records import Tuning
from experiments.options import TaskOption, TunerOption, WorkersOption
from experiments.suite.requirements import TASKS, RequirementTask
from tuning._base.display import Table


@dataclasses.dataclass(frozen=True)
class Outcome(Tuning):
    """`score` is the regret, or None unless the winner truly meets every requirement."""

    claim: bool | None  # the result's `feasible`


def run(tuner: tuning.Tuner, job: Job) -> Outcome:
    task = job.task
    assert isinstance(task, RequirementTask)
    result = tuned(tuner, job, objective=task.objective, maximize=task.maximize, require=task.require)
    best = result.best or None
    regret = task.regret(best) if best and min(task.slack(best)) >= 0 else None
    return Outcome(*identity(tuner, job), regret, best, result.feasible)


def summary(outcomes: Sequence[Outcome]) -> list[Any]:
    """A row of the table, for the studies of one task and budget."""
    regrets = [one.score for one in outcomes if one.score is not None]
    claims = [one.claim for one in outcomes]
    wrong = [one.claim for one in outcomes if one.claim == (one.score is None)]
    counts = (
        claims.count(True),
        wrong.count(True),
        claims.count(None),
        claims.count(False),
        wrong.count(False),
    )
    regret = f"{statistics.median(regrets):.1%} ({max(regrets):.1%})" if regrets else None
    return [outcomes[0].task, outcomes[0].budget, len(outcomes), len(regrets), *counts, regret]


def main(
    tuner: TunerOption = None,
    task: TaskOption = None,
    budget: Annotated[list[int] | None, typer.Option(help="Tests in a study; else 250.")] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Studies for each task and budget.")] = 20,
    first_repeat: Annotated[int, typer.Option(min=1, help="The first study's seed.")] = 1,
    workers: WorkersOption = 1,
    recompute: Annotated[bool, typer.Option(help="Redo cached studies older than `tuning`.")] = False,
    processes: Annotated[int, typer.Option(min=1, help="Studies to run at once.")] = 2,
    out: Annotated[Path, typer.Option(help="For the cache.")] = Path("results/requirements"),
) -> None:
    """Count how often the winner truly meets a requirement that binds, and what the result claims."""
    seeds = range(first_repeat, first_repeat + repeats)
    cases = [
        (one, tests) for one in chosen_tasks(task, TASKS, ()) for tests in dict.fromkeys(budget or [250])
    ]
    jobs = [Job(*case, seed, workers) for seed in seeds for case in cases]
    made = cached(named(tuner), jobs, out / "cache.jsonl", recompute, processes, Outcome, run)
    caption = (
        '"Met" counts the winners whose true means meet every requirement. The result claims that they do, '
        "is unsure, or denies it. The regret of those winners is relative to the best vector that meets them."
    )
    header = ["Task", "Tests", "Studies", "Met", "Claimed", "Wrongly claimed", "Unsure", "Denied"]
    header += ["Wrongly denied", "Median regret (worst)"]
    table = Table(caption, header, [summary(made[place :: len(cases)]) for place in range(len(cases))])
    print(f"{caption}\n\n{table.to_markdown()}{warning(made)}", end="")

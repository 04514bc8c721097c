"""`python -m experiments bench outlook`: is the summary right when it says that more tests will not help?

Each study is extended to twice its budget. The truth is each vector's mean on fresh seeds, on the instances
that were tuned on. The whole gain is the first winner's over the defaults or, if the task has none,
over the study's first incumbent.
"""

import dataclasses
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import tuning
from experiments import options, suite
from experiments.bench.tuners import chosen_tasks, ours
from experiments.bench.tuners.records import Tuning
from experiments.bench.tuners.tables import table
from experiments.suite import solvers
from tuning.landscape.outlook import UNLIKELY


@dataclasses.dataclass(frozen=True)
class Doubling(Tuning):
    says_enough: bool  # whether the first summary said that more tests are unlikely to help
    is_enough: bool  # whether the extension added under a tenth to the whole gain
    covers: list[bool | None]  # whether `recent_gain` held the truth, before the extension and after it


def run(tuner: tuning.Tuner, job: ours.Job) -> Doubling:
    with tempfile.TemporaryDirectory() as folder:
        first = ours.tuned(tuner, job, path=folder)
        says_enough, predicted = UNLIKELY in str(first), first.recent_gain
        second = ours.tuned(tuner, job._replace(budget=2 * job.budget), path=folder)
    middle, opening = sum(test.phase == "search" for test in first.tests) // 2, first.incumbents[0].params
    halfway = [opening, *(params for tests, params in first.incumbents if tests <= middle)][-1]
    seeds = job.task.fresh_seeds(job.repeat)
    start, half, winner, doubled = (
        np.array([job.task.test(params, seed, number) for number, seed in enumerate(seeds)])
        for params in (job.task.defaults or opening, halfway, first.best, second.best)
    )
    is_enough = bool(np.mean(winner - doubled) <= max(0.0, np.mean(start - winner)) / 10)
    covers = [_covers(predicted, half - winner), _covers(second.recent_gain, winner - doubled)]
    return Doubling(*ours.identity(tuner, job), winner.mean(), first.best, says_enough, is_enough, covers)


def _covers(gain: tuning.Estimate | None, leads: np.ndarray) -> bool | None:
    """Whether the interval holds the mean of the fresh runs, once it is widened by that mean's own error."""
    if gain is None:
        return None
    side = gain.high - gain.mean if leads.mean() > gain.mean else gain.mean - gain.low
    return bool(abs(leads.mean() - gain.mean) <= np.hypot(side, 1.96 * leads.std() / np.sqrt(len(leads))))


def main(
    task: options.TaskOption = None,
    budget: Annotated[list[int] | None, typer.Option(help="Before doubling; else 250 and 1000.")] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Studies for each task and budget.")] = 2,
    first_repeat: options.FirstRepeatOption = 1,
    set_aside: options.SetAsideOption = False,
    with_solvers: Annotated[bool, typer.Option("--solvers", help="Add the tasks of bench solvers.")] = False,
    recompute: options.RecomputeOption = False,
    processes: options.ProcessesOption = 2,
    out: Annotated[Path, typer.Option(help="For the cache.")] = Path("results/outlook"),
) -> None:
    """Hold the summary's advice on more tests against what doubling the budget really adds."""
    known = suite.TASKS | (solvers.TASKS if with_solvers else {})
    tasks = chosen_tasks(task, known, () if set_aside else (*suite.SET_ASIDE, *solvers.SET_ASIDE))
    seeds, budgets = range(first_repeat, first_repeat + repeats), budget or [250, 1_000]
    jobs = [ours.Job(one, tests, seed) for seed in seeds for one in tasks for tests in budgets]
    made = ours.cached(ours.named(None), jobs, out / "cache.jsonl", recompute, processes, Doubling, run)
    groups = {f"{tests:,}": [one for one in made if one.budget == tests] for tests in budgets} | {"All": made}
    heading = ["Tests", "Right, when it says so", "Says so, when it is true"]
    heading += ["`recent_gain` covers the truth", "And after the extension"]
    print(table(heading, [[title, *_counts(group)] for title, group in groups.items()]) + ours.warning(made))


def _counts(studies: list[Doubling]) -> list[str]:
    samples = (
        [one.is_enough for one in studies if one.says_enough],
        [one.says_enough for one in studies if one.is_enough],
        *zip(*(one.covers for one in studies), strict=True),
    )
    return [f"{sample.count(True)} of {len(sample) - sample.count(None)}" for sample in samples]

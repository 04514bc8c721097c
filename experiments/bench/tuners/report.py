"""The parts of the report: which tunings of ours each needs, and what it says about them."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum

import tuning
from experiments import suite
from experiments.bench.tuners import tables
from experiments.bench.tuners.ours import Job, label
from experiments.bench.tuners.peers import AT_LARGE_BUDGETS, COMPARED, RELEASED, large_budgets
from experiments.bench.tuners.records import BUDGETS, SMALL_BUDGET
from experiments.bench.tuners.regret import RANDOM, Results
from experiments.suite import Task

_WORKERS, _WORKERS_BUDGET = 16, 500


class Part(StrEnum):
    PEERS = "peers"  # the stored results alone
    BUDGETS = "budgets"
    LARGE = "large"  # 5,000 tests, and 20,000 on the cheap tasks; it takes an hour, so only on request
    WORKERS = "workers"
    RANDOM = "random"


@dataclasses.dataclass(frozen=True)
class Report:
    tuner: tuning.Tuner
    parts: Collection[Part]
    tasks: Sequence[Task]
    budgets: Sequence[int]

    @property
    def names(self) -> list[str]:
        """Of the tasks that have a regret."""
        return [task.name for task in self.tasks if task is not suite.WIDE]

    @property
    def tuners(self) -> list[str]:
        """Those in the first table and the figure."""
        return [label(self.tuner), *COMPARED] if self._cases(Part.BUDGETS) else list(COMPARED)

    @property
    def large(self) -> Iterator[tuple[str, list[str], list[int]]]:
        """For each large budget: a title, the tasks that have it, and all of their budgets up to it."""
        cases = [case for part in (Part.BUDGETS, Part.LARGE) for case in self._cases(part)]
        for most in sorted({budget for _, budget in self._cases(Part.LARGE)}):
            tasks = [task.name for task, budget in cases if budget == most]
            yield f"Up to {most:,} tests", tasks, sorted({budget for _, budget in cases if budget <= most})

    def jobs(self, seeds: range) -> list[Job]:
        """A seed at a time, so that a stopped run leaves whole repeats in the cache."""
        runs = [(*case, 1) for part in Part for case in self._cases(part)]
        runs += [(*case, _WORKERS) for case in self._cases(Part.WORKERS)]
        return [Job(task, budget, seed, workers) for seed in seeds for task, budget, workers in runs]

    def sections(self, results: Results) -> Iterator[tuple[str, str]]:
        """Titles and their Markdown."""
        ours, names = label(self.tuner), self.names
        usual, parallel, extra = (
            [(task.name, budget) for task, budget in self._cases(part)]
            for part in (Part.BUDGETS, Part.WORKERS, Part.RANDOM)
        )
        if names:
            yield "Regret", tables.regret(results, self.tuners, names)
        if budgets := sorted({budget for _, budget in usual}):
            yield "Against the released tuner", tables.ratios(results, ours, RELEASED, names, budgets)
            yield "Tests to reach each peer", tables.reach(results, ours, names, budgets)
            yield "Regret on each task", tables.by_task(results, ours, names, budgets)
            yield "Against random search", tables.against(results, ours, [RANDOM], usual)
        for title, tasks, columns in self.large:
            yield title, tables.beside(results, ours, AT_LARGE_BUDGETS, tasks, columns)
        if parallel:
            many = label(self.tuner, _WORKERS)
            yield (
                f"{_WORKERS} tests out at once",
                tables.ratios(results, many, ours, names, [_WORKERS_BUDGET]),
            )
        if extra:
            yield "A small budget, and many reals", tables.against(results, ours, ["random-1", RANDOM], extra)

    def _cases(self, part: Part) -> list[tuple[Task, int]]:
        """The tasks and budgets at which a part needs our tuner."""
        if part is Part.LARGE and part in self.parts:
            return [(task, one) for task in self.tasks for one in large_budgets(task) if one in self.budgets]
        usual = {Part.BUDGETS: BUDGETS, Part.WORKERS: (_WORKERS_BUDGET,), Part.RANDOM: (SMALL_BUDGET,)}
        wide = {Part.RANDOM: (SMALL_BUDGET, *BUDGETS)}
        return [
            (task, budget)
            for task in self.tasks
            for budget in (wide if task is suite.WIDE else usual).get(part, ())
            if part in self.parts and budget in self.budgets
        ]

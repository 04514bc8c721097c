"""The parts of the report: which tunings of ours each needs, and what it says about them."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from typing import Any

from experiments import suite
from experiments.bench.tuners import tables
from experiments.bench.tuners.ours import label
from experiments.bench.tuners.records import BUDGETS, SMALL_BUDGET
from experiments.bench.tuners.scores import Scores
from experiments.suite import Task

BATCH = 32
_GROUPS = {"Open tasks": suite.OPEN, "Tasks set aside": suite.SET_ASIDE, "Tasks written blind": suite.ADDED}


class Part(StrEnum):
    PEERS = "peers"  # the stored results alone
    BUDGETS = "budgets"
    BATCHES = "batches"
    RANDOM = "random"


@dataclasses.dataclass(frozen=True)
class Report:
    tuner: Any  # one of ours: a dataclass with a `batch`
    parts: Collection[Part]
    tasks: Sequence[Task]
    budgets: Sequence[int]

    @property
    def names(self) -> list[str]:
        """Of the tasks that the peers run too."""
        return [task.name for task in self.tasks if task is not suite.WIDE]

    @property
    def batched(self) -> Any:
        return dataclasses.replace(self.tuner, batch=BATCH)

    def cases(self, part: Part) -> list[tuple[Task, int]]:
        """The tasks and budgets at which a part needs our tuner."""
        usual = {Part.BUDGETS: BUDGETS, Part.BATCHES: BUDGETS[-1:], Part.RANDOM: (SMALL_BUDGET,)}
        wide = {Part.RANDOM: (SMALL_BUDGET, *BUDGETS)}
        return [
            (task, budget)
            for task in self.tasks
            for budget in (wide if task is suite.WIDE else usual).get(part, ())
            if part in self.parts and budget in self.budgets
        ]

    def sections(self, scores: Scores) -> Iterator[tuple[str, str]]:
        """Titles and their Markdown."""
        ours = label(self.tuner)
        for title, group in _GROUPS.items():
            if not (names := [name for name in self.names if name in group]):
                continue
            if self.cases(Part.BUDGETS):
                yield title, tables.headline(scores, ours, names)
            if self.cases(Part.BATCHES):
                yield f"{title}, in batches of {BATCH}", tables.batches(scores, label(self.batched), names)
        if cases := [(task.name, budget) for task, budget in self.cases(Part.RANDOM)]:
            yield "A small budget, and many parameters", tables.against_random(scores, ours, cases)
        if self.names and {Part.PEERS, Part.BUDGETS} & set(self.parts):
            yield "All medians", tables.medians(scores, [ours], self.names)

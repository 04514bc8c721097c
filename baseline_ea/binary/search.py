"""What the methods of one run share, and the protocol that a method follows."""

import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from baseline_ea.binary.ledger import MAX_STRIDE, STATE, Ledger, evaluate
from problems._addresses import Callback
from problems._packed import Integers, Words, pack, unpack, word_count
from problems.binary import Binary

Groups = list[tuple[int, ...]]

_SECONDS_BETWEEN_CHECKS = 0.02


class Method(Protocol):
    """A way of searching that the scheduler can interleave with others."""

    @property
    def name(self) -> str: ...

    def steps(self, search: "Search", seed: int) -> Iterator[None]:
        """Search through `search.evaluate`, and yield after each step. `seed` is this method's own."""


class Scored(NamedTuple):
    """A packed string with its fitness."""

    string: Words
    fitness: float


class Search:
    """One run's problem, counter and best solution. Here higher fitness is always better."""

    def __init__(self, problem: Binary, target: float | None, evaluations: float, seconds: float) -> None:
        self.problem, self.bits = problem, problem.bits
        self.sign = 1.0 if problem.maximize else -1.0
        self.linkage: dict[str, Callable[[], Groups]] = {}  # By method; asked when the run ends.
        # The two ways in which methods can help each other. They always offer; taking is an option.
        self.local_optimum: Scored | None = None
        self.champion: Scored | None = None

        self.errors: list[BaseException] = []
        self.improvements: list[list[float]] = []
        self.limit, self.time_limit = evaluations, seconds
        self._evaluator = problem.evaluator(self.errors)
        self.state = np.zeros(1, STATE)[0]
        self.state["fitness_address"] = self._evaluator.address
        self.state["target"] = math.nan if target is None else self.sign * target
        self.state["best"] = math.nan
        best, culprit = np.zeros((2, word_count(self.bits)), np.uint64)
        self.ledger = Ledger(self.state, best, culprit, self._evaluator.integers, self._evaluator.reals)
        self._began = self._checked = time.perf_counter()
        self._stride = 1

    @property
    def evaluations(self) -> int:
        return int(self.state["evaluations"])

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    @property
    def finished(self) -> bool:
        """Whether the run ends with the current step."""
        return bool(self.state["halted"] or self.state["first_hit"])

    @property
    def best(self) -> Integers | None:
        """The best string that any method has found."""
        return None if math.isnan(self.state["best"]) else unpack(self.ledger.best, self.bits)

    def evaluate(self, string: ArrayLike) -> float:
        """Count and return the fitness of a string of zeros and ones. Past a limit, the step ends here."""
        fitness = evaluate(self.ledger, pack(self.problem.checked(string)))
        if self.state["halted"]:
            raise Halted
        return fitness

    def watch(self, report: Callable[[], None]) -> None:
        """Have the kernels stop by every few evaluations, to call `report` and to ask whether to halt."""

        def check() -> float:
            self.collect_improvements()
            report()
            now = time.perf_counter()
            # A Python function may turn slow at any time, and beside it a check costs little.
            longest = MAX_STRIDE if self._evaluator.callback is None else 16
            quick = now - self._checked < _SECONDS_BETWEEN_CHECKS
            self._stride, self._checked = min(2 * self._stride, longest) if quick else 1, now
            self.state["next_check"] = min(self.evaluations + self._stride, self.limit)
            return self.evaluations >= self.limit or now - self._began >= self.time_limit

        self._check = Callback(check, self.errors)
        self.state["check_address"] = self._check.address

    def collect_improvements(self) -> None:
        if count := self.state["improvements"]:
            self.improvements += self.state["curve"][:count].tolist()
            self.state["improvements"] = 0


class Halted(BaseException):
    """Ends a step that is written in Python, wherever it is. Methods let it pass."""

"""Whether budgets of time are used and kept, in simulated studies with uneven and heavy-tailed lengths."""

import heapq
import math
import random
import statistics
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from typer import Option

import tuning
from tuning._base.display import Table, as_text
from tuning._base.progress import progress_bar

_SPACE = tuning.Space(x=tuning.Real(0, 1), y=tuning.Real(0, 1), effort=tuning.Real(0, 1))
_TUNERS = (tuning.NoisyKriging(), tuning.CMAES(), tuning.REVAC(), tuning.SPO(), tuning.RandomSearch())


class Case(NamedTuple):
    seed: int
    keyword: str  # "wall_time" or "compute_time"
    total: float  # a test takes about 1
    workers: int
    timeout: float | None
    tail: str
    options: dict[str, Any]

    @classmethod
    def draw(cls, seed: int, tuner: Any = None) -> "Case":
        """The time holds 150 to 1,000 tests, 15 for each worker, and 10 timeouts if there is one."""
        rng = random.Random(seed)
        keyword, workers = rng.choice(["wall_time", "compute_time"]), rng.choice([1, 2, 4, 16, 64])
        tests = max(rng.choice([150, 400, 1_000]), 15 * workers)
        total = tests / workers if keyword == "wall_time" else tests
        timeout = min(total / 10, rng.choice([5, 30])) if rng.random() < 0.6 else None
        options = {
            "tuner": tuner or rng.choice(_TUNERS),
            "objective": rng.choice(["value", "value", "time"]),
            "instances": rng.choice([None, range(6)]),
            "defaults": rng.choice([None, {"x": 0.5, "y": 0.5, "effort": 0.5}]),
        }
        return cls(seed, keyword, total, workers, timeout, rng.choice(["log-normal", "Pareto"]), options)

    def length(self, test: tuning.Test) -> float:
        """Vectors differ by a factor of ten, instances by four, and runs by a heavy tail."""
        rng = random.Random(f"{test.seed} {test.params}")
        luck = rng.lognormvariate(-0.5, 1) if self.tail == "log-normal" else rng.paretovariate(1.5) / 3
        instance = 1 if test.instance is None else 0.4 + 0.24 * test.instance
        return luck * instance * 0.25 * 10 ** test.params["effort"]


class Run(NamedTuple):
    result: tuning.Result
    used: float  # the share of the time
    late_starts: int  # tests that began after the time was spent


def simulate(case: Case) -> Run:
    """A test is stopped at its limit. The study's own decisions take no time."""
    now = 0.0
    out: list[tuple[float, int, float, tuning.Test]] = []

    class Simulated(tuning.Study):
        clock = staticmethod(lambda: now)

    options: dict[str, Any] = case.options | {case.keyword: case.total}
    study = Simulated(_SPACE, seed=case.seed, timeout=case.timeout, **options)
    compute, late_starts = 0.0, 0
    while not study.finished:
        while len(out) < case.workers and (test := study.next()):
            late_starts += (now if case.keyword == "wall_time" else compute) > case.total
            length = min(case.length(test), test.limit or math.inf)
            heapq.heappush(out, (now + length, test.number, length, test))
        if out and len(out) < case.workers and out[0][0] > now + case.total / 100:
            now += case.total / 100  # Like `tune`, it asks again while a worker is free.
        elif out:
            now, _, length, test = heapq.heappop(out)
            compute += length
            value = (test.params["x"] - 0.3) ** 2 + random.Random(test.seed + test.number).gauss(0, 0.1)
            study.tell(test, TimeoutError() if length == test.limit else {"value": value})
    return Run(study.result(), (now if case.keyword == "wall_time" else compute) / case.total, late_starts)


def _rows(runs: list[tuple[Case, Run]]) -> Iterator[list[str]]:
    yield ["Budget", "Timeout", "Studies", "With an estimate", "Used: least", "Median", "Most", "Late starts"]
    for keyword in ("wall_time", "compute_time"):
        for has_timeout in (True, False):
            alike = [
                run for case, run in runs if (case.keyword, bool(case.timeout)) == (keyword, has_timeout)
            ]
            if used := [run.used for run in alike]:
                counts = len(alike), sum(run.result.estimate is not None for run in alike)
                shares = (f"{share:.1%}" for share in (min(used), statistics.median(used), max(used)))
                late = sum(run.late_starts for run in alike)
                yield [keyword, "yes" if has_timeout else "no", *map(str, counts), *shares, str(late)]


def main(studies: Annotated[int, Option(min=1)] = 200, first_seed: int = 1) -> None:
    """Run studies with a budget of time on a simulated clock, with every tuner and 1 to 64 workers."""
    runs = []
    with progress_bar(studies, "studies") as advance:
        for case in map(Case.draw, range(first_seed, first_seed + studies)):
            runs.append((case, simulate(case)))
            advance()
    print(as_text([Table.of(*_rows(runs))]))

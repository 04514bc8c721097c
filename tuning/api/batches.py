"""Runs tests that are all known beforehand, outside any study, and tells outages from failures."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from tuning._base.errors import Outage
from tuning._base.records import Outcome, Test
from tuning._base.text import printable
from tuning.core import outages
from tuning.execution import Executor


def run_batch(
    executor: Executor,
    tests: Sequence[Test],
    judge: Callable[[Outcome], Outcome],
    worked: Sequence[Test] = (),
) -> Iterator[Test]:
    """Give each pending test once it has ended, and again if its failure was part of a burst.

    `tests` are numbered from 0. Raises `Outage` if those that worked, here or in `worked`, no longer do.
    """
    done, checks, streaks, numbers = list(tests), list[Test](), outages.Streaks(), itertools.count(len(tests))
    ended: list[Test] = []

    def note(test: Test) -> None:
        ended.append(test)
        streaks.add(test)

    def run(wanted: Sequence[Test]) -> Iterator[Test]:
        return (test.with_outcome(judge(given)) for test, given in executor.run(wanted))

    def complete(wanted: Sequence[Test]) -> Iterator[Test]:
        for test in run(wanted):
            done[test.number] = test
            note(dataclasses.replace(test, number=next(numbers)))
            yield test
        while streak := streaks.last_suspect(ended):
            if streaks.is_outage(streak):
                cause = printable(streak.failures[-1].error or "")
                raise Outage(f"A test that had worked before now fails:\n{cause}")
            streaks.checks[number := next(numbers)] = streak.instance
            checks.extend(run([dataclasses.replace(streaks.next_check(streak), number=number)]))
            note(checks[-1])

    for test in (*worked, *(test for test in tests if test.status != "pending")):
        note(dataclasses.replace(test, number=next(numbers)))
    yield from complete([test for test in tests if test.status == "pending"])
    by_vector = defaultdict[int, list[Test]](list)  # All vectors may well fail together on a hard instance.
    for test in done + checks:
        by_vector[test.candidate].append(test)
    bursts = itertools.chain.from_iterable(map(outages.burst, by_vector.values()))
    yield from complete([test for test in bursts if test.number < len(tests)])

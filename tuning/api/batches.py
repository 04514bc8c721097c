"""Runs one vector's tests outside any study, for `estimate` and for a comparison's scoring."""

import dataclasses
import itertools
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
    yield from complete([test for test in outages.burst(done + checks) if test.number < len(tests)])

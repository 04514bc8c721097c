"""Groups failed tests by their cause."""

import re
from collections.abc import Iterable

from tuning._base.records import Test
from tuning._base.text import show

# A program's exit status or signal is part of the cause. Any other number is a detail of the run.
_NUMBER = re.compile(
    r"(?<!status )(?<!signal )(?<![\d.])[-+]?(0x[\da-f]+|\d+\.?\d*(e[-+]?\d+)?)", re.IGNORECASE
)
_STDERR = "\nStandard error ends with:\n"


def cause_of(test: Test) -> str:
    """The error's first line and, for a program that failed, its last complaint on standard error."""
    error = test.error or test.status
    # Indented lines are the frames of a stack trace.
    complaints = re.findall(r"^\S.*", error.partition(_STDERR)[2], re.MULTILINE)
    first = error.partition("\n")[0]
    return f"{first} It said: {complaints[-1]:.200}" if complaints and test.status == "failed" else first


def kind_of(test: Test) -> str:
    """The cause without its numbers."""
    return _NUMBER.sub("0", cause_of(test))


def by_cause(tests: Iterable[Test]) -> dict[str, list[Test]]:
    """The failed tests under the cause of each group's first. Causes that differ only in numbers are one."""
    groups: dict[str, list[Test]] = {}
    for test in tests:
        if test.failed:
            groups.setdefault(kind_of(test), []).append(test)
    return {cause_of(group[0]): group for group in groups.values()}


def details_of(test: Test) -> str:
    """What it takes to repeat a failed test, and its whole error."""
    instance = "" if test.instance_index is None else f", instance {show(test.instance)}"
    return f"Test {test.number}, seed {test.seed}{instance}\n{test.params}\n\n{test.error}"

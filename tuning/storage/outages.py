"""Reads a journal as if its outages had never happened.

A `halt` event lists the failed tests that were no fault of their vectors. When the study goes on, those
results are left out, and so is every decision that was made after the first of them. No value is lost,
since all tests that those decisions led to have failed too. The tests that were out are then pending again.
"""

from collections.abc import Iterable, Iterator

from tuning.core.history import DECISIONS, Event

Line = tuple[int, Event]  # with its number in the file


def without_outages(lines: Iterable[Line], resuming: bool) -> Iterator[Line]:
    """A halt that ends the journal is undone only if `resuming`, so that a reader sees what went wrong."""
    held: list[Line] = []  # from the first failure that a halt could yet name
    latest_failure, void = -1, set[int]()
    for line in lines:
        if void:
            yield from _undone(held, void)
            held, latest_failure = [], -1
        held.append(line)
        event = line[1]
        void = set(event.get("void", ()))
        if event["event"] == "result" and event["value"] is None:
            latest_failure = max(latest_failure, event["test"])
        elif latest_failure < 0 or (event["event"] == "result" and event["test"] > latest_failure):
            yield from held
            held, latest_failure = [], -1
    yield from _undone(held, void) if resuming else held


def _undone(lines: list[Line], void: set[int]) -> Iterator[Line]:
    began = False
    for line in lines:
        if line[1]["event"] == "result" and line[1]["test"] in void:
            began = True
        elif not (began and line[1]["event"] in DECISIONS):
            yield line

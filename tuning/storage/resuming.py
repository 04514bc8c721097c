"""Reads a stored study back, and refuses to go on with other settings than it began with."""

import dataclasses
import json
import math
from collections import deque
from collections.abc import Container, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from tuning._base.errors import CarryOverError, FlagError, TuningError
from tuning._base.files import unused_beside
from tuning.core import gate
from tuning.core.history import DECISIONS, TIMEKEEPING, Event, History
from tuning.core.settings import MAY_CHANGE, STORED, Settings, Stored, completed
from tuning.storage import reruns, targets
from tuning.storage.differences import differences
from tuning.storage.journal import FILE_NAME, Journal, Reader, folder_of
from tuning.storage.targets import Description

Line = tuple[int, Event]  # with its number in the file

_AIMS = {"objective", "further_objectives", "maximize", "penalty", "requirements"}


def read(path: str | PathLike[str], live: Settings | None = None) -> tuple[History, Path]:
    """A stored study's history, and its folder. `live` has the objects behind its choices and instances."""
    folder = folder_of(path)
    reader = Reader(folder.parent if folder.name == FILE_NAME else folder)
    if not reader.file.is_file() or (header := next(events := iter(reader), None)) is None:
        raise TuningError(f"There is no study in {folder}: it has no {FILE_NAME}, or an empty one.")
    settings = settings_in(reader, header)
    if live is not None:
        settings = dataclasses.replace(settings, space=live.space, instances=live.instances)
    history = _replay(reader, events, History(settings), resuming=False)
    gate.reveal_arrived(history)
    return history, reader.file.parent


def resume(journal: Journal, settings: Settings, own_estimator: Description) -> History | None:
    """The stored history, around the live objects of `settings`; None if the study starts afresh."""
    reader = journal.reader
    if not reader.file.exists() or (header := next(events := iter(reader), None)) is None:
        return None
    stored_settings = settings_in(reader, header)
    if (header["target"] or {}).get("protocol") == "irace":  # Its starts were once a setting of the tuner.
        header["tuner"]["settings"].pop("starts", None)
    settings = settings if settings.is_seeded else dataclasses.replace(settings, seed=stored_settings.seed)
    header = completed(header)
    free = MAY_CHANGE | targets.same_but_for_folder(header["target"], as_stored(settings.target))
    if changed := changed_settings(header, settings.dump(), free, own_estimator):
        # A misspelt objective gives no test a value, and mending it must not need a new path.
        if changed.keys() <= _AIMS and all(event.get("value") is None for event in events):
            journal.set_aside()
            return None
        refused = changed_refusal("study", journal.folder, changed)
        if (header["objective"], header["maximize"]) != (settings.objective, settings.maximize):
            raise refused
        raise CarryOverError(str(refused), journal.folder, unused_beside(journal.folder))
    settings = dataclasses.replace(settings, target=stored_settings.target, timeout=stored_settings.timeout)
    return _replay(reader, events, History(settings), resuming=True)


def as_stored(value: Any) -> Any:
    """As it would come back from a journal, with lists for tuples."""
    return json.loads(json.dumps(value))


def refusal(kind: str, folder: Path, changes: list[str]) -> TuningError:
    """For a study or a comparison whose target has changed."""
    before = (
        f"{_cannot(kind, folder, changes)} If the target's values still compare with the stored ones, pass "
    )
    return FlagError(before, "accept_changed_target", "; if not, give a new path.")


def changed_refusal(
    kind: str, folder: Path, changed: dict[str, list[str]], variant: str | None = None
) -> TuningError:
    """For what `changed_settings` has found, perhaps in one `variant` of a comparison."""
    changes, otherwise = [change for found in changed.values() for change in found], "give a new path"
    if variant is not None:
        changes = [f"the variant {variant!r} > {change}" for change in changes]
        otherwise = "give the variant a new name"
    return TuningError(f"{_cannot(kind, folder, changes)} Undo the change, or {otherwise}.")


def _cannot(kind: str, folder: Path, changes: list[str]) -> str:
    return f"The {kind} in {folder} cannot be resumed, because {'; '.join(changes[:5])}."


def changed_settings(
    old: Event, new: Event, free: Container[str] = (), own_estimator: Description | None = None
) -> dict[str, list[str]]:
    """For each key that both have, and that is not `free` to change, how it has changed.

    Where only one of the two names an estimator, the other gets the tuner's own.
    """
    if (old.get("estimator") is None) != (new.get("estimator") is None):
        old, new = (one | {"estimator": one["estimator"] or own_estimator} for one in (old, new))
    old, new = as_stored([old, new])
    return {
        key: found for key in new if key in old and key not in free and (found := _differences(key, old, new))
    }


def _differences(key: str, old: Event, new: Event) -> list[str]:
    if key in ("objective", "further_objectives"):  # Their names are told together, as the user gives them.
        before, now = (
            [one["objective"], *(x["name"] for x in one["further_objectives"])] for one in (old, new)
        )
        if before != now:
            was, becomes = (names if len(names) > 1 else names[0] for names in (before, now))
            return [f"objective was {was!r} and is now {becomes!r}"] if key == "objective" else []
    name = "the space's forbidden rules" if key == "forbidden" else STORED.get(key, Stored()).shown_as or key
    return list(differences(name, old[key], new[key], ordered=key == "space"))


def changes_to(
    history: History, settings: Settings, runner: reruns.Runner | None, is_finished: bool
) -> reruns.TargetCheck:
    """`check_target` for a study."""
    runs = ((test.status, test.seconds) for test in history.tests.latest())
    return check_target(history.settings, settings, runs, reruns.Stored.of(history), runner, is_finished)


def check_target(
    old: Settings,
    new: Settings,
    runs: Iterable[tuple[str, float]],
    stored: reruns.Stored | None,
    runner: reruns.Runner | None,
    is_finished: bool,
) -> reruns.TargetCheck:
    """What makes the values under `new` unlike the stored `runs`. The `stored` tests may be run again."""
    before, now = old.target, as_stored(new.target)
    if conflict := _timeout_conflict(old, new.timeout, runs):
        return reruns.TargetCheck([*targets.changes(before, now), conflict])
    return reruns.check(before, now, stored, runner, is_finished)


def _timeout_conflict(old: Settings, new: float | None, runs: Iterable[tuple[str, float]]) -> str | None:
    """Why stored runs, each a status and its seconds, would mean something else under a new timeout."""
    if old.timeout is None or new is None or old.timeout == new:
        return None
    before, now = ("none" if seconds == math.inf else f"{seconds:g} s" for seconds in (old.timeout, new))
    change = f"the timeout was {before} and is now {now}"
    if old.timed:
        return f"{change}, and it is the cutoff of the times that are tuned"
    if count := sum(status == "timeout" or (status == "ok" and seconds > new) for status, seconds in runs):
        return f"{change}, under which {count} of the tests might have ended otherwise"
    return None


def settings_in(reader: Reader, header: Event) -> Settings:
    if (kind := header.get("event")) in ("evaluation", "benchmark"):
        raise TuningError(f"{reader.file.parent} holds no study: evaluate, specialise or benchmark wrote it.")
    if kind != "study":
        raise reader.damage("it is not a study's header")
    return Settings.restore(header)


def _replay(reader: Reader, events: Iterator[Event], history: History, resuming: bool) -> History:
    for line, event in without_outages(((reader.line, event) for event in events), resuming):
        apply(history, reader, line, event)
    return history


def apply(history: History, reader: Reader, line: int, event: Event) -> None:
    try:
        if event["event"] in DECISIONS:
            gate.replay(history, event)
        history.apply(event)
    except (LookupError, ValueError) as error:
        reader.line = line
        raise reader.damage(f"it does not follow from the lines before it ({error})") from None


def without_outages(lines: Iterable[Line], resuming: bool) -> Iterator[Line]:
    """The journal as if its outages had never happened.

    A `halt` lists the failed tests that were no fault of their vectors. Those results are left out, and so is
    every decision after the first of them. No value is lost, since all tests that those decisions led to have
    failed too. Until the study goes on, a halt is undone only if `resuming`, so that a reader
    sees the failures.
    """
    held = deque[tuple[Line, int]]()  # each with the tests planned by then if it is a failure, else with -1
    planned, last_success, void = 0, -1, set[int]()
    for line in lines:
        event = line[1]
        if event["event"] not in TIMEKEEPING:
            if void:
                yield from _undone(held, void)
                held.clear()
            void = set(event.get("void", ()))
        if event["event"] == "tests":
            planned = event["first"] + len(event["tests"])
        elif event["event"] == "result" and event["value"] is not None:
            last_success = max(last_success, event["test"])
        held.append((line, planned if event["event"] == "result" and event["value"] is None else -1))
        while held and held[0][1] <= last_success:  # No halt can name it any more.
            yield held.popleft()[0]
    yield from _undone(held, void if resuming else set())


def _undone(held: Iterable[tuple[Line, int]], void: set[int]) -> Iterator[Line]:
    began = False
    for line, _ in held:
        if line[1]["event"] == "result" and line[1]["test"] in void:
            began = True
        elif not (began and line[1]["event"] in DECISIONS):
            yield line

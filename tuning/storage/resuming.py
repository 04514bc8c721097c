"""Reads a stored study back, and refuses to go on with other settings than it began with."""

import dataclasses
import json
import math
from collections.abc import Iterator
from os import PathLike
from typing import Any

from tuning.errors import TuningError
from tuning.history import Event, History, Setup
from tuning.results.result import Result
from tuning.storage.journal import FILE_NAME, Journal, Reader, folder_of
from tuning.storage.outages import without_outages

SETTING_NAMES = {
    "maximize": "the direction (maximize)",
    "quantile": "the utility (its quantile)",
    "forbidden": "the space's forbidden rules",
    "forbidding": "the space's forbidding functions",
}
_ABSENT = "absent"


def load(path: str | PathLike[str]) -> Result:
    """The result so far of a finished or running study. It needs no user code, and writes nothing."""
    folder = folder_of(path)
    reader = Reader(folder.parent if folder.name == FILE_NAME else folder)
    events = iter(reader)
    if not reader.file.is_file() or (header := next(events, None)) is None:
        raise TuningError(f"There is no study in {folder}: it has no {FILE_NAME}, or an empty one.")
    return Result.of(
        _replay(reader, events, History(_setup(reader, header)), resuming=False), reader.file.parent
    )


def resume(journal: Journal, setup: Setup, seeded: bool, accept_changed_target: bool) -> History | None:
    """The stored history, around the live objects of `setup`; None if nothing is stored yet."""
    reader = journal.reader
    events = iter(reader)
    if not reader.file.exists() or (header := next(events, None)) is None:
        return None
    stored_setup = _setup(reader, header)
    setup = setup if seeded else dataclasses.replace(setup, seed=stored_setup.seed)
    now = json.loads(json.dumps(setup.dump()))
    changes = [
        change
        for key, value in now.items()
        if key not in ("target", "timeout", "overlap")
        for change in differences(SETTING_NAMES.get(key, key), header[key], value, ordered=key == "space")
    ]
    refusal = f"The study in {journal.folder} cannot be resumed, because "
    if changes:
        raise TuningError(f"{refusal}{'; '.join(changes[:5])}. Undo the change, or give a new path.")
    as_stored = dataclasses.replace(setup, target=stored_setup.target, timeout=stored_setup.timeout)
    history = _replay(reader, events, History(as_stored), resuming=True)
    # A target that has never given a value can be mended freely.
    if history.target and now["target"] and history.successes and not accept_changed_target:
        for change in differences("the target", history.target, now["target"]):
            raise TuningError(
                f"{refusal}{change}. If its values still compare with the stored ones, "
                "pass accept_changed_target=True; if not, give a new path."
            )
    return history


def timeout_conflict(history: History, new: float | None) -> str | None:
    """Why the stored tests would mean something else under a new timeout, if they would."""
    old = history.setup.timeout
    if old is None or new is None or old == new or not history.successes:
        return None
    change = "the timeout was {} and is now {}".format(
        *("none" if t == math.inf else f"{t:g} s" for t in (old, new))
    )
    if history.setup.timed:
        return f"{change}, and it is the cutoff of the times that are tuned"
    if count := sum(
        test.status == "timeout" or (test.status == "ok" and test.seconds > new) for test in history.tests
    ):
        return f"{change}, under which {count} of the tests might have ended otherwise"
    return None


def _setup(reader: Reader, header: Event) -> Setup:
    if header.get("event") != "study":
        raise reader.damage("it is not a study's header")
    return Setup.restore(header)


def _replay(reader: Reader, events: Iterator[Event], history: History, resuming: bool) -> History:
    for line, event in without_outages(((reader.line, event) for event in events), resuming):
        try:
            history.apply(event)
        except (LookupError, ValueError) as error:
            reader.line = line
            raise reader.damage(f"it does not follow from the lines before it ({error})") from None
    return history


def differences(name: str, old: Any, new: Any, ordered: bool = False) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        if "settings" in old and "settings" in new:  # a tuner or an estimator
            if old["name"] != new["name"]:
                yield f"{name} was {old['name']} and is now {new['name']}"
                return
            # A later Evotune may add settings, and the study must still go on.
            old, new = old["settings"], {key: new["settings"].get(key, _ABSENT) for key in old["settings"]}
        for key in old | new:
            yield from differences(f"{name} > {key}", old.get(key, _ABSENT), new.get(key, _ABSENT))
        if ordered and old.keys() == new.keys() and list(old) != list(new):
            yield f"{name} had the order {list(old)} and now has {list(new)}"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from differences(f"{name} > item {place + 1}", before, after)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{name} was {_brief(old)} and is now {_brief(new)}"


def _brief(value: Any) -> str:
    text = value if value is _ABSENT else repr(value)
    if len(text) <= 80:
        return text
    return f"a list of {len(value)}" if isinstance(value, list) else f"{text[:77]}..."

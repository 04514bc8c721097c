"""What Evotune raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class TuningError(Exception):
    """Evotune refuses something, or cannot finish it. `result` holds a stopped study's finished tests."""

    result: Any = None


class Outage(TuningError):
    """Tests that used to work fail, so the study has halted."""


class CallError(TuningError, TypeError):
    """A call with a misspelt or missing argument."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a study. `result` holds its finished tests."""

    result: Any = None


@contextmanager
def at(place: object) -> Iterator[None]:
    """Put a place, such as a file's or a key's name, before any error."""
    try:
        yield
    except TuningError as error:
        raise TuningError(f"{place}: {error}") from None

"""What Evotune raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class TuningError(Exception):
    """Evotune refuses something, or cannot finish it. `result` holds a stopped study's finished tests."""

    result: Any = None


class Outage(TuningError):
    """Tests that used to work fail, so the study has halted."""


class CallError(TuningError, TypeError):
    """A call with a misspelt or missing argument."""


@dataclass(eq=False)
class FlagError(TuningError):
    """Its message names a keyword that is set to True, which the command line has as an option."""

    before: str
    flag: str
    after: str

    def __str__(self) -> str:
        return f"{self.before}{self.flag}=True{self.after}"


@dataclass(eq=False)
class CarryOverError(TuningError):
    """A study cannot be resumed, but a new one in `path` can use its tests as `earlier` ones."""

    refusal: str
    earlier: Path
    path: Path

    def __str__(self) -> str:
        # Python would misread a backslash between the quotes.
        keywords = f'earlier="{self.earlier.as_posix()}", path="{self.path.as_posix()}"'
        return f"{self.refusal} To carry the tests over to a new study, repeat the call with {keywords}."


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

"""The value that a scenario file or an option gives to a key."""

import os
from collections import defaultdict
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.text import brief
from tuning.space import numerals

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


class Assignment(NamedTuple):
    values: list[Any]  # empty if the key has none, as for R's NULL and NA
    place: str  # with the key's name
    folder: Path  # that relative paths start from

    def __bool__(self) -> bool:
        return self.values not in ([], [""])

    @classmethod
    def of_option(cls, key: str, value: Any) -> Self:
        """A value that replaces the file's. Its paths start from the current folder."""
        listed = value if isinstance(value, list | tuple) else [value]
        values = [os.fspath(one) if isinstance(one, PathLike) else one for one in listed]
        return cls(values, f"The option for {key}", Path.cwd())

    def one(self) -> Any:
        if len(self.values) != 1:
            raise TuningError(f"{self.place}: give one value, not {len(self.values)}.")
        return self.values[0]

    def text(self) -> str:
        if not isinstance(value := self.one(), str):
            raise TuningError(f"{self.place}: give text between quotes, not {value!r}.")
        return os.fsdecode(value.encode(errors="surrogateescape"))  # the same bytes in any locale

    def texts(self) -> list[str]:
        return [value if isinstance(value, str) else numerals.shortest(value) for value in self.values]

    def path(self) -> Path:
        # Links are left as they are: a virtual environment's Python is one.
        return Path(os.path.abspath(self.folder / os.path.expanduser(self.text())))  # noqa: PTH100, PTH111

    def existing_file(self) -> Path:
        if not os.path.isfile(path := self.path()):  # noqa: PTH113 (Path.is_file raises on a long name)
            raise TuningError(f"{self.place}: there is no file {path}.")
        return path

    def existing_folder(self) -> Path:
        if not os.path.isdir(path := self.path()):  # noqa: PTH112
            raise TuningError(f"{self.place}: there is no folder {path}.")
        return path

    def number(self, default: float = 0) -> float:
        """A number that is not negative. As in irace, it may stand between quotes, or be a logical."""
        if not self:
            return default
        value = self.one()
        try:
            number = float({"TRUE": 1, "FALSE": 0}.get(value, value))
        except ValueError:
            number = -1
        if not 0 <= number < float("inf"):
            raise TuningError(f"{self.place}: give a number from 0 up, not {brief(str(value))}.")
        return number

    def whole(self) -> int:
        return checks.whole(f"{self.place}: its value", self.number())

    def flag(self, default: bool = False) -> bool:
        if self and (word := str(self.one()).lower()) in _TRUTHS:
            return _TRUTHS[word]
        if (number := self.number(default)) not in (0, 1):
            raise TuningError(f"{self.place}: give 0 or 1, not {self.one()!r}.")
        return bool(number)


Given = defaultdict[str, Assignment]  # a key that is not set has an empty one


class Option(NamedTuple):
    """An option of the command line that replaces a key."""

    key: str
    names: list[str]
    meaning: str | None  # None if it has no effect here

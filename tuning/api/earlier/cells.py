"""Finds the number, choice or instance that a source's cell stands for."""

import numbers
import os
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tuning._base import labels
from tuning._base.errors import TuningError
from tuning.space.rules import alike

_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # 1,234 is either a thousand or about one
_NUMERALS = {  # by decimal mark
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2019", "-  '")  # the minus sign, and thousands separators
_GUARD = re.compile(r"(^|[;\t\r\n])'")  # what `write_csv` puts before text that could start a formula
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_FLAGS = {True: ("yes", "1", "1.0"), False: ("no", "0", "0.0")}


class Numbers:
    """Reads a source's numbers. One like 1,234 takes the decimal mark of the source's other numbers.

    If they show none, it is read only if it has the mark that is `usual` for that kind of source.
    """

    def __init__(self, cells: Iterable[Any] = (), usual: str = ".") -> None:
        self._marks: set[str] = set()
        for cell in cells:
            if isinstance(cell, str) and ("," in cell or ("." in cell and "." not in self._marks)):
                marks = _possible_marks(cell.translate(_TYPOGRAPHY).strip())
                self._marks.update(marks if len(marks) == 1 else ())
        self._usual = usual

    def read(self, cell: Any) -> float | None:
        """None for what is plainly no number, such as an empty cell or `n/a`. Whole numbers stay exact."""
        if not isinstance(cell, str):
            if isinstance(cell, numbers.Integral):
                return None if isinstance(cell, bool) else int(cell)
            return float(cell) if hasattr(cell, "__float__") and np.ndim(cell) == 0 else None
        text = (cell if cell.isascii() else cell.translate(_TYPOGRAPHY)).strip().removeprefix("'")
        if not (marks := _possible_marks(text)):
            if re.search(r"\d", text) and not text.startswith("#"):  # #DIV/0! is a spreadsheet's error
                raise TuningError(f"{cell!r:.100} is not a plain number, such as 1234.5.")
            return None
        mark = marks[0]
        if both := _AMBIGUOUS.fullmatch(text):
            if len(self._marks) == 2 or (not self._marks and both[1] != self._usual):
                raise TuningError(
                    f"{text} can be read in two ways. Write {text.replace(both[1], '')} or {text}0."
                )
            mark = next(iter(self._marks), self._usual)
        text = text.replace("." if mark == "," else ",", "").replace(mark, ".")
        text = text.replace(" ", "").replace("'", "")
        return int(text) if text.lstrip("+-").isdigit() and len(text) < 300 else float(text)

    def read_metric(self, cell: Any) -> float | None:
        """A metric such as a run's success may also be true or false."""
        word = str(cell).strip().lower() if isinstance(cell, str | bool) else ""
        return _TRUTHS[word] if word in _TRUTHS else self.read(cell)


def _possible_marks(text: str) -> list[str]:
    return [mark for mark, numeral in _NUMERALS.items() if numeral.fullmatch(text)]


class Options:
    """A parameter's choices or a study's instances, to be found by value, label or spelling."""

    def __init__(self, values: Sequence[Any], numerals: Numbers) -> None:
        self._numerals = numerals
        self._values = values
        self._places: dict[tuple[str, Any], list[int]] = defaultdict(list)
        for place, value in enumerate(values):
            texts = _spellings(value)
            keys: set[tuple[str, Any]] = {("object", id(value)), ("value", repr(labels.dump(value)))}
            keys |= {("text", text) for text in texts} | {("folded", _folded(text)) for text in texts}
            if isinstance(value, bool):
                keys |= {("flag", word) for word in _FLAGS[value]}
            elif (number := self._rounded(value)) is not None:
                keys.add(("number", number))
            for key in keys:
                self._places[key].append(place)
        self._known: dict[Any, tuple[Any, list[int]]] = {}

    def find(self, cell: Any) -> list[int]:
        """The places of the values that fit best: several if they are equal, and none if it is unclear."""
        key = (type(cell), cell) if isinstance(cell, str | int | float) else id(cell)
        if key not in self._known:
            self._known[key] = cell, self._search(cell)  # Keeping the cell keeps its id from being reused.
        return self._known[key][1]

    def _search(self, cell: Any) -> list[int]:
        text = "" if cell is None else _without_addresses(str(cell))
        keys: list[tuple[str, Any]] = [
            ("object", id(cell)),
            ("value", repr(labels.dump(cell))),
            ("text", text),
            ("text", _GUARD.sub(r"\1", text)),
            ("folded", _folded(_GUARD.sub(r"\1", text))),
            ("number", self._rounded(cell)),
            ("flag", _folded(text)),
        ]
        places = next((self._places[key] for key in keys if key in self._places), [])
        return places if all(alike(self._values[places[0]], self._values[n]) for n in places) else []

    def _rounded(self, cell: Any) -> str | None:
        """Spreadsheets may save as few as nine significant digits of a fraction."""
        try:
            number = self._numerals.read(cell)
        except TuningError:
            return None
        if number is None:
            return None
        return str(int(number)) if isinstance(number, int) or number.is_integer() else f"{number:.9g}"


def _spellings(value: Any) -> set[str]:
    """How a value appears in a CSV file or a stored study."""
    texts = {str(value), labels.label(value), str(labels.restore(labels.dump(value)))}
    return {*map(_without_addresses, texts), *([""] if value is None else [])}


def _without_addresses(text: str) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _folded(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_finite(number: float | None) -> bool:
    return number is not None and abs(number) <= sys.float_info.max


def moved_files(old: Iterable[str], new: Iterable[str]) -> dict[str, str]:
    """Pairs each old path with the new one that ends alike, where that leaves no doubt.

    Longer endings are paired first, so train/1.cnf and test/1.cnf are told apart.
    """
    sides = [{path: tuple(re.split(r"[/\\]+", path)) for path in paths} for paths in (old, new)]
    sides[1] = {path: parts for path, parts in sides[1].items() if _names_a_file(path)}
    pairs = {}
    for length in range(max(map(len, sides[1].values()), default=0), 0, -1):
        groups: dict[tuple[str, ...], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, paths in enumerate(sides):
            for path, parts in paths.items():
                groups[parts[-length:]][side].append(path)
        for before, now in groups.values():
            if len(before) == len(now) == 1 and not _differ(before[0], now[0]):
                pairs[before[0]] = now[0]
                del sides[0][before[0]], sides[1][now[0]]
    return pairs


def _names_a_file(text: str) -> bool:
    return bool(re.search(r"\.[A-Za-z]\w*$", text)) or os.path.exists(text)  # noqa: PTH110


def _differ(old: str, new: str) -> bool:
    """Whether both files are there, and cannot be copies of each other."""
    try:
        return os.path.getsize(old) != os.path.getsize(new)  # noqa: PTH202
    except (OSError, ValueError):
        return False

"""Keeps the end of what a program prints, and finds its value there."""

import collections
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from tuning.execution.resources import ResourceError, own_work, resource_error
from tuning.programs.numerals import LAST_NUMBER, as_number, read_match

__all__ = ["LAST_NUMBER", "Capture", "as_number"]

_CAP = 8 * 2**20  # bytes of a stream that are kept in memory
_TAIL = 2**16  # bytes that are searched first, and that stay when the cap is reached
# A match this near to a cut may be incomplete. The text on the cut's other side has it whole.
_MARGIN = _TAIL // 4
_MOST_SPOOLED = 2**30  # bytes
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Capture:
    """One stream. At the cap, its last match is noted and all but its end is dropped.

    A search holds the program up. So if it is `timed`, the dropped text goes to a temporary file unsearched,
    and is looked at after the run, and only if the end has no match.
    """

    def __init__(
        self,
        pattern: re.Pattern[str] | None = None,
        *,
        timed: bool = False,
        conceal: Callable[[str], str] = str,
    ) -> None:
        self._conceal = conceal
        self._pattern = pattern
        self._timed = timed
        self._data = bytearray()
        self._is_cut = False
        self._earlier: float | str | None = None  # what the last match in the dropped text gave
        self._spool: IO[bytes] | None = None
        self._spool_error: ResourceError | None = None

    def write(self, data: bytes) -> None:
        self._data += data
        if len(self._data) > (_CAP if self._pattern else 2 * _TAIL):
            if self._pattern and self._timed:
                self._set_aside(self._data[:-_TAIL])
            elif match := self._last_match(ended=False):
                self._earlier = read_match(match, self._conceal)
            del self._data[:-_TAIL]
            self._is_cut = True

    def value(self, seconds: float) -> float | str:
        """The value of a run that took `seconds`, or a sentence on why there is none."""
        if self._pattern is None:
            return seconds
        match = self._last_match()
        if self._timed and (match or self._spool_matches()):
            return seconds
        if match:
            return read_match(match, self._conceal)
        if self._earlier is not None:
            return self._earlier
        if self._pattern is LAST_NUMBER:
            return "The program printed no number on standard output."
        return f"The program printed nothing that matches '{self._pattern.pattern}' on standard output."

    def last_lines(self, count: int = 20, characters: int = 2_000) -> str:
        lines = _decoded(self._data[-_TAIL:]).rstrip().split("\n")[-count:]
        return "".join(
            c if c.isprintable() or c in "\n\t" else "\ufffd" for c in "\n".join(lines)[-characters:]
        )

    def close(self) -> None:
        if self._spool:
            with suppress(OSError):  # It tries again to write what did not fit.
                self._spool.close()

    def _last_match(self, ended: bool = True) -> re.Match[str] | None:
        if self._pattern is None:
            return None
        group = min(1, self._pattern.groups)
        for data in (self._data[-_TAIL:], self._data):
            text = _decoded(data)
            first = len(_decoded(data[:_MARGIN])) if self._is_cut or len(data) < len(self._data) else 0
            last = len(text) - (0 if ended else len(_decoded(data[-_MARGIN:])))
            whole = (
                m for m in self._pattern.finditer(text) if first <= max(m.start(), m.start(group)) <= last
            )
            if found := collections.deque(whole, maxlen=1):
                return found[0]
        return None

    def _set_aside(self, data: bytearray) -> None:
        if self._spool_error:
            return
        try:
            self._spool = self._spool or tempfile.TemporaryFile()  # noqa: SIM115 (see close)
            self._spool.write(data)
            self._spool.flush()
        except OSError as error:
            self._spool_error = resource_error("keep the program's output in a temporary file", error)
        else:
            if self._spool.tell() > _MOST_SPOOLED:
                self._spool_error = ResourceError(
                    "The program printed more than the limit of 1 GiB for a timed run, with no match of "
                    "`output` at the end. The test is not recorded. Have the program print less."
                )

    def _spool_matches(self) -> bool:
        if self._spool_error:
            raise self._spool_error
        if self._spool is None:
            return False
        again = Capture(self._pattern)
        with own_work("read the program's output from a temporary file"):
            self._spool.seek(0)
            while again._earlier is None and (data := self._spool.read(2**20)):
                again.write(data)
        again.write(bytes(self._data[:_TAIL]))
        return again._earlier is not None or again._last_match(ended=False) is not None


def _decoded(data: bytearray) -> str:
    return _COLOUR.sub("", data.decode(errors="replace")).replace("\r\n", "\n").replace("\r", "\n")

"""Finds the lines of JSON in a program's output that give its numbers and its status."""

import json
import re
from contextlib import suppress
from typing import Any

from tuning._base import statuses
from tuning.programs import result_line

_LONGEST = 64 * 2**20  # bytes of one line
_LINE_END = re.compile(rb"[\r\n]")
_OBJECT = re.compile(rb'(?:^|[\r\n])(?:\xef\xbb\xbf)?[ \t]*(\{[ \t]*"[^\r\n]*)')
_MAY_BE_OBJECT = re.compile(rb"(?:\xef\xbb?\xbf?)?[ \t]*(?:\{|$)")
_STATUS_LINE = re.compile(rf'{result_line.CLASSIC.pattern}|\{{[ \t]*".*', result_line.CLASSIC.flags)


def last_status(text: str) -> dict[str, Any] | None:
    """The entries of the last line with a status or a value: JSON after any label, or a wrapper's result."""
    for line in reversed(_STATUS_LINE.findall(text)):
        if not line.startswith("{"):
            return result_line.entries(line)
        with suppress(ValueError, RecursionError):
            entries, _ = json.JSONDecoder().raw_decode(line)
            if statuses.texts(entries) or "value" in entries:
                return entries
    return None


class JsonLine:
    """Takes a stream piece by piece, and keeps no more than that line and the unfinished one."""

    def __init__(self) -> None:
        self._last: dict[str, Any] | str = {}
        self._line: bytearray | None = bytearray()  # None while a line that is no object goes on

    def write(self, data: bytes) -> None:
        cut = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if cut:
            if self._line is None:
                self._search(_LINE_END.split(data[:cut], maxsplit=1)[1])
            else:
                self._search(bytes(self._line) + data[:cut])
            self._line = bytearray()
        if self._line is None:
            return
        self._line += data[cut:]
        if not _MAY_BE_OBJECT.match(self._line):
            self._line = None
        elif len(self._line) > _LONGEST:
            self._last, self._line = "The program printed a line of JSON above the limit of 64 MiB.", None

    def read(self) -> dict[str, Any] | str:
        """At the stream's end: the line's entries, if there is one, or a sentence on why it was not read."""
        self.write(b"\n")
        return self._last

    def _search(self, lines: bytes) -> None:
        for line in reversed(_OBJECT.findall(lines) if b"{" in lines else []):
            with suppress(ValueError, RecursionError):
                entries = json.loads(line.decode(errors="replace"))
                if any(isinstance(entry, int | float | list | None) for entry in entries.values()):
                    self._last = entries
                    return

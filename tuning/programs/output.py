"""Keeps what a program prints, within a cap, and finds its value there."""

import collections
import re
import tempfile

CAP = 8 * 2**20  # bytes kept of each stream
_TAIL = 2**16  # bytes that are searched first, and that stay when the cap is reached

_DIGITS = r"(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?"
# 3,14 and 1,234.5 are taken whole, to be refused: their last digits alone would be a wrong value.
_WITH_COMMAS = r"(?<!,)(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d{3})*,\d+(?:e[-+]?\d+)?)(?![.,]?\d)"
LAST_NUMBER = re.compile(
    rf"(?<!\w)(?<!\w\.)[-+]?(?:{_WITH_COMMAS}|{_DIGITS}|(?:nan|inf|infinity)\b)", re.IGNORECASE
)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Capture:
    """One stream, in a temporary file. At the cap, its last match is noted and all but its end is dropped."""

    def __init__(self, pattern: re.Pattern[str] | None = None) -> None:
        self._pattern = pattern
        self._file = tempfile.SpooledTemporaryFile(_TAIL)  # noqa: SIM115 (see close)
        self._earlier: str | None = None

    def write(self, data: bytes) -> None:
        self._file.write(data)
        if self._file.tell() > CAP:
            self._earlier = self.last_match()
            end = self._end(_TAIL)
            self._file.seek(0)
            self._file.truncate()
            self._file.write(end)

    def last_match(self) -> str | None:
        """The pattern's first group, or all of its match if it has none."""
        if self._pattern is None:
            return None
        for size in (_TAIL, self._file.tell()):
            if last := collections.deque(self._pattern.finditer(_decoded(self._end(size))), maxlen=1):
                return last[0][min(1, self._pattern.groups)] or ""
        return self._earlier

    def last_lines(self, count: int = 20, characters: int = 2_000) -> str:
        lines = _decoded(self._end(_TAIL)).rstrip().split("\n")[-count:]
        return "".join(
            c if c.isprintable() or c in "\n\t" else "\ufffd" for c in "\n".join(lines)[-characters:]
        )

    def close(self) -> None:
        self._file.close()

    def _end(self, size: int) -> bytes:
        """The last bytes, from the start of a line if there is one among them."""
        start = self._file.seek(max(0, self._file.tell() - size))
        data = self._file.read()
        return data[data.find(b"\n", 0, len(data) // 2) + 1 :] if start else data


def as_number(text: str) -> float | None:
    try:
        return float(re.sub(r"(?<=[\d.])[dD](?=[-+]?\d)", "e", text))  # Fortran writes 1.5D+03.
    except ValueError:
        return None


def _decoded(data: bytes) -> str:
    return _COLOUR.sub("", data.decode(errors="replace")).replace("\r\n", "\n").replace("\r", "\n")

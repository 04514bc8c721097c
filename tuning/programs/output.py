"""Keeps the end of what a program prints, and reads its value there or says why it cannot.

A *numeral* is all the text that belongs to one number, whether we can read it or not: 1.5e-3 and 1'234.5, but
also 3,14 and 00:01:05. It is matched whole, since a part of it would be a wrong value.
"""

import collections
import math
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NamedTuple

from tuning.execution.resources import ResourceError, own_work, resource_error
from tuning.programs import result_line
from tuning.programs.json_line import JsonLine, last_status

_CAP = 8 * 2**20  # bytes of a stream that are kept in memory
_TAIL = 2**16  # bytes that are searched first, and that stay when the cap is reached
# A match this near to a cut may be incomplete. The text on the cut's other side has it whole.
_MARGIN = _TAIL // 4
_MOST_SPOOLED = 2**30  # bytes
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")

_MINUS = "\u2212\ufe63\uff0d"
_DASHES = "\u2010-\u2015"  # may be a minus, a range or punctuation
_SIGN = rf"[-+{_MINUS}{_DASHES}]"
_GROUPING = "'\u2019_\u00a0\u2007\u2009\u202f"  # apostrophes, the underscore, thin and no-break spaces
_RAISED = "\u2070\u00b9\u00b2\u00b3\u2074-\u207b\u00bc-\u00be\u2150-\u215e"  # superscripts and fractions

_DIGITS = rf"(?:\d+(?:\.\d+|\.(?=[ed]{_SIGN}?\d))?|(?<!\.)\.\d+)(?:[ed]{_SIGN}?\d+)?"
# 3,14 and 1,234.5, but not a row such as 1,2,3 or 100,0.25.
_WITH_COMMAS = r"(?<!,)(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d{3})*,\d+(?:e[-+]?\d+)?)(?![.,]?\d)"
_PART = rf"(?:0x[0-9a-f]+|{_WITH_COMMAS}|{_DIGITS})"
_NUMERAL = rf"""
    (?:{_SIGN}|[{_MINUS}]\ |(?<=[=:]\ )-\ )?
    (?:{_PART}
        (?:(?:[.{_GROUPING}\u066b\u066c]|{_SIGN}         # 1.2.3   1'234   1.0-100   2031-01-05
            |:(?=\d\d(?!\d))|[hm]\ (?=[\d.]+[ms])        # 01:05   2m 30s
            |[a-z]{{1,3}}{_SIGN}?|\ e{_SIGN}|e\ (?=\d\d) # 2m30s   1.5 e-3   1.5E 03
            |\ ?(?:[x*/^\u00d7\u00b7\u22c5\u2044]|\*\*)\ ?[({{]?{_SIGN}?   # 3/4   1.5 x 10^3
            |\ (?=0\d\d(?!\d))                           # 12 034, where 12 345 may be two numbers
        ){_PART})*+
        (?:\ ?[{_RAISED}]+|\.\#[a-z]+|e{_SIGN}?(?!\w))?  # a raised exponent   1.#INF   1.5e-
    |(?:nan|inf|infinity)\b|\u221e)
"""
NUMERAL = re.compile(_NUMERAL, re.IGNORECASE | re.VERBOSE)
# Digits in a word, as in x86 or v1.2, are no number, and a hyphen after a word is no sign.
LAST_NUMBER = re.compile(
    rf"(?=[\d.ni\u221e]|{_SIGN})(?:(?<![a-z\d_])(?<![a-z\d_]\.)|(?=[{_MINUS}{_DASHES}])){_NUMERAL}",
    re.IGNORECASE | re.VERBOSE,
)
_GROUPED = re.compile(rf"[-+]?\d{{1,3}}([{_GROUPING}])\d{{3}}(?:\1\d{{3}})*(?:\.\d*)?")
_CONTEXT = 200  # characters before a match in which its numeral may begin


class Reading(NamedTuple):
    """What a pattern's last match gave."""

    number: float | str  # or a sentence on why it is none
    line: str  # the one in which it ends

    @property
    def in_braces(self) -> bool:
        """Whether its line ends in a closing brace, as one of JSON does."""
        return self.line.rstrip().endswith("}")

    @property
    def in_result_line(self) -> bool:
        return bool(result_line.CLASSIC.match(self.line) or result_line.ACLIB.match(self.line))


class Capture:
    """One stream. At the cap, the last match of each pattern is noted and all but the end is dropped.

    A search holds the program up. So if it is `timed`, the dropped text goes to a temporary file unsearched,
    and is looked at after the run, and only if the end lacks a match.
    """

    def __init__(
        self,
        *patterns: re.Pattern[str],
        timed: bool = False,
        conceal: Callable[[str], str] = str,
        json: bool = False,
    ) -> None:
        """With `json`, it also looks for a line of JSON."""
        self._conceal = conceal
        self._patterns = patterns
        self._timed = timed
        self._json = JsonLine() if json else None
        self._data = bytearray()
        self._is_cut = False
        self._earlier: dict[re.Pattern[str], Reading] = {}  # of the last matches in the dropped text
        self._spool: IO[bytes] | None = None
        self._spool_error: ResourceError | None = None

    def write(self, data: bytes) -> None:
        if self._json:
            self._json.write(data)
        self._data += data
        if len(self._data) > (_CAP if self._patterns else 2 * _TAIL):
            if self._patterns and self._timed:
                self._set_aside(self._data[:-_TAIL])
            else:
                self._earlier |= self._search(ended=False)
            del self._data[:-_TAIL]
            self._is_cut = True

    def value(self, seconds: float) -> float | str:
        """By the only pattern, the value of a run that took `seconds`, or a sentence on why there is none."""
        if not self._patterns:
            return seconds
        [pattern] = self._patterns
        if reading := self.readings().get(pattern):
            return seconds if self._timed else reading.number
        return no_match(pattern)

    def readings(self) -> dict[re.Pattern[str], Reading]:
        """What the last match of each pattern gave. Those without a match are left out."""
        found = self._earlier | self._search()
        if self._spool_error and not found:
            raise self._spool_error
        if self._spool and not self._spool_error and len(found) < len(set(self._patterns)):
            return self._search_spool(self._spool) | found
        return found

    def json(self) -> dict[str, Any] | str:
        """The entries of the last line of JSON, if there is one, or a sentence on why it was not read."""
        return self._json.read() if self._json else {}

    def status_line(self) -> dict[str, Any]:
        """The JSON entries that may say how the run ended: near the stream's end, or beside its numbers."""
        entries = last_status(_decoded(self._data[-_TAIL:])) or self.json()
        return {} if isinstance(entries, str) else entries

    def last_lines(self, count: int = 20, characters: int = 2_000) -> str:
        lines = _decoded(self._data[-_TAIL:]).rstrip().split("\n")[-count:]
        tail = "\n".join(lines)[-characters:]
        return "".join(c if c.isprintable() or c in "\n\t" else "\ufffd" for c in tail)

    def close(self) -> None:
        if self._spool:
            with suppress(OSError):  # It tries again to write what did not fit.
                self._spool.close()

    def _search(self, ended: bool = True) -> dict[re.Pattern[str], Reading]:
        matches = {pattern: self._last_match(pattern, ended) for pattern in self._patterns}
        return {
            pattern: Reading(_read_match(match, self._conceal), _line_of(match))
            for pattern, match in matches.items()
            if match
        }

    def _last_match(self, pattern: re.Pattern[str], ended: bool) -> re.Match[str] | None:
        group = min(1, pattern.groups)
        for data in (self._data[-_TAIL:], self._data):
            text = _decoded(data)
            first = len(_decoded(data[:_MARGIN])) if self._is_cut or len(data) < len(self._data) else 0
            last = len(text) - (0 if ended else len(_decoded(data[-_MARGIN:])))
            whole = (m for m in pattern.finditer(text) if first <= max(m.start(), m.start(group)) <= last)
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

    def _search_spool(self, spool: IO[bytes]) -> dict[re.Pattern[str], Reading]:
        again = Capture(*self._patterns, conceal=self._conceal)
        with own_work("read the program's output from a temporary file"):
            spool.seek(0)
            while data := spool.read(2**20):
                again.write(data)
        again.write(bytes(self._data[:_TAIL]))
        return again._earlier | again._search(ended=False)


def no_match(pattern: re.Pattern[str]) -> str:
    if pattern is LAST_NUMBER:
        return "The program printed no number on standard output."
    return f"The program printed nothing that matches '{pattern.pattern}' on standard output."


def _line_of(match: re.Match[str]) -> str:
    before, after = match.string[: match.end()], match.string[match.end() :]
    return before.rpartition("\n")[2] + after.partition("\n")[0]


def _decoded(data: bytearray) -> str:
    return _COLOUR.sub("", data.decode(errors="replace")).replace("\r\n", "\n").replace("\r", "\n")


def as_number(text: str) -> float | None:
    """The number that all of `text` stands for, or None if that is not certain."""
    text = re.sub(f"[{_MINUS}]", "-", text.strip())
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    try:
        # Fortran writes 1.5D+03. Python would skip an underscore anywhere.
        return None if "_" in text else float(re.sub(r"(?<=[\d.])[dD](?=[-+]?\d)", "e", text))
    except ValueError:
        return None


def _read_match(match: re.Match[str], conceal: Callable[[str], str]) -> float | str:
    """The number in a match's first group, or in all of it. Else a sentence on why there is none.

    What that sentence quotes goes through `conceal` first.
    """
    group = min(1, match.re.groups)
    found = match[group] or ""
    value = as_number(found)
    if value is None and re.search(r"\d", found):
        problem = "whose comma is ambiguous" if "," in found else "which is not a plain decimal number"
        return (
            f"The program printed {conceal(found)[:80]!r}, {problem}. Have it print numbers like "
            "1234.5, or give an `output` pattern whose group holds only the value."
        )
    if value is None or not math.isfinite(value):
        return f"The program printed {conceal(found)[:80]!r}, which is not a finite number."
    start = match.start(group) + len(found) - len(found.lstrip())
    whole = None if match.re is LAST_NUMBER else _cut_numeral(match, start, start + len(found.strip()))
    if whole and as_number(whole) != value:
        return (
            f"The program printed {conceal(whole)[:80]!r}, of which the `output` pattern takes only "
            f"{conceal(found)[:80]!r}. "
            r"Let its group take the whole number, as (\S+) does. If that part alone is the value, write "
            r"the separator next to the group, as in (\d+)/."
        )
    return value


def _cut_numeral(match: re.Match[str], start: int, end: int) -> str | None:
    """The numeral that reaches beyond `start` or `end`, unless the pattern asks for the cut."""
    text, pattern = match.string, match.re.pattern

    def asks_for(separator: str, form: str) -> bool:
        if separator == ",":  # A row's column can be picked in many ways.
            return "," in pattern
        spellings = [re.escape(separator), *([] if separator in ".+*^" else [separator])]
        return any(re.search(form.format(re.escape(spelling)), pattern) for spelling in spellings)

    for numeral in LAST_NUMBER.finditer(text, max(0, start - _CONTEXT), end + _CONTEXT):
        if numeral.start() < start < numeral.end():
            separator = text[numeral.start() : start].rstrip(" ")[-1]
            if not asks_for(separator, r"{}(?: |\\s[*+]?)?\)?\("):  # as in /(\d+) or (?<=/)(\d+)
                return numeral[0]
    if (rest := NUMERAL.match(text, start)) and rest.end() > end:
        separator = text[end : rest.end()].lstrip(" ")[0]
        if not asks_for(separator, r"\)(?:\(\?[=:]|\()?(?: |\\s[*+]?)?{}"):  # as in (\d+)/ or (\d+)(?=/)
            return rest[0]
    return None

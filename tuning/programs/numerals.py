"""Reads a number in a program's output whole, or says why it cannot.

A *numeral* is all the text that belongs to one number, whether we can read it or not: 1.5e-3 and 1'234.5, but
also 3,14 and 00:01:05. It is matched whole, since a part of it would be a wrong value.
"""

import math
import re
from collections.abc import Callable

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


def read_match(match: re.Match[str], conceal: Callable[[str], str]) -> float | str:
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

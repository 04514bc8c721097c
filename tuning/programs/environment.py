"""The values of a command's `env` may be secrets. This keeps them out of all that is stored or shown."""

import functools
import hashlib
import os
import re
from collections.abc import Collection, Iterable
from typing import Any

_WHOLE_WORD = 4  # a value this long is concealed where it stands as a word
_ANYWHERE = 8  # and this long, inside words too
_TRANSCRIPT_HEAD = re.compile(r"(\nCommand: .*\nFolder: .*\nStatus: .*)")


class Variables(dict[str, Any]):
    """A command's `env`, whose `repr` gives only the names."""

    def __repr__(self) -> str:
        return repr(placeholders(self))


def placeholders(names: Iterable[str]) -> dict[str, str]:
    return {name: f"${name}" for name in names}


def part_name(name: str) -> str:
    return f"the environment variable {name}"


@functools.lru_cache(maxsize=1024)
def slow_digest(name: str, value: str) -> str:
    """By scrypt, with the costs that its paper gives for logins, so that guessing the value is slow."""
    salt = os.fsencode(f"evotune {name}")
    return hashlib.scrypt(os.fsencode(value), salt=salt, n=2**14, r=8, p=1, dklen=8).hex()


def conceal(text: str, variables: Iterable[tuple[str, str]]) -> str:
    """Replace each value by `$NAME`. A short one, such as 1, is replaced only after `NAME=`."""
    names = {}
    for name, value in variables:
        for line in filter(None, map(str.strip, value.splitlines())):
            if len(line) < _WHOLE_WORD:
                names[len(line), rf"(?<={re.escape(name)}=){re.escape(line)}(?!\w)"] = name
            else:
                edges = ("", "") if len(line) >= _ANYWHERE else (r"(?<!\w)", r"(?!\w)")
                names[len(line), re.escape(line).join(edges)] = name
    if not names:
        return text
    keys = sorted(names, reverse=True)  # the longest first, since one value may begin with another
    pattern = "|".join(f"({pattern})" for _, pattern in keys)
    return re.sub(pattern, lambda match: f"${names[keys[(match.lastindex or 1) - 1]]}", text)


def conceal_in_error(error: str, variables: Collection[tuple[str, str]]) -> str:
    """The same for an error that was stored with the values in it. Its command line stays exact."""
    pieces = _TRANSCRIPT_HEAD.split(error, maxsplit=1)
    pieces[::2] = [conceal(piece, variables) for piece in pieces[::2]]
    return "".join(pieces)

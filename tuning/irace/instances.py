"""irace's instances. Each is a line of text: a name, then any further arguments."""

import os
import re
import shlex
from pathlib import Path

from tuning._base.errors import TuningError
from tuning._base.files import read_lines
from tuning._base.text import brief

_MEBIBYTES = 16
_LONGEST = 100_000  # characters in a line; Linux passes no argument above 128 KiB
_STRAY = re.compile("[\u201c\u201d\xa0\u200b\ufeff\x1a\x1b]")  # left by word processors and terminals


def listed_in(file: Path) -> list[str]:
    instances = []
    for place, text in read_lines(file, _MEBIBYTES):
        if len(text) > _LONGEST:
            raise TuningError(f"{place}: the line is longer than the limit of {_LONGEST:,} characters.")
        if _STRAY.search(text):
            raise TuningError(
                f"{place}: {brief(text)} holds a curly quote or an invisible character. Retype it."
            )
        instances.append(os.fsdecode(text.encode()))  # the same arguments in any locale
    if not instances:
        raise TuningError(f"{file} lists no instances.")
    return instances


def found_under(folder: Path) -> list[str]:
    """The files at any depth, in R's order. Hidden ones and stored studies are left out."""
    names = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name[0] != "." and not name.endswith(".study")]
        names += [Path(parent, name).relative_to(folder).as_posix() for name in files if name[0] != "."]
    if not names:
        raise TuningError(f"the folder {folder} holds no files.")
    # Quotes keep a name with blanks in one argument.
    return [shlex.quote(name) for name in sorted(names, key=lambda name: (name.lower(), name.swapcase()))]

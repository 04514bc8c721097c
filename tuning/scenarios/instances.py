"""Instances as the lines of a list, or as the files in a folder."""

import os
import re
from pathlib import Path

from tuning._base.errors import TuningError
from tuning._base.files import Line, read_lines
from tuning._base.text import brief

_MEBIBYTES = 16
_LONGEST = 100_000  # characters in a line; Linux passes no argument above 128 KiB
_STRAY = re.compile("[\u201c\u201d\xa0\u200b\ufeff\x1a\x1b]")  # left by word processors and terminals


def listed_in(file: Path, *, comments: bool = False) -> list[Line]:
    """With `comments`, a # and what follows it are left for the caller to judge."""
    instances = []
    for place, text in read_lines(file, _MEBIBYTES, comments=comments):
        if len(text) > _LONGEST:
            raise TuningError(f"{place}: the line is longer than the limit of {_LONGEST:,} characters.")
        if _STRAY.search(text):
            raise TuningError(
                f"{place}: {brief(text)} holds a curly quote or an invisible character. Retype it."
            )
        instances.append(Line(place, os.fsdecode(text.encode())))  # the same arguments in any locale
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
    return sorted(names, key=lambda name: (name.lower(), name.swapcase()))

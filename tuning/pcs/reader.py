"""Tells a space's format from its content, since PCS files have all kinds of extensions."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

from tuning._base.errors import TuningError, at
from tuning._base.files import read_lines, read_text
from tuning.pcs import lines, serialized
from tuning.pcs.builder import SpaceWithDefaults

_MEBIBYTES = 2

_JSON = re.compile(r'\s*+\{\s*+"[^"\n]*+"\s*+:')
_YAML = re.compile(r"^hyperparameters *+:", re.MULTILINE)


def read(source: Any) -> SpaceWithDefaults:
    """The space and the defaults of a PCS, JSON or YAML file, or of a `ConfigurationSpace`."""
    if not isinstance(source, str | PathLike):
        return serialized.build(serialized.from_object(source), "The ConfigurationSpace")
    if "\n" in str(source):
        raise TuningError("pcs.read takes the path of a file, not its text.")
    file = Path(source).expanduser()
    text, suffix = read_text(file, _MEBIBYTES), file.suffix.lower()
    if suffix == ".json" or _JSON.match(text):
        parse = serialized.from_json
    elif suffix in (".yaml", ".yml") or _YAML.search(text):
        parse = serialized.from_yaml
    else:
        return lines.build(read_lines(file, _MEBIBYTES), str(file))
    with at(file):
        data = parse(text)
    return serialized.build(data, str(file))

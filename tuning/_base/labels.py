"""Users' values as JSON: plain ones as they are, any other object by a label that outlives its process."""

import hashlib
import math
import os
import re
from typing import Any

import numpy as np

_LONGEST_LABEL = 200
_DEPTH = 3  # levels of attributes that count in an object's state


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def dump(value: Any) -> Any:
    """A JSON form from which `restore` gives back the value, or failing that its label."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, list):
        return [dump(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [dump(item) for item in value]}
    if isinstance(value, dict):
        return {"dict": [[dump(key), dump(item)] for key, item in value.items()]}
    return {"label": label(value)} | ({"state": _state(value, _DEPTH)} if _attributes(value) else {})


def _attributes(value: Any) -> dict[str, Any]:
    if hasattr(value, "__qualname__"):
        return {}
    return {name: item for name, item in getattr(value, "__dict__", {}).items() if name[:1] != "_"}


def _state(value: Any, depth: int) -> str:
    """A digest of an object's public attributes, which tells apart what its `repr` does not."""
    parts = [label(value)]
    if depth:
        parts += [f"{name}={_state(item, depth - 1)}" for name, item in _attributes(value).items()]
    return digest(repr(parts).encode())


def restore(data: Any) -> Any:
    match data:
        case list():
            return [restore(item) for item in data]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(restore(items))
        case {"dict": pairs}:
            return dict(restore(pairs))
        case {"label": text}:
            return text
    return data


def label(value: Any) -> str:
    """A short name for an object that is the same in every process."""
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, np.ndarray) and value.dtype != object:
        return f"array{value.shape} {digest(value.tobytes())}"
    if isinstance(value, set | frozenset):
        text = "{" + ", ".join(sorted(map(repr, value))) + "}"
    else:
        text = re.sub(r" at 0x[0-9a-fA-F]+", "", getattr(value, "__qualname__", None) or repr(value))
    return text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}... {digest(text.encode())}"

"""A finished study's model and findings, kept beside its journal so that they show at once.

The file holds nothing that the journal could not give again. It is used only by the release that wrote it,
and only while the study has the tests that it had then.
"""

import json
import zlib
from contextlib import suppress
from importlib import metadata
from typing import Any

from tuning.results.result import ResultData

FILE_NAME = "cache.json"


def write(result: ResultData, content: dict[str, Any]) -> None:
    assert result.path is not None
    with suppress(OSError):  # A full disk costs only time here.
        (result.path / FILE_NAME).write_text(json.dumps({"of": _key(result), **content}), encoding="utf-8")


def read(result: ResultData) -> dict[str, Any]:
    """Empty if there is none that fits."""
    if result.path is not None and result.finished:
        with suppress(OSError, ValueError, KeyError, TypeError):
            content = json.loads((result.path / FILE_NAME).read_bytes())
            if content["of"] == _key(result):
                return content
    return {}


def _key(result: ResultData) -> list[Any]:
    tests = repr([(test.candidate, test.seed, test.value) for test in result.tests])
    return [
        metadata.version("evotune"),
        result.settings.objective,
        len(result.history.stages),
        zlib.crc32(tests.encode()),
    ]

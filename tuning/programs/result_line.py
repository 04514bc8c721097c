"""The line by which a wrapper for SMAC, ParamILS or AClib reports a run.

Result of this algorithm run: STATUS, RUNTIME, RUNLENGTH, QUALITY, SEED
Result of this algorithm run: {"status": "SUCCESS", "cost": 1.5, "runtime": 0.25}
"""

import json
import re
from typing import Any

_LABEL = (
    r"^[ \t\ufeff]*+(?:final )?result (?:for|of) "
    r"(?:paramils|smac|gps|hal|this wrapper|this algorithm run)[ \t]*+:[ \t]*+"
)
CLASSIC = re.compile(rf"{_LABEL}[a-z_]++[ \t]*+,.*", re.IGNORECASE | re.MULTILINE)
ACLIB = re.compile(rf"{_LABEL}\{{.*", re.IGNORECASE | re.MULTILINE)


def entries(line: str) -> dict[str, Any]:
    """A line of either form, under AClib's keys. A classic line's values stay text, and may be too few.

    Raises a ValueError if its JSON is not valid.
    """
    text = line.partition(":")[2].strip()
    if not text.startswith("{"):
        cells = map(str.strip, text.split(",", maxsplit=4))
        return dict(zip(("status", "runtime", "runlength", "cost"), cells, strict=False))
    try:
        return dict(json.JSONDecoder().raw_decode(text)[0])
    except RecursionError:
        raise ValueError("it is nested too deeply") from None

"""The trials in a runhistory.json of SMAC3."""

import json
from pathlib import Path
from typing import Any

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.files import read_text
from tuning.api.earlier import tables
from tuning.api.earlier.conversion import Source
from tuning.core.settings import Settings

FILE_NAME = "runhistory.json"

_MEBIBYTES = 128
_KEY, _VALUE = ("config_id", "instance", "seed", "budget"), ("cost", "time", "status")
_NUMBERED = {0: "running", 1: "success", 2: "crashed", 3: "timeout", 4: "memout"}  # the statuses of 2.x
_FINISHED = {"donotadvance": "success", "stop": "success"}  # those of 1.x that only steer its search


def read(file: Path, settings: Settings) -> Source:
    if settings.maximize:
        raise TuningError(
            "SMAC minimised its costs, but this study maximises. Check `maximize`. If it is right, pass the "
            "trials as a table, with their values as the target gives them now."
        )
    text = read_text(file, _MEBIBYTES)
    try:
        history = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TuningError(f"{file} is not valid JSON: {error}.") from None
    try:
        trials = [*map(_trial, history["data"])]
        # A trial on a lower budget, as in Hyperband, is a shortened run, whose cost is another quantity.
        highest = max((trial["budget"] or 0 for trial in trials), default=0)
        full = [trial for trial in trials if (trial["budget"] or 0) == highest]
        rows = [_row(trial, history["configs"][str(trial["config_id"])]) for trial in full]
    except (LookupError, TypeError, ValueError, AttributeError):
        raise TuningError(
            f"{file} is no runhistory.json of SMAC3, and no CSV file. For a stored study, give its folder."
        ) from None
    source = tables.of_dicts(rows, settings, str(file))
    if len(full) < len(trials):
        source.unused["ran on less than SMAC's highest budget"] += len(trials) - len(full)
    return source


def _trial(entry: Any) -> dict[str, Any]:
    """Version 1 writes a key and a value, version 2 joins the two, and from 2.3 on it names their parts."""
    if isinstance(entry, dict):
        return entry
    key, value = entry if len(entry) == 2 else (entry[:4], entry[4:])
    return {"budget": None} | dict(zip(_KEY, key, strict=False)) | dict(zip(_VALUE, value[:3], strict=True))


def _row(trial: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    status, cost = trial["status"], trial["cost"]
    status = _NUMBERED[status] if checks.is_number(status) else status["__enum__"].rpartition(".")[2].lower()
    if isinstance(cost, list) and len(cost) > 1:
        raise TuningError(
            "the runhistory has several objectives, and does not name them. Pass its trials as a table, with "
            "a column for each."
        )
    row = {f"params.{name}": value for name, value in config.items()}
    row |= {"status": _FINISHED.get(status, status), "instance": trial["instance"], "seed": trial["seed"]}
    # The cost of a timeout holds SMAC's penalty, so a study of speed takes the time.
    return row | {"value": cost[0] if isinstance(cost, list) else cost, "time": trial["time"]}

"""What a wrapper's result line means for a test."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tuning._base import statuses
from tuning._base.metrics import as_real
from tuning._base.records import Outcome, Test
from tuning._base.text import brief
from tuning.programs import result_line
from tuning.programs.output import as_number
from tuning.smac.instances import name_of

ABORTED = "The wrapper reported ABORT, which stops the study."

_SATISFIABLE = {"SAT": 1.0, "SATISFIABLE": 1.0, "UNSAT": 0.0, "UNSATISFIABLE": 0.0}
_SOLVED = ("SUCCESS", *_SATISFIABLE)
# What wrappers put where they have no cost: the generic wrapper's 2^32 - 1, or SMAC3's 2^31 - 1.
_NO_COST = (2**32 - 1, 2**31 - 1)
_NOT_APPLICABLE = (0, -1)
_DECIMAL_COMMA = re.compile(r":\s*+\w+(?:, [^\s,]++){0,2}, -?\d+,\d+, ")


def outcome_of(line: str, timed: bool, seconds: float) -> Outcome:
    """The value is the runtime if `timed`, and else the quality. The wrapper itself took `seconds`."""
    printed = f"The wrapper printed {brief(line.partition(':')[2].strip())}"
    try:
        entries = result_line.entries(line)
    except ValueError as error:
        return Outcome.failure(f"{printed}, which is not valid JSON: {error}.")
    status = str(entries.get("status")).upper()
    runtime, cost = _number(entries.get("runtime")), _number(entries.get("cost"))
    has_runtime = 0 <= runtime < math.inf
    # Where quality is tuned, many wrappers give a runtime of 0. The CPU budget must still run out.
    metrics = {"time": runtime if has_runtime and (timed or runtime) else seconds}
    if status == "ABORT":
        return Outcome.failure(ABORTED)
    # An anytime solver runs into its cutoff by design, and SMAC counts the quality that it has reached.
    is_anytime = status == "TIMEOUT" and not timed and cost not in (*_NO_COST, *_NOT_APPLICABLE)
    if statuses.meaning(status) and not (is_anytime and math.isfinite(cost)):
        return Outcome(None, metrics=metrics).with_status({"status": status})
    if status not in (*_SOLVED, "TIMEOUT"):
        problem = "whose status is none of SAT, UNSAT, SUCCESS, TIMEOUT, CRASHED, MEMOUT and ABORT"
    elif result_line.CLASSIC.match(line) and "cost" not in entries:
        problem = "which lacks some of STATUS, RUNTIME, RUNLENGTH, QUALITY, SEED"
    elif _DECIMAL_COMMA.search(line) and line.count(",") > 4:
        problem = "which seems to hold a decimal comma. Have it print numbers like 1.5"
    elif timed and not has_runtime:
        problem = "whose runtime is not a finite number from 0 up"
    elif not timed and (not math.isfinite(cost) or cost in _NO_COST):
        problem = "which has no finite number as its quality or cost"
    else:
        answer = {"satisfiable": _SATISFIABLE[status]} if status in _SATISFIABLE else {}
        return Outcome(runtime if timed else cost, metrics=metrics | answer)
    return Outcome(None, "failed", f"{printed}, {problem}.", metrics=metrics)


def contradictions(tests: Iterable[Test]) -> list[str]:
    """The instances that some runs called satisfiable, and others unsatisfiable."""
    answers = defaultdict(set)
    for test in tests:
        if test.instance is not None and "satisfiable" in test.metrics:
            answers[name_of(test.instance)].add(test.metrics["satisfiable"])
    return [name for name, given in answers.items() if len(given) > 1]


def _number(entry: Any) -> float:
    """NaN for anything that is no number."""
    return (
        math.nan
        if isinstance(entry, bool)
        else as_real(as_number(entry) if isinstance(entry, str) else entry)
    )

"""A test, and what came of it."""

import math
import numbers
import traceback
from dataclasses import dataclass, field
from typing import Any, Literal, Self

Params = dict[str, Any]
Status = Literal["pending", "ok", "failed", "timeout"]
Phase = Literal["search", "validation"]

_LONGEST_ERROR = 8_000  # characters; every failure is kept, in memory and on disk


@dataclass(frozen=True, slots=True)
class Test:
    """One run of the target. Two tests are equal whatever time they took."""

    __test__ = False  # keeps pytest from collecting the class in users' test modules

    number: int  # its place in the study, from 0
    candidate: int  # the same for all tests of one vector
    params: Params
    seed: int
    instance: Any = None
    instance_index: int | None = None  # None where the study has no instances
    phase: Phase = "search"
    value: float | None = None  # None unless the status is "ok"
    status: Status = "pending"
    error: str | None = field(default=None, compare=False)  # the cause in one line, then any detail
    seconds: float = field(default=0.0, compare=False)
    receipt: str = field(default="", compare=False, repr=False)  # by which `tell` knows what `ask` gave


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a test gave: a finite value, or the cause of its failure."""

    value: float | None
    status: Status = "ok"
    error: str | None = None
    seconds: float = 0.0
    rejects: bool = False  # a failure so grave that its vector gets no more tests and ranks last

    @classmethod
    def failure(cls, cause: str, seconds: float = 0.0, status: Status = "failed") -> Self:
        if len(cause) > _LONGEST_ERROR:
            cause = f"{cause[: _LONGEST_ERROR // 2]}\n[...]\n{cause[-_LONGEST_ERROR // 2 :]}"
        return cls(None, status, cause, seconds)

    @classmethod
    def of(cls, answer: object, seconds: float = 0.0) -> Self:
        """Judge what a target returned or raised."""
        if isinstance(answer, BaseException):
            trace = "".join(traceback.format_exception(answer)) if answer.__traceback__ else ""
            return cls.failure(f"{type(answer).__name__}: {answer}\n{trace}".strip(), seconds)
        value = _as_real(answer)
        if not math.isfinite(value):
            return cls.failure(f"The target returned {answer!r}, which is not a finite number.", seconds)
        return cls(value, seconds=seconds)


def _as_real(answer: Any) -> float:
    try:
        if isinstance(answer, str | bytes | bytearray):  # float() would read it
            return math.nan
        if not isinstance(answer, numbers.Real) and hasattr(answer, "__array__") and hasattr(answer, "item"):
            return _as_real(answer.item())  # It raises unless there is exactly one element.
        return float(answer)
    except Exception:
        return math.nan

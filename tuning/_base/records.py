"""A test, and what came of it."""

import math
import numbers
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, Self

Params = dict[str, Any]
# Users never see a skipped test: it was planned, but the time ran out or the study was wound up first.
Status = Literal["pending", "ok", "failed", "timeout", "capped", "skipped"]
Phase = Literal["search", "validation"]

_LONGEST_ERROR = 8_000  # characters; every failure is kept, in memory and on disk


@dataclass(frozen=True, slots=True)
class Test:
    """One run of the target. Two tests are equal whatever the clock said of them."""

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
    limit: float | None = field(default=None, compare=False)  # the time that it may take
    metrics: dict[str, float] = field(default_factory=dict, compare=False)  # the target's named numbers
    started: datetime | None = field(default=None, compare=False)  # in UTC
    receipt: str = field(default="", compare=False, repr=False)  # by which `tell` knows what `ask` gave

    @property
    def time(self) -> float:
        """The time that the target reported, in its own unit, or else the measured seconds."""
        return self.metrics.get("time", self.seconds)

    @property
    def failed(self) -> bool:
        """A capped test has no value either, but it has not failed."""
        return self.status in ("failed", "timeout")


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a test gave: a finite value, or the cause of its failure.

    A test that reached its limit has the status "timeout". If that limit lay below the study's timeout, the
    study records it as "capped".
    """

    value: float | None
    status: Status = "ok"
    error: str | None = None
    seconds: float = 0.0
    rejects: bool = False  # a failure so grave that its vector gets no more tests and ranks last
    metrics: dict[str, float] = field(default_factory=dict)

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
        if isinstance(answer, Mapping):
            return cls._of_metrics(answer, "value", seconds)
        value = _as_real(answer)
        if not math.isfinite(value):
            return cls.failure(f"The target returned {answer!r}, which is not a finite number.", seconds)
        return cls(value, seconds=seconds)

    @classmethod
    def timed(cls, answer: object, seconds: float, limit: float) -> Self:
        """The same where the value is the test's time, so that the target need not return anything."""
        if answer is None or isinstance(answer, Mapping):
            named = dict(answer or {})
            if _as_real(named.get("time")) == math.inf > limit:
                named["time"] = limit
            key = "time" if "time" in named else None
            outcome = cls._of_metrics(named, key, seconds)
        elif (outcome := cls.of(answer, seconds)).value is not None:
            outcome = cls(seconds, seconds=seconds, metrics={"value": outcome.value})
        if outcome.metrics.get("time", seconds) >= limit:
            cause = f"The test did not finish within its limit of {limit:g}."
            return replace(outcome, value=None, status="timeout", error=cause)
        return outcome

    @classmethod
    def _of_metrics(cls, answer: Mapping[Any, Any], key: str | None, seconds: float) -> Self:
        """The value is the number under `key` or, for None, the seconds."""
        reals = {str(name): _as_real(number) for name, number in answer.items()}
        metrics = {name: real for name, real in reals.items() if math.isfinite(real)}
        if "time" in answer and metrics.get("time", -1) < 0:
            return cls.failure(f"The target's time is {answer['time']!r}, not a number from 0 up.", seconds)
        if key is not None and key not in metrics:
            cause = f"The target returned {answer!r}, which has no finite number under {key!r}."
            return replace(cls.failure(cause, seconds), metrics=metrics)
        return cls(seconds if key is None else metrics[key], seconds=seconds, metrics=metrics)


def _as_real(answer: Any) -> float:
    try:
        if isinstance(answer, str | bytes | bytearray):  # float() would read it
            return math.nan
        if not isinstance(answer, numbers.Real) and hasattr(answer, "__array__") and hasattr(answer, "item"):
            return _as_real(answer.item())  # It raises unless there is exactly one element.
        return float(answer)
    except Exception:
        return math.nan

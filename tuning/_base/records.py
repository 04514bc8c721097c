"""A test, and what came of it."""

import difflib
import math
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, Self

from tuning._base import statuses
from tuning._base.metrics import MOST_METRICS, Curve, Metrics, PairedCurve, as_real, is_list

Params = dict[str, Any]
# Users never see a skipped test: it was planned, but the time ran out or the study was wound up first.
Status = Literal["pending", "ok", "failed", "timeout", "capped", "skipped"]
TestPhase = Literal["search", "validation"]

OUTCOME_FIELDS = ("value", "status", "error", "seconds", "metrics")  # what a test keeps of its outcome
NO_TIME = "The target gave no 'time', as it did in other tests, so this run counts as having given up."

_LONGEST_ERROR = 8_000  # characters; every failure is kept, in memory and on disk
_EXPECTED = "It must return one number, or a dict of named numbers such as {'value': 0.3, 'nodes': 120}."


@dataclass(frozen=True, slots=True)
class Test:
    """One run of the target: its `params`, `seed` and `instance`, then its `value`, `status` and `error`.

    Two tests are equal whatever the clock said of them.
    """

    __test__ = False  # keeps pytest from collecting the class in users' test modules

    number: int  # its place in the study, from 0
    candidate: int  # the same for all tests of one vector
    params: Params
    seed: int
    instance: Any = None
    instance_index: int | None = None  # None where the study has no instances
    phase: TestPhase = "search"
    value: float | None = None  # None unless the status is "ok"
    status: Status = "pending"
    error: str | None = field(default=None, compare=False)  # the cause in one line, then any detail
    seconds: float = field(default=0.0, compare=False)
    limit: float | None = field(default=None, compare=False)  # the time that it may take
    metrics: Metrics = field(default_factory=dict, compare=False)  # the target's named numbers and curves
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

    def with_outcome(self, outcome: "Outcome") -> Self:
        return replace(self, **{name: getattr(outcome, name) for name in OUTCOME_FIELDS})


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a test gave: a value or metrics, or the cause of its failure.

    Whoever runs a test does not know the objective. So `value` and the status "ok" are provisional until
    `judged`, and `error` may hold details in case the objective turns out to be missing.

    A test that reached its limit has the status "timeout". If that limit lay below the study's timeout, the
    study records it as "capped".
    """

    value: float | None
    status: Status = "ok"
    error: str | None = None
    seconds: float = 0.0
    rejects: bool = False  # a failure so grave that its vector gets no more tests and ranks last
    metrics: Metrics = field(default_factory=dict)
    has_wrong_shape: bool = False  # a failure that lies in how the target is written, not in the vector
    is_reported: bool = False  # whether the status is the target's own word
    death: str = ""  # if the worker's process died: how, as the end of a sentence about it

    def with_status(self, entries: Mapping[Any, Any], conceal: Callable[[str], str] = str) -> Self:
        """A failure or a timeout if the target's own `entries` say so, whatever numbers it gave."""
        for text in statuses.texts(entries):
            if status := statuses.meaning(text):
                cause = f"The target reported the status {conceal(text)[:200]!r}."
                return type(self)(None, status, cause, self.seconds, metrics=self.metrics, is_reported=True)
        return self

    @classmethod
    def failure(cls, cause: str, seconds: float = 0.0, status: Status = "failed") -> Self:
        if len(cause) > _LONGEST_ERROR:
            cause = f"{cause[: _LONGEST_ERROR // 2]}\n[...]\n{cause[-_LONGEST_ERROR // 2 :]}"
        return cls(None, status, cause, seconds)

    @classmethod
    def of(cls, answer: object, seconds: float = 0.0) -> Self:
        """From what a target returned or raised."""
        if isinstance(answer, BaseException):
            trace = "".join(traceback.format_exception(answer)) if answer.__traceback__ else ""
            return cls.failure(f"{type(answer).__name__}: {answer}\n{trace}".strip(), seconds)
        if isinstance(answer, Mapping):
            return cls._of_metrics(answer, seconds).with_status(answer)
        if math.isfinite(value := as_real(answer)):
            return cls(value, seconds=seconds)
        if is_list(answer):
            if isinstance(curve := Curve.of(answer), PairedCurve) and curve:
                return cls(curve[-1][1], seconds=seconds, metrics={"curve": curve})
            cause = f"The target returned {answer!r:.200}, which is not a finite number. {_EXPECTED}"
            return replace(cls.failure(cause, seconds), has_wrong_shape=True)
        return cls.failure(f"The target returned {answer!r}, which is not a finite number.", seconds)

    @classmethod
    def timed(cls, answer: object, seconds: float, limit: float, knows_limit: bool = False) -> Self:
        """The same where the value is the test's time, so that the target need not return anything.

        A plain number is that time if the target `knows_limit`, and otherwise just a metric.
        """
        if knows_limit and not isinstance(answer, bool) and not math.isnan(as_real(answer)):
            answer = {"time": answer}
        outcome = cls.of({} if answer is None else answer, seconds)
        if outcome.status != "ok":
            if seconds < limit or outcome.has_wrong_shape:
                return outcome
        elif outcome.value is not None:
            outcome = replace(outcome, metrics={"value": outcome.value} | outcome.metrics)
        if outcome.metrics.get("time") == math.inf > limit:
            outcome = replace(outcome, metrics=outcome.metrics | {"time": limit})
        outcome = replace(outcome, value=None).judged(["time"])
        if outcome.metrics.get("time", seconds) >= limit:
            cause = f"The test did not finish within its limit of {limit:g}."
            return replace(outcome, value=None, status="timeout", error=cause)
        return outcome

    @classmethod
    def _of_metrics(cls, answer: Mapping[Any, Any], seconds: float) -> Self:
        if len(answer) > MOST_METRICS:
            cause = f"The target returned {len(answer)} metrics, but the limit is {MOST_METRICS}."
            return replace(cls.failure(cause, seconds), has_wrong_shape=True)
        metrics: Metrics = {
            str(name): Curve.of(given) if is_list(given) and name != "time" else as_real(given)
            for name, given in answer.items()
        }
        if metrics.get("time", 0) < 0:
            metrics["time"] = math.nan
        value = metrics.get("value")
        is_valid = isinstance(value, float) and math.isfinite(value)
        return cls(value if is_valid else None, seconds=seconds, metrics=metrics)

    def judged(self, needed: Sequence[str], value_name: str = "value") -> Self:
        """A failure unless each of the `needed` metrics is a finite number. The first becomes the value.

        `value_name` says what the provisional value measures. Other metrics are dropped if not finite.
        """
        metrics = {name: one for name, one in self.metrics.items() if one != [] and _is_kept(one)}
        if self.status != "ok":
            return replace(self, metrics=metrics)
        known = {"time": self.seconds} | self.metrics
        if self.value is not None:
            known[value_name] = self.value
            if value_name == "value" != needed[0]:
                metrics["value"] = self.value
        for name in needed:
            if not isinstance(number := known.get(name), float | int) or not math.isfinite(number):
                cause, has_wrong_shape = self._lack(name, needed)
                error = self.failure(f"{cause}\n{self.error or ''}".strip()).error
                return type(self)(None, "failed", error, self.seconds, False, metrics, has_wrong_shape)
        return replace(self, value=known[needed[0]], error=None, metrics=metrics)

    def _lack(self, name: str, needed: Sequence[str]) -> tuple[str, bool]:
        """Why a needed metric is no use, and whether the target's answer has the wrong shape."""
        if isinstance(self.metrics.get(name), Curve):
            return f"The target gave a list as {name!r}, but the study needs one number there.", True
        if name in self.metrics:
            wanted = "a number from 0 up" if name == "time" else "a finite number"
            return f"The target's {name!r} is not {wanted}.", False
        example = ", ".join(f"{one!r}: ..." for one in needed)
        if self.value is not None and "value" not in self.metrics and name != "value":
            return f"The target gave a plain number, but the study needs a dict such as {{{example}}}.", True
        spare = {one.casefold(): one for one in self.metrics if one not in needed}
        if alike := difflib.get_close_matches(name.casefold(), spare, 1, 0.85):
            return f"The study needs the metric {name!r}, but the target calls it {spare[alike[0]]!r}.", True
        if "," in name and all(part.strip() in {"time", *self.metrics} for part in name.split(",")):
            return f"{name!r} is taken as one name. Give a list of names, or repeat --objective.", True
        given = f"only {', '.join(map(repr, self.metrics)):.300}" if self.metrics else "and no other"
        advice = " Evotune measures memory only for a Command." if name == "memory" else ""
        if name == "value" and self.metrics:
            advice = " To tune one of those, name it as the objective."
        return f"The target gave no metric {name!r}, {given}.{advice}", False


def _is_kept(metric: Any) -> bool:
    return isinstance(metric, Curve) or math.isfinite(metric)

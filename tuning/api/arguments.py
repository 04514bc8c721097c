"""Checks a study's arguments, before any test is run or anything is stored."""

import dataclasses
import inspect
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple, Self

from tuning._base.errors import FlagError, TuningError
from tuning.api.earlier import Earlier, read_for_study
from tuning.core.budget import Budget
from tuning.core.history import History
from tuning.core.settings import KEYWORDS, Settings, require_positive
from tuning.estimators import Repeat
from tuning.estimators.widening import Widening
from tuning.execution import check_settings, check_target
from tuning.planning.planner import Planner
from tuning.planning.protocols import Estimator, Tuner, check_estimator
from tuning.programs import Command
from tuning.space import Space
from tuning.storage import identity
from tuning.storage.journal import exists
from tuning.tuners import DEFAULT_TUNER

# The keywords that are the user's own objects, with their defaults. All others are declared in `Settings`.
OBJECTS: dict[str, Any] = dict.fromkeys(("tuner", "estimator", "target", "callback", "earlier", "path"))
OBJECTS["accept_changed_target"] = False
DEFAULTS = {name: keyword.default for name, (_, keyword) in KEYWORDS.items()} | OBJECTS


def space_of(space: Any) -> Space:
    if not isinstance(space, Space):
        raise TuningError(f"space must be a Space, such as Space(rate=Real(0, 1)), not {space!r}.")
    return space


class Method(NamedTuple):
    tuner: Tuner
    given: Estimator | None  # by the user
    default: Estimator  # the tuner's own

    @property
    def estimator(self) -> Estimator:
        return self.default if self.given is None else self.given

    @property
    def own_estimator(self) -> dict[str, Any]:
        return identity.of_settings(self.default)

    def describe(self) -> dict[str, Any]:
        """What a journal stores. The tuner's own estimator is left out: a later release may change it."""
        estimator = None if self.estimator is self.default else identity.of_settings(self.estimator)
        return {"tuner": identity.of_settings(self.tuner), "estimator": estimator}


def method_of(tuner: Any, estimator: Any, instances: Any) -> Method:
    tuner = DEFAULT_TUNER if tuner is None else tuner
    if isinstance(tuner, type) or not isinstance(tuner, Tuner):
        raise TuningError(f"tuner must be a tuner such as CMAES(), brackets included, not {tuner!r}.")
    default: Any = getattr(tuner, "estimator", Repeat(5))
    check_estimator("estimator", default if estimator is None else estimator)
    widens = instances is not None and getattr(tuner, "widens", False)
    return Method(tuner, estimator, Widening(default) if widens else default)


def target_of(target: Any, objective: Any) -> Any:
    """With objective="time", a command that does not say what to measure has its wall time measured."""
    is_timed = objective in ("time", ["time"], ("time",))
    is_silent = type(target) is Command and target.measure == "output"
    return dataclasses.replace(target, measure="time") if is_silent and is_timed else target


def callback_of(callback: Any) -> Any:
    try:
        if callback is not None:
            inspect.signature(callback).bind("result")
    except TypeError:
        raise TuningError(f"callback must be a function of the result so far, not {callback!r}.") from None
    except ValueError:  # Compiled functions may not tell.
        pass
    return callback


@dataclass(frozen=True)
class Call:
    """The arguments of `tune` or `Study`, checked."""

    settings: Settings
    method: Method
    target: Any
    callback: Callable[[Any], Any] | None
    path: str | PathLike[str] | None
    given: dict[str, Any]  # every keyword as the user gave it, or its default

    @classmethod
    def of(cls, space: Any, **keywords: Any) -> Self:
        given = DEFAULTS | keywords
        space, path = space_of(space), given["path"]
        method = method_of(given["tuner"], given["estimator"], given["instances"])
        target = target_of(given["target"], given["objective"])
        forbidding = tuple(identity.of_function(rule) for rule in space.forbidden if callable(rule))
        settings = Settings.of(
            space, target, given, **method.describe(), forbidding=forbidding, target=None, overlap=0
        )
        if hasattr(type(target), "check_objectives"):  # An Optuna study knows which way is better.
            target.check_objectives(settings.objectives)
        lists = settings.instances, settings.test_instances
        described = identity.of_target(target, *lists, stored=path is not None, space=space)
        settings = dataclasses.replace(settings, target=described, overlap=identity.overlap(target, *lists))
        if not settings.finish and settings.budget == Budget():
            raise TuningError(
                'Give a budget: budget=500 (tests), wall_time="8h" or compute_time="100h", or several '
                "of them."
            )
        return cls(settings, method, target, callback_of(given["callback"]), path, given)

    def check_target(self, workers: Any) -> None:
        """Refuse a target that cannot take this study's tests."""
        settings = self.settings
        check_target(
            self.target, list(settings.space), instances=bool(settings.instances), timed=settings.timed
        )
        check_settings(workers, settings.timeout)

    def check_budget(self) -> None:
        """Refuse a budget that is too small for a new study. For a stored one, that means winding up."""
        is_stored = self.path is not None and exists(self.path)
        if self.settings.finish and not is_stored:
            lack = (
                "so it needs that study's path" if self.path is None else f"but there is none in {self.path}"
            )
            raise FlagError("", "finish", f" winds up a stored study, {lack}.")
        if not is_stored:
            Planner(History(self.settings), self.method.tuner, self.method.estimator).check_budget()

    def read_earlier(self) -> Earlier:
        settings = self.settings
        earlier = read_for_study(self.given["earlier"], settings, self.given["defaults"], self.path)
        if settings.geometric:
            for row, (name, *_) in itertools.product(earlier.rows, settings.objectives):
                if row.value is not None:
                    require_positive(f"an earlier test's {name}", (row.metrics or {}).get(name, row.value))
        return earlier

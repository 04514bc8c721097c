"""The contract that every tuner must keep, for authors to run in their own tests."""

import math
import random
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.records import Params, Test
from tuning.api.result import Result, load
from tuning.api.running import tune
from tuning.api.study import Study
from tuning.planning.protocols import Estimator, Tuner
from tuning.space import Choice, Integer, Real, Space
from tuning.storage.journal import FILE_NAME

__all__ = ["check_tuner"]

_PLANE = Space(x=Real(0, 1), y=Real(0, 1))
_MIXED = Space(
    strategy=Choice(["rand1", "tobest", "other"]),
    size=Integer(4, 200, log=True),
    pull=Real(0, 1, when={"strategy": ["tobest"]}),
).forbid(lambda params: params["strategy"] == "rand1" and params["size"] < 8)
_NEAR = 0.2  # to the optimum of `_bowl`; a random point is that near one time in eight


def check_tuner(tuner: Tuner, estimator: Estimator | None = None) -> None:
    """Run a tuner through small studies, and raise an AssertionError that names a promise that it breaks."""
    for check in CHECKS:
        check(Subject(tuner, estimator))


@dataclass(frozen=True)
class Subject:
    """The tuner under test."""

    tuner: Tuner
    estimator: Estimator | None = None

    @cached_property
    def minimum(self) -> int:
        return self.least_budget()

    def least_budget(self, **options: Any) -> int:
        try:
            Study(_PLANE, budget=0, seed=1, tuner=self.tuner, estimator=self.estimator, **options)
        except TuningError as error:
            if found := re.search(r"minimum is (\d+)", str(error)):
                return int(found[1])
            raise
        return 0

    def options(self, budget: int, **changes: Any) -> dict[str, Any]:
        """A tuner with a large first contest gets a larger budget."""
        budget = max(budget, 3 * self.minimum)
        return {"budget": budget, "seed": 1, "tuner": self.tuner, "estimator": self.estimator} | changes

    def tune(self, target: Callable[..., Any], space: Space, budget: int, **changes: Any) -> Result:
        return tune(target, space, progress=False, **self.options(budget, **changes))

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            raise AssertionError(f"{self.tuner!r} breaks the contract: {fault}.")


def _noise(params: Params, seed: int) -> float:
    """As in real runs, part of it is the seed's effect on all vectors alike."""
    return random.Random(seed).gauss(0, 2) + random.Random(f"{params} {seed}").gauss(0, 1)


def _distance(params: Params) -> float:
    return math.dist((params["x"], params["y"]), (0.3, 0.7))


def _bowl(params: Params, seed: int) -> float:
    return _distance(params) ** 2 + 0.005 * _noise(params, seed)


def _mixed(params: Params, seed: int) -> float:
    cost = (params["pull"] - 0.6) ** 2 if params["strategy"] == "tobest" else 1
    return float(cost + abs(params["size"] - 30) / 200 + 0.01 * _noise(params, seed))


def _trading(params: Params, seed: int) -> dict[str, float]:
    """Its front is concave, and runs along x at y = 0.7."""
    cost = 1 - (1 - params["x"]) ** 2 + 2 * (params["y"] - 0.7) ** 2
    return {"quality": params["x"] + 0.01 * _noise(params, seed), "cost": cost + 0.01 * _noise(params, -seed)}


_FRONT: dict[str, Any] = {"objective": ["quality", "cost"], "maximize": ["quality"]}
_BOUND: dict[str, Any] = {"objective": "quality", "maximize": True, "require": {"cost": (None, 0.6)}}


def solves_a_noisy_bowl(subject: Subject) -> None:
    def global_state() -> str:
        return repr((random.getstate(), np.random.get_state(legacy=False)))

    settings = repr(getattr(subject.tuner, "__dict__", None))
    subject.tune(_bowl, _PLANE, 0)  # Some libraries draw a random number when they are first imported.
    before = global_state()
    result = subject.tune(_bowl, _PLANE, 400)
    subject.require(global_state() == before, "it draws from a global random generator, not search.rng")
    subject.require(repr(getattr(subject.tuner, "__dict__", None)) == settings, "it keeps state on self")
    subject.require(_distance(result.best) < _NEAR, f"{result.best} is far from the optimum of a noisy bowl")


def _in_random_order(study: Study, workers: int, answer: Callable[[Test], Any]) -> list[Test]:
    """The history when `workers` tests are out at once. Every eleventh seed fails."""
    rng, out = random.Random(0), list[Test]()
    while not study.finished:
        while len(out) < workers and (test := study.next()):
            out.append(test)
        test = out.pop(rng.randrange(len(out)))
        study.tell(test, answer(test) if test.seed % 11 else None)
    return study.result().tests


def gives_one_history_in_any_order_of_answers(subject: Subject) -> None:
    def history(workers: int, seed: int = 1) -> list[Test]:
        study = Study(_MIXED, instances=[1, 10, 100], **subject.options(100, seed=seed))
        return _in_random_order(study, workers, lambda test: _mixed(test.params, test.seed) * test.instance)

    first = history(workers=1)
    subject.require(first == history(workers=16), "one seed gave two histories. Draw from search.rng alone")
    subject.require(first != history(workers=1, seed=2), "two seeds gave one history")


def handles_a_mixed_and_conditional_space(subject: Subject) -> None:
    result = subject.tune(_mixed, _MIXED, 300)
    is_found = result.best["strategy"] == "tobest"
    subject.require(is_found, "it missed a choice that is far better than the rest")


def _resumes(subject: Subject, target: Callable[..., Any], space: Space, **options: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        whole = subject.tune(target, space, 120, path=folder, **options)
        journal = (file := Path(folder, FILE_NAME)).read_bytes()
        for share in (0.31, 0.58, 0.87):
            file.write_bytes(journal[: int(share * len(journal))])
            resumed = subject.tune(target, space, 120, path=folder, **options)
            fault = "a resumed study went another way. Keep in search.cache only what can be rebuilt"
            subject.require(resumed.tests == whole.tests == load(folder).tests, fault)
            subject.require(resumed.front == whole.front == load(folder).front, fault)


def resumes_from_a_cut_anywhere(subject: Subject) -> None:
    _resumes(subject, _mixed, _MIXED)


def fits_every_budget_from_its_minimum(subject: Subject) -> None:
    for options in ({}, {"defaults": {"x": 1, "y": 0}}):
        least = subject.least_budget(**options)
        for budget in (*range(least, least + 12), *range(least + 12, least + 45, 4)):
            try:
                keywords = subject.options(0, **options) | {"budget": budget}
                result = tune(_bowl, _PLANE, progress=False, **keywords)
            except TuningError as error:
                raise AssertionError(f"{error} Fit the first contest into search.room.") from None
            subject.require(result.estimate and len(result.tests) <= budget, f"a budget of {budget} failed")


def ignores_scale_and_sign(subject: Subject) -> None:
    def vectors(factor: float) -> list[Params]:
        result = subject.tune(lambda p, seed: factor * _bowl(p, seed), _PLANE, 120, maximize=factor < 0)
        return [test.params for test in result.tests]

    plain = vectors(1)
    subject.require(vectors(-1) == plain, "maximising the negated values changed its history")
    # Multiplying by a power of two is exact.
    subject.require(vectors(2.0**-43) == plain, "the values' unit changed its history")


def avoids_a_region_that_fails(subject: Subject) -> None:
    result = subject.tune(lambda p, seed: None if p["x"] > 0.5 else _bowl(p, seed), _PLANE, 300)
    subject.require(_distance(result.best) < _NEAR, "it missed the optimum beside a region that fails")


def ends_on_a_constant_target_and_in_a_tiny_space(subject: Subject) -> None:
    estimate = subject.tune(lambda params, seed: 7, _PLANE, 100).estimate
    subject.require(estimate and math.isclose(estimate.mean, 7), "a constant target got no estimate")
    flags = Space(a=Choice([False, True]), b=Choice([False, True]))
    best = subject.tune(lambda p, seed: p["b"] - p["a"] + 0.05 * _noise(p, seed), flags, 150).best
    subject.require(best == {"a": True, "b": False}, "it missed the best of four vectors")


def ignores_side_metrics(subject: Subject) -> None:
    def target(params: Params, seed: int) -> dict[str, Any]:
        sides = {"time": params["x"], "curve": [seed, 1], "odd": math.nan} if seed % 3 else {}
        return {"value": _bowl(params, seed)} | sides

    plain = subject.tune(_bowl, _PLANE, 100).tests
    subject.require(subject.tune(target, _PLANE, 100).tests == plain, "side metrics changed its history")


def finds_a_front_beside_a_region_that_fails(subject: Subject) -> None:
    def target(params: Params, seed: int) -> dict[str, float] | None:
        return None if params["y"] > 0.9 else _trading(params, seed)

    result = subject.tune(target, _PLANE, 400, **_FRONT)
    subject.require(len(result.tests) <= (result.budget or 0), "it overran the budget of a front")
    places = [one.params["x"] for one in result.front if abs(one.params["y"] - 0.7) < _NEAR]
    subject.require(len(places) > 2 and max(places) - min(places) > 0.4, "it missed most of a concave front")
    seeds, *others = ([test.seed for test in one.tests if not test.failed] for one in result.front)
    is_fresh = set(seeds).isdisjoint(test.seed for test in result.tests if test.phase == "search")
    subject.require(seeds and is_fresh and others == [seeds] * len(others), "its front was not validated")


def meets_a_requirement_that_binds(subject: Subject) -> None:
    best = subject.tune(_trading, _PLANE, 300, **_BOUND).best
    cost = 1 - (1 - best["x"]) ** 2 + 2 * (best["y"] - 0.7) ** 2
    subject.require(cost <= 0.6, "its winner misses a requirement")
    subject.require(best["x"] > 0.2, "its winner gives up far more than a requirement asks")  # 0.37 would do


def repeats_and_resumes_with_trade_offs(subject: Subject) -> None:
    def history(workers: int) -> list[Test]:
        study = Study(_PLANE, **subject.options(100, **_FRONT, require=_BOUND["require"]))
        return _in_random_order(study, workers, lambda test: _trading(test.params, test.seed))

    subject.require(history(workers=1) == history(workers=16), "one seed gave two histories of a front")
    _resumes(subject, _trading, _PLANE, **_FRONT)


CHECKS = (
    solves_a_noisy_bowl,
    gives_one_history_in_any_order_of_answers,
    handles_a_mixed_and_conditional_space,
    resumes_from_a_cut_anywhere,
    fits_every_budget_from_its_minimum,
    ignores_scale_and_sign,
    avoids_a_region_that_fails,
    ends_on_a_constant_target_and_in_a_tiny_space,
    ignores_side_metrics,
    finds_a_front_beside_a_region_that_fails,
    meets_a_requirement_that_binds,
    repeats_and_resumes_with_trade_offs,
)

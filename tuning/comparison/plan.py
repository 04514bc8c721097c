"""What all repeats of a comparison share: the task, the budget, the seeds and the scoring tests."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from tuning._base import labels
from tuning._base.errors import TuningError, at
from tuning._base.records import Test
from tuning.api import arguments
from tuning.api.arguments import Method
from tuning.api.study import Study
from tuning.comparison import budgets
from tuning.core import pairs
from tuning.core.budget import Budget
from tuning.core.setup import Setup
from tuning.execution import Target

Sitting = Literal["first", "second"]  # all winners sit the first set of tests; the best, a second too

DEFAULTS = "Defaults"  # the reference row's name
_CURVE_TESTS = 10


@dataclass(frozen=True)
class Plan:
    target: Target
    setup: Setup  # its tuner and estimator mean nothing here
    variants: dict[str, Method]
    budget: Budget
    scoring: int
    checkpoints: int
    timeout: float | None

    def seed(self, *purpose: object) -> int:
        """A seed that depends on the comparison's and on nothing else, such as the number of repeats."""
        return int(labels.digest(repr((self.setup.seed, *purpose)).encode()), 16) % 2**48

    def study(self, variant: str, number: int, path: Path | None = None) -> Study:
        """A repeat's search. It gets the whole budget, and is not told the defaults."""
        setup, method = self.setup, self.variants[variant]
        return Study(
            setup.space,
            **self.budget.keywords(),
            seed=self.seed("repeat", number),
            tuner=method.tuner,
            estimator=method.given,
            objective=setup.objective,
            capping=setup.capping,
            maximize=setup.maximize,
            instances=setup.instances or None,
            deterministic=setup.deterministic,
            validation=0,
            utility="mean" if setup.quantile is None else setup.quantile,
            penalty=setup.penalty,
            timeout=setup.timeout,
            path=path,
            target=self.target,
            accept_changed_target=True,  # the comparison's folder has judged that
        )

    @cached_property
    def tests(self) -> dict[Sitting, list[Test]]:
        """The scoring tests, without params and never capped. More `scoring` only lengthens the lists."""
        setup = self.setup
        instances = setup.test_instances or setup.instances
        skipped = len(setup.all_instances) - len(instances)
        sittings: tuple[Sitting, ...] = ("first", "second")
        return {
            sitting: [
                dataclasses.replace(test, instance_index=test.instance_index + skipped)
                if test.instance_index is not None
                else test
                for test in pairs.fresh_tests({}, self.scoring, self.seed(sitting), instances)
            ]
            for sitting in sittings
        }

    @property
    def curve_tests(self) -> int:
        """How many of the scoring tests each point of an anytime curve gets."""
        instances = self.setup.test_instances or self.setup.instances
        return min(self.scoring, max(_CURVE_TESTS, len(instances)))

    @cached_property
    def marks(self) -> list[float]:
        """The tests or the time spent at which incumbents are scored."""
        return budgets.marks(self.budget, self.checkpoints)


def variants_of(variants: Any, instances: Any) -> dict[str, Method]:
    """Tuners and estimators by name, from a dict or a list of pairs."""
    named = list(variants.items()) if isinstance(variants, Mapping) else variants
    if not isinstance(named, list | tuple) or not all(_is_pair(pair) for pair in named):
        raise TuningError(f"variants must be a dict such as {{'CMA-ES': CMAES()}}, not {variants!r}.")
    if not named:
        raise TuningError("variants is empty: name the tuners to compare, as in {'CMA-ES': CMAES()}.")
    methods: dict[str, Method] = {}
    for name, method in named:
        if not isinstance(name, str) or not name.strip():
            raise TuningError(f"A variant's name must be text, not {name!r}.")
        if any(name.split() == other.split() for other in methods):
            raise TuningError(f"variants has the duplicate name {name!r}: give each variant its own.")
        with at(f"Variant {name!r}"):
            tuner, estimator = method if _is_pair(method) else (method, None)
            methods[name] = arguments.method_of(tuner, estimator, instances)
    return methods


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2


def check_variants(plan: Plan) -> None:
    """Refuse, before any test, what a variant's study would refuse."""
    if plan.setup.defaults is not None and DEFAULTS in plan.variants:
        raise TuningError(f"The name {DEFAULTS!r} is taken by the row for defaults=: rename that variant.")
    for name in plan.variants:
        try:
            plan.study(name, 1)
        except TuningError as error:
            raise TuningError(f"Variant {name!r}: {error}") from None
        except Exception:
            continue  # A tuner's own fault may depend on the seed. The repeats that meet it will show it.

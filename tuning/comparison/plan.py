"""What all repeats of a comparison share: the task, the budget, the seeds and the scoring tests."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

from tuning._base.errors import TuningError, at
from tuning._base.records import Test
from tuning.api import arguments
from tuning.api.arguments import Method
from tuning.comparison import budgets
from tuning.core import pairs
from tuning.core.budget import Budget
from tuning.core.settings import Settings
from tuning.execution import Target

# The first round scores every winner, and the second scores the best ten again. It is stored as "sitting".
ScoringRound = Literal["first", "second"]

DEFAULTS = "Defaults"  # the reference row's name
_CURVE_TESTS = 10


@dataclass(frozen=True)
class Plan:
    target: Target
    settings: Settings  # its tuner and estimator mean nothing here
    variants: dict[str, Method]
    budget: Budget
    scoring: int
    checkpoints: int
    timeout: float | None
    given: dict[str, Any]  # the keywords that all studies share

    def seed(self, *purpose: object) -> int:
        """A seed that depends on the comparison's and on nothing else, such as the number of repeats."""
        return pairs.derived_seed(self.settings.seed, *purpose)

    def keywords(self, variant: str, number: int) -> dict[str, Any]:
        """Those of a repeat's study. It gets the whole budget, and is not told the defaults."""
        settings, method = self.settings, self.variants[variant]
        return self.given | {
            "seed": self.seed("repeat", number),
            "tuner": method.tuner,
            "estimator": method.given,
            "capping": settings.capping,
            "instances": settings.instances or None,
            "defaults": None,
            "validation": 0,
            "accept_changed_target": True,  # the comparison's folder has judged that
        }

    def check(self, variant: str, number: int) -> None:
        arguments.Call.of(self.settings.space, **self.keywords(variant, number)).check_budget()

    @cached_property
    def tests(self) -> dict[ScoringRound, list[Test]]:
        """The scoring tests, without params and never capped. More `scoring` only lengthens the lists."""
        rounds = get_args(ScoringRound)
        return {one: pairs.validation_tests(self.settings, self.scoring, self.seed(one)) for one in rounds}

    @property
    def curve_tests(self) -> int:
        """How many of the scoring tests each point of an anytime curve gets."""
        instances = self.settings.test_instances or self.settings.instances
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
    if plan.settings.defaults is not None and DEFAULTS in plan.variants:
        raise TuningError(f"The name {DEFAULTS!r} is taken by the row for defaults=: rename that variant.")
    for name in plan.variants:
        try:
            plan.check(name, 1)
        except TuningError as error:
            raise TuningError(f"Variant {name!r}: {error}") from None
        except Exception:
            continue  # A tuner's own fault may depend on the seed. The repeats that meet it will show it.

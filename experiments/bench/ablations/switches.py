"""How to switch each heuristic off. No other part of the benchmark knows the internals of `tuning`."""

import contextlib
import copy
import math
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest.mock import patch

from tuning.core.earlier import Earlier
from tuning.tuners.noisy_kriging.acquisition import _KAPPA


class Switch(NamedTuple):
    target: str  # a name within `tuning`
    replace: Callable[[Any], Any]  # gives what stands in for the target, from the target itself
    benchmarks: tuple[str, ...]  # those on which the heuristic can act


def _value(value: Any) -> Callable[[Any], Any]:
    return lambda _: value


def _returns(value: Any) -> Callable[[Any], Any]:
    return _value(lambda *_: value)


def _as_if_after_a_duel(rung: Any) -> Any:
    """Tests are kept back only after a rung of more than two entrants."""

    def replacement(race: Any, entrants: list[int]) -> Any:
        race = copy.copy(race)
        race._rungs = [copy.copy(step) for step in race._rungs]
        for step in race._rungs:
            step.entrants = step.entrants[:2]
        return rung(race, entrants)

    return replacement


def _only_once(screening: Any) -> Any:
    return lambda race: None if race._done else screening(race)


def _blind_to_earlier_tests(propose: Any) -> Any:
    """The study still starts from the best earlier vectors."""

    def replacement(tuner: Any, search: Any) -> Any:
        with patch.object(search._history, "earlier", Earlier()):
            return propose(tuner, search)

    return replacement


def _blind_to_timeouts(first_pair: Any) -> Any:
    def replacement(now: Any) -> Any:
        with patch.object(now.history.observations.capping, "incumbent_timeouts", []):
            return first_pair.fget(now)

    return property(replacement)


_RACE, _CAPPING, _TUNER = "planning.final_race.", "planning.capping.", "tuners.noisy_kriging."
_TAILS, _FAILURES = ("tails", "tails_random"), ("failures", "failures_random")
_FINALS = (*_TAILS, *_FAILURES, "bowls_random")
_TIMED = ("speed", "speed_random")  # What saves time can show only under a budget of time.
_SPEED = (*_TIMED, "hangs", "hangs_random")

SWITCHES = {
    "returning_finalists": Switch(_RACE + "_Race._returning", _returns([]), _FINALS),
    "kept_back_rung": Switch(_RACE + "_Race._rung", _as_if_after_a_duel, (*_FINALS, "hangs_random")),
    "screening_bisection": Switch(_RACE + "_Race._screening", _only_once, _FAILURES),
    "two_task_kernel": Switch(
        _TUNER + "NoisyKriging.propose", _blind_to_earlier_tests, ("earlier_half", "earlier_misleading")
    ),
    "tails_in_final_race": Switch("core.tails._fit", _returns(None), _TAILS),
    "tail_correction": Switch("models.tails.Tails.of", _returns(None), ("tails", "hangs", "spiky_fronts")),
    "capping": Switch(_CAPPING + "AdaptiveCapping.of", _value(lambda limits, *_: limits._timeout), _TIMED),
    "first_limit": Switch(_CAPPING + "_HALVINGS", _value(0), _TIMED),
    "modelled_best_time": Switch("models.surrogate.Surrogate.best_time", _value(None), ("speed", "hangs")),
    "unstuck_instances": Switch(_CAPPING + "AdaptiveCapping._unstuck", _value({}), (*_TIMED, "colouring")),
    "incumbent_checks": Switch(_CAPPING + "AdaptiveCapping.incumbent_check", _returns([]), _SPEED),
    "uncapped_incumbent": Switch(_CAPPING + "_may_run_in_full", _returns(False), _SPEED),
    "settling": Switch(_CAPPING + "_SETTLED", _value(0), _TIMED),
    "stretch": Switch(_CAPPING + "_MOST_STRETCH", _value(1), _SPEED),
    "bound_on_stretch": Switch(_CAPPING + "_MOST_STRETCH", _value(math.inf), _SPEED),
    "stretch_after_timeouts": Switch(_CAPPING + "_RECENT", _value(0), _SPEED),
    "outgrown_caps": Switch(_CAPPING + "outgrown", _returns([]), _SPEED),
    "gradual_reruns": Switch(_CAPPING + "_GROWTH", _value(math.inf), _SPEED),
    "reruns_in_search": Switch(_CAPPING + "reruns", _returns([]), _SPEED),
    "allowance_for_reruns": Switch(_CAPPING + "_can_afford", _returns(True), _TIMED),
    "least_allowance": Switch(_CAPPING + "_RERUN_TIMEOUTS", _value(0), ("hangs", "hangs_random")),
    "overrun": Switch("core.scores.overrun", _returns(0.0), _SPEED),
    "pair_of_timeout": Switch(
        "planning.decision.Decision.first_pair", _blind_to_timeouts, ("speed_random", "hangs_random")
    ),
    "reruns_in_final_race": Switch("planning.rungs._Rung._misleading_bounds", _returns([]), _SPEED),
    "control_tests": Switch("planning.controls.for_failed_pairs", _returns([]), _FAILURES),
    "heavy_instances": Switch(_RACE + "_heavy_instances", _returns([]), ("heavy", "heavy_random")),
    "other_basins": Switch(_TUNER + "multistart.allot", _returns([]), ("basins",)),
    "failing_instances": Switch(_TUNER + "design._FAILURE_SHARE", _value(0), ("unsolved",)),
    "pooled_instances": Switch("models.process._POOLED", _value(0), ("skewed",)),
    "falling_kappa": Switch(_TUNER + "acquisition._LAST_KAPPA", _value(_KAPPA), ("speed", "skewed")),
    "cost_model": Switch(_TUNER + "costs.Costs.of", _returns(None), ("costly",)),
    "polished_front": Switch(_TUNER + "trade_offs._polished", _value(lambda _, at, __: at[:0]), ("fronts",)),
}


@contextlib.contextmanager
def switched_off(*names: str) -> Iterator[None]:
    """Studies in this process run without these heuristics."""
    with contextlib.ExitStack() as stack:
        for name in names:
            target = f"tuning.{SWITCHES[name].target}"
            stack.enter_context(patch(target, SWITCHES[name].replace(pkgutil.resolve_name(target))))
        yield

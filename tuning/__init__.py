"""Evotune's design layer: it finds good parameters for a stochastic algorithm in few runs."""

from tuning.break_even import BreakEven, break_even
from tuning.comparison import Comparison, compare
from tuning.errors import Interrupted, TuningError
from tuning.estimators import Estimator, Progress, Race, Racing, Repeat, Sharpening
from tuning.programs import Command
from tuning.records import Test
from tuning.results.result import Result
from tuning.space import Choice, Integer, Real, Rule, Space
from tuning.statistics.estimate import Estimate
from tuning.storage.resuming import load
from tuning.study.running import estimate, tune
from tuning.study.study import Study
from tuning.tuners import CMAES, REVAC, SPO, Contest, RandomSearch, Search, Tuner

__all__ = [
    "CMAES",
    "REVAC",
    "SPO",
    "BreakEven",
    "Choice",
    "Command",
    "Comparison",
    "Contest",
    "Estimate",
    "Estimator",
    "Integer",
    "Interrupted",
    "Progress",
    "Race",
    "Racing",
    "RandomSearch",
    "Real",
    "Repeat",
    "Result",
    "Rule",
    "Search",
    "Sharpening",
    "Space",
    "Study",
    "Test",
    "Tuner",
    "TuningError",
    "break_even",
    "compare",
    "estimate",
    "load",
    "tune",
]

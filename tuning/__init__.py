"""Evotune's design layer: it finds good parameters for a stochastic algorithm in few runs."""

import importlib
from types import ModuleType

from tuning.break_even import BreakEven, break_even
from tuning.comparison import Comparison, compare, rank_tasks
from tuning.errors import Interrupted, TuningError
from tuning.estimators import Estimator, Progress, Race, Racing, Repeat, Sharpening
from tuning.measured import Ablation, Scan, ablation, scan, survey
from tuning.programs import Command
from tuning.records import Test
from tuning.results.result import Result
from tuning.space import Choice, Integer, Real, Rule, Space
from tuning.statistics.estimate import Estimate
from tuning.storage.resuming import load
from tuning.study.running import estimate, tune
from tuning.study.study import Study
from tuning.tuners import CMAES, REVAC, SPO, Contest, NoisyKriging, RandomSearch, Search, Tuner

__all__ = [
    "CMAES",
    "REVAC",
    "SPO",
    "Ablation",
    "BreakEven",
    "Choice",
    "Command",
    "Comparison",
    "Contest",
    "Estimate",
    "Estimator",
    "Integer",
    "Interrupted",
    "NoisyKriging",
    "Progress",
    "Race",
    "Racing",
    "RandomSearch",
    "Real",
    "Repeat",
    "Result",
    "Rule",
    "Scan",
    "Search",
    "Sharpening",
    "Space",
    "Study",
    "Test",
    "Tuner",
    "TuningError",
    "ablation",
    "break_even",
    "compare",
    "estimate",
    "load",
    "rank_tasks",
    "scan",
    "survey",
    "tune",
]


def __getattr__(name: str) -> ModuleType:
    """`tuning.irace` loads on first use, since every worker process pays for what this module imports."""
    if name != "irace":
        raise AttributeError(f"module 'tuning' has no attribute {name!r}")
    return importlib.import_module("tuning.irace")

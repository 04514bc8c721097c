"""Evotune's design layer: it finds good parameters for a stochastic algorithm in few runs."""

import importlib
from types import ModuleType

from tuning._base.errors import Interrupted, TuningError
from tuning._base.records import Test
from tuning.api.break_even import BreakEven, break_even
from tuning.api.measured import Ablation, Scan, ablation, scan, survey
from tuning.api.result import Result, load
from tuning.api.running import estimate, tune
from tuning.api.study import Study
from tuning.comparison import Comparison, compare, rank_tasks
from tuning.core.protocols import Contest, Estimator, Progress, Race, Search, Tuner
from tuning.estimators import Racing, Repeat, Sharpening
from tuning.models.estimate import Estimate
from tuning.programs import Command
from tuning.space import Choice, Integer, Real, Rule, Space
from tuning.tuners import CMAES, REVAC, SPO, NoisyKriging, RandomSearch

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
    """Two subpackages load on first use, since every worker process pays for what this module imports."""
    if name not in ("irace", "testing"):
        raise AttributeError(f"module 'tuning' has no attribute {name!r}")
    return importlib.import_module(f"tuning.{name}")

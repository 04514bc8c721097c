from . import comparison as comparison
from . import irace as irace
from . import optuna as optuna
from . import pcs as pcs
from . import smac as smac
from . import testing as testing
from ._base.errors import Interrupted, TuningError
from ._base.records import Test
from .api.area import area
from .api.break_even import BreakEven, break_even
from .api.estimating import estimate, evaluate
from .api.evaluation import Evaluation
from .api.measured import Ablation, Scan, ablation, scan, survey
from .api.result import Result, load
from .api.running import tune
from .api.study import Study
from .benchmarking import Algorithm, Benchmark, benchmark
from .comparison import Comparison, compare, rank_tasks
from .estimators import Racing, Repeat, Sharpening
from .models.estimate import Estimate
from .planning.protocols import Contest, Estimator, Progress, Race, Search, Tuner
from .programs import Command
from .results.front import TradeOff
from .space import Choice, Integer, Real, Rule, Space
from .specialising import Specialisation, specialise
from .tuners import CMAES, REVAC, SPO, NoisyKriging, RandomSearch

__all__ = [
    "CMAES",
    "REVAC",
    "SPO",
    "Ablation",
    "Algorithm",
    "Benchmark",
    "BreakEven",
    "Choice",
    "Command",
    "Comparison",
    "Contest",
    "Estimate",
    "Estimator",
    "Evaluation",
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
    "Specialisation",
    "Study",
    "Test",
    "TradeOff",
    "Tuner",
    "TuningError",
    "ablation",
    "area",
    "benchmark",
    "break_even",
    "compare",
    "estimate",
    "evaluate",
    "load",
    "rank_tasks",
    "scan",
    "specialise",
    "survey",
    "tune",
]

"""The modular CMA-ES of `modcma`, on the 24 BBOB functions of `ioh` in five dimensions.

An instance is a function with one of its shifts and rotations. The cost is the number of decades by which
the best value, after a fixed number of evaluations, misses the precision of 1e-8. `mu_share` is `mu0` over
`lambda0`. The learning rates follow the library's formulas unless `learning_rates` is "given".

Modules that carry state from one run to the next are left out: COTN, PSR, SA and sequential selection.
"""

import functools
import math
from typing import Any

from experiments.suite.solvers.common import Options, fields
from experiments.suite.task import Task
from tuning import Choice, Integer, Real
from tuning._base.records import Params

PACKAGES = ("modcma", "ioh")
_FUNCTIONS, _DIMENSIONS, _EVALUATIONS, _PRECISION = 24, 5, 1_000, 1e-8
_FLAG = (False, True)
_GIVEN = {"learning_rates": ["given"]}
_MATRICES = ("COVARIANCE", "NONE", "MATRIX", "SEPARABLE", "CHOLESKY", "CMSA", "NATURAL_GRADIENT")
_DISTRIBUTIONS = ("GAUSSIAN", "SCALED_UNIFORM", "LAPLACE", "LOGISTIC", "CAUCHY", "DOUBLE_WEIBULL")
_CORRECTIONS = ("NONE", "MIRROR", "UNIFORM_RESAMPLE", "SATURATE", "TOROIDAL")

_OPTIONS: Options = {
    "lambda0": (Integer(4, 100, log=True), 8),
    "mu_share": (Real(0.1, 0.5), 0.5),
    "sigma0": (Real(0.1, 5, log=True), 2.0),
    "elitist": (Choice(_FLAG), False),
    "active": (Choice(_FLAG), False),
    "orthogonal": (Choice(_FLAG), False),
    "threshold_convergence": (Choice(_FLAG), False),
    "sample_sigma": (Choice(_FLAG), False),
    "weights": (Choice(("DEFAULT", "EQUAL", "EXPONENTIAL")), "DEFAULT"),
    "sampler": (Choice(("UNIFORM", "SOBOL", "HALTON")), "UNIFORM"),
    "sample_transformation": (Choice(_DISTRIBUTIONS), "GAUSSIAN"),
    "mirrored": (Choice(("NONE", "MIRRORED", "PAIRWISE")), "NONE"),
    "ssa": (Choice(("CSA", "TPA", "MSR", "XNES", "MXNES", "LPXNES", "SR")), "CSA"),
    "matrix_adaptation": (Choice(_MATRICES), "COVARIANCE"),
    "bound_correction": (Choice(_CORRECTIONS), "NONE"),
    "restart_strategy": (Choice(("NONE", "RESTART", "IPOP", "BIPOP")), "NONE"),
    "learning_rates": (Choice(("formulas", "given")), "formulas"),
    "cs": (Real(0.02, 1, log=True, when=_GIVEN), None),
    "cc": (Real(0.02, 1, log=True, when=_GIVEN), None),
    "c1": (Real(0.001, 0.4, log=True, when=_GIVEN), None),
    "cmu": (Real(0.001, 0.5, log=True, when=_GIVEN), None),
}


@functools.cache
def _function(number: int) -> Any:
    import ioh

    return ioh.get_problem(number % _FUNCTIONS + 1, number // _FUNCTIONS + 1, _DIMENSIONS)


def decades(settings: Params, seed: int, number: int) -> float:
    """The cost of a run with these of the library's settings."""
    from modcma import c_maes

    function = _function(number)
    function.reset()
    c_maes.utils.set_seed(seed % 2**31)
    stop = {"budget": _EVALUATIONS, "target": function.optimum.y + _PRECISION}
    c_maes.ModularCMAES(c_maes.settings_from_dict(_DIMENSIONS, **settings, **stop)).run(function)
    return math.log10(max((function.state.current_best.y - function.optimum.y) / _PRECISION, 1))


def _target(params: Params, seed: int, number: int) -> float:
    settings = {name: value for name, value in params.items() if name not in ("mu_share", "learning_rates")}
    return decades(settings | {"mu0": max(1, int(params["mu_share"] * params["lambda0"]))}, seed, number)


TASK = Task("modcma", _target, penalty=20.0, runs=384, **fields(_OPTIONS, 2 * _FUNCTIONS, 8 * _FUNCTIONS))

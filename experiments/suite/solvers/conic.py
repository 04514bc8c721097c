"""The conic solver SCS, on linear, quadratic and second-order cone programs. Work is its iterations.

SCS draws no random numbers. So an instance fixes the matrices, and the seed draws the vectors, as when one
model is solved each day with new data. The tolerances keep their defaults.
"""

import functools
import math
from typing import Any

import numpy as np
from scipy import sparse

from experiments.suite.solvers.common import Options, fields, size
from experiments.suite.speed.task import TimedTask
from tuning import Choice, Integer, Real
from tuning._base.records import Params

PACKAGES = ("scs",)
_CUTOFF = 3_000
_FLAG = (False, True)
_ACCELERATED = {"acceleration_lookback": [2, 3, 5, 10, 15, 20]}

_OPTIONS: Options = {
    "alpha": (Real(0.5, 1.95), 1.5),
    "rho_x": (Real(1e-8, 1, log=True), 1e-6),
    "scale": (Real(1e-3, 100, log=True), 0.1),
    "normalize": (Choice(_FLAG), True),
    "adaptive_scale": (Choice(_FLAG), True),
    "adaptive_diag_scale": (Choice((0, 1), when={"adaptive_scale": [True]}), 1),
    "acceleration_lookback": (Choice((0, *_ACCELERATED["acceleration_lookback"]), ordered=True), 10),
    "acceleration_interval": (Integer(1, 50, log=True, when=_ACCELERATED), 5),
    "acceleration_type_1": (Choice((0, 1), when=_ACCELERATED), 1),
    "acceleration_regularization": (Real(1e-14, 1e-2, log=True, when=_ACCELERATED), 1e-8),
    "acceleration_relaxation": (Real(0.1, 1.9, when=_ACCELERATED), 1.0),
}


@functools.cache
def _matrices(number: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The matrices A and P of a problem in SCS's form, and its cone. The rows and columns differ in scale."""
    rng, columns = np.random.default_rng([30, number]), size(number, 30, 80)
    rows = 2 * columns
    entries = rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < 4 / columns)
    entries += np.tile(np.eye(columns), (2, 1))
    entries *= rng.lognormal(0, 1.3, (rows, 1)) * rng.lognormal(0, 1.3, columns)
    matrices = {"A": sparse.csc_matrix(entries)}
    if number % 3 == 1:
        curvatures = rng.lognormal(-2, 2, columns) * (rng.random(columns) < 0.5)
        matrices["P"] = sparse.diags(curvatures, format="csc")
    cones = [3] * (rows // 6) if number % 3 == 2 else []
    equations = columns // 5
    return matrices, {"z": equations, "l": rows - equations - sum(cones), "q": cones}


def problem(seed: int, number: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """SCS's data and cone. Points inside the cone and its dual are planted, so an optimum exists."""
    rng, (matrices, cone) = np.random.default_rng(seed), _matrices(number)
    matrix = matrices["A"]
    slack, dual = rng.uniform(0, 1, (2, matrix.shape[0]))
    slack[: cone["z"]] = 0
    for point in (slack, dual):
        point[cone["z"] + cone["l"] :: 3] += math.sqrt(2)  # at least the norm of the next two entries
    return matrices | {"b": matrix @ rng.normal(size=matrix.shape[1]) + slack, "c": -matrix.T @ dual}, cone


def solve(params: Params, seed: int, number: int, *, limit: float) -> dict[str, float]:
    import scs

    fixed = {"max_iters": math.ceil(limit), "linear_solver": "qdldl", "verbose": False}
    info = scs.SCS(*problem(seed, number), **fixed, **params).solve()["info"]
    return {"time": min(info["iter"], limit) if info["status_val"] == scs.SOLVED else limit}


TASK = TimedTask("scs", solve, cutoff=_CUTOFF, **fields(_OPTIONS))

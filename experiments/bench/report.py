"""`python -m experiments bench report`"""

import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from threadpoolctl import threadpool_limits
from typer import Option

import tuning
from experiments.tasks import EA_SPACE
from tuning import Command, Real, Space, survey
from tuning._base.records import Test


def main(
    tests: int = 1_000,
    tuner: Annotated[str | None, Option(help="A tuner's class name. A survey has the most vectors.")] = None,
    parameters: Annotated[
        int, Option(min=6, help="Those beyond the first six have ever smaller effects.")
    ] = 6,
    seed: int = 1,
) -> None:
    """Time the report of a stored study, and of one ten times as large, beside one scikit-learn Kriging fit.

    Each report is made by a new process on one thread. Its CPU seconds and its peak resident memory include
    Python's start, the imports and the loading of the study. The fit is always in six parameters.
    """
    space = Space({**EA_SPACE, **{f"x{number}": Real(0, 1) for number in range(len(EA_SPACE), parameters)}})
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        start = time.process_time()
        _scikit_learn(tests, seed)
        peer = time.process_time() - start
        print(f"scikit-learn's fit on {tests} points: {peer:.2f} s")
        print(f"{'Tests':>7}{'Seconds':>9}{'Of the fit':>12}{'Peak MB':>9}{'File MB':>9}")
        for budget in (tests, 10 * tests):
            study, page = Path(folder, str(budget)), Path(folder, "report.html")
            options: Any = {"budget": budget, "seed": seed, "path": study}
            if tuner is None:
                survey(_target, space, **options)
            else:
                tuning.tune(_target, space, tuner=getattr(tuning, tuner)(), **options)
            seconds, peak = _cost_of_report(study, page)
            size = page.stat().st_size
            print(f"{budget:7}{seconds:9.2f}{seconds / peer:12.2f}{peak / 1e6:9.0f}{size / 1e6:9.2f}")


def _cost_of_report(study: Path, page: Path) -> tuple[float, float]:
    """CPU seconds and peak bytes, as Evotune measures them for any program."""
    code = "import sys, tuning; tuning.load(sys.argv[1]).report(sys.argv[2]); print(0)"
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    outcome = Command([sys.executable, "-c", code, study, page], env=threads).run(Test(0, 0, {}, 0)).outcome
    if outcome.error:
        raise tuning.TuningError(outcome.error)
    return outcome.metrics["cpu_time"], outcome.metrics["memory"]


def _target(params: dict[str, Any], seed: int) -> float:
    """A quick stand-in for the paper's EA, with a narrow valley and values over orders of magnitude."""
    point = EA_SPACE.encode(params)
    noise = np.random.default_rng([seed, *point.view(np.uint64).tolist()]).normal(0, 0.3)
    distance = np.log((point[4] + 0.01) / 0.06) ** 2 + 8 * (point[5] - 0.6) ** 2 + point[0] * point[2]
    extra = np.array(list(params.values())[len(EA_SPACE) :])
    distance += (extra - 0.3) ** 2 @ (8 / np.arange(1, len(extra) + 1))
    return float((0.05 + distance**2) * np.exp(noise))


def _scikit_learn(count: int, seed: int) -> None:
    """A Matern 5/2 kernel with a length for each parameter and a noise term, fitted once with no restart."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    points = np.random.default_rng(seed).random((count, len(EA_SPACE)))
    values = np.log([_target(EA_SPACE.decode(point), seed) for point in points])
    kernel = ConstantKernel() * Matern(np.ones(len(EA_SPACE)), (0.01, 100), nu=2.5) + WhiteKernel(0.1)
    with warnings.catch_warnings(
        action="ignore"
    ):  # a parameter without effect drives its length to the bound
        GaussianProcessRegressor(kernel, normalize_y=True).fit(points, values)

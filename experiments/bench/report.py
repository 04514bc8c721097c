"""`python -m experiments bench report`"""

import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from threadpoolctl import threadpool_limits
from typer import Option

import tuning
from experiments.tasks import EA_SPACE
from tuning import survey


def main(
    tests: int = 1_000,
    tuner: Annotated[str | None, Option(help="A tuner's class name. A survey has the most vectors.")] = None,
    seed: int = 1,
) -> None:
    """Time the report of a stored study, and of one ten times as large, beside one scikit-learn Kriging fit.

    Times are CPU seconds on one thread, with imports done. Memory is the peak that Python and numpy allocate.
    """
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        page = Path(folder, "report.html")

        def reporter(budget: int) -> Callable[[], Any]:
            path = Path(folder, str(budget))
            options: Any = {"budget": budget, "seed": seed, "path": path}
            if tuner is None:
                survey(_target, EA_SPACE, **options)
            else:
                tuning.tune(_target, EA_SPACE, tuner=getattr(tuning, tuner)(), **options)
            return lambda: tuning.load(path).report(page)

        reporter(100)()
        peer = _seconds(lambda: _scikit_learn(tests, seed))
        print(f"scikit-learn's fit on {tests} points: {peer:.2f} s")
        print(f"{'Tests':>7}{'Seconds':>9}{'Of the fit':>12}{'Peak MB':>9}{'File MB':>9}")
        for budget in (tests, 10 * tests):
            report = reporter(budget)
            seconds = _seconds(report)
            tracemalloc.start()
            report()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            size = page.stat().st_size
            print(f"{budget:7}{seconds:9.2f}{seconds / peer:12.2f}{peak / 1e6:9.0f}{size / 1e6:9.2f}")


def _target(params: dict[str, Any], seed: int) -> float:
    """A quick stand-in for the paper's EA, with a narrow valley and values over orders of magnitude."""
    point = EA_SPACE.encode(params)
    noise = np.random.default_rng([seed, *point.view(np.uint64).tolist()]).normal(0, 0.3)
    distance = np.log((point[4] + 0.01) / 0.06) ** 2 + 8 * (point[5] - 0.6) ** 2 + point[0] * point[2]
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


def _seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start

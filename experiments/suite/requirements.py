"""Noisy tasks with requirements. Each requirement binds at the optimum, but for one that nothing meets."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import NonlinearConstraint, minimize

from experiments.suite.fronts.task import log_normal, own_generator
from experiments.suite.task import Task, unused
from tuning import Real, Space
from tuning._base.records import Params

Metrics = dict[str, float]
_STARTS = 8  # of the search for the optimum


@dataclass(frozen=True, kw_only=True)
class RequirementTask(Task):
    means: Callable[[Params], Metrics]  # the true ones
    objective: str
    maximize: bool = False
    require: Mapping[str, tuple[float | None, float | None]]

    def slack(self, params: Params) -> list[float]:
        """How far inside each bound the true mean lies, as a share of the bound. Negative if outside."""
        means = self.means(params)
        return [
            sign * (means[name] / bound - 1)
            for name, bounds in self.require.items()
            for sign, bound in zip((1, -1), bounds, strict=True)
            if bound is not None
        ]

    def cost(self, params: Params) -> float:
        """The objective's true mean, negated if it is to be maximised."""
        return self.means(params)[self.objective] * (-1 if self.maximize else 1)

    @functools.cached_property
    def optimum(self) -> Params | None:
        """The best vector that meets the requirements, if any does."""
        decode, size = self.space.decode, len(self.space)
        within = NonlinearConstraint(lambda point: self.slack(decode(point)), 0, np.inf)
        found = [
            minimize(
                lambda point: self.cost(decode(point)), start, bounds=[(0, 1)] * size, constraints=within
            )
            for start in np.random.default_rng(0).random((_STARTS, size))
        ]
        vectors = [decode(one.x) for one in found]
        return min((one for one in vectors if min(self.slack(one)) > -1e-6), key=self.cost, default=None)

    def regret(self, params: Params) -> float:
        """How much worse than the optimum, as a share of the optimum's value."""
        assert self.optimum is not None
        return (self.cost(params) - self.cost(self.optimum)) / abs(self.cost(self.optimum))


def _noisy(means: Callable[..., Metrics], **sigmas: float) -> Callable[..., Metrics]:
    """A target with log-normal noise. A metric without a sigma is 1 or 0, with its mean as the chance."""

    def target(params: Params, seed: int, *instance: int) -> Metrics:
        rng = own_generator(params, seed)
        return {
            name: mean * log_normal(rng, sigmas[name]) if name in sigmas else float(rng.random() < mean)
            for name, mean in means(params, *instance).items()
        }

    return target


# Every task tunes one imagined solver. More effort and a larger cache buy quality with time and memory.
_SPACE = Space(
    effort=Real(1, 100, log=True),
    cache=Real(1, 100, log=True),
    rate=Real(1e-4, 1, log=True),
    greed=Real(0, 1),
    **unused(1),
)
_SIZES = (10, 30, 100, 300, 1_000)


def _solver(params: Params, size: int = 100) -> Metrics:
    effort, cache, greed = params["effort"], params["cache"], params["greed"]
    misfit = (math.log10(params["rate"] * effort**0.5) + 1.5) ** 2 / 4 + 2 * (greed - 0.35) ** 2
    error = (0.05 + 0.6 * effort**-0.5 + 0.3 * cache**-0.5) * (1 + misfit)
    return {
        "error": error * (size / 100) ** 0.5,
        "accuracy": 1 / (1 + error),
        "success": 1 / (1 + (error / 0.33) ** 4),
        "seconds": effort * (1.5 - greed) * (1 + cache / 100) * size / 100,
        "memory": 1e8 * (3 + cache + effort / 5),
    }


def _over_instances(params: Params) -> Metrics:
    each = [_solver(params, size) for size in _SIZES]
    return {name: sum(metrics[name] for metrics in each) / len(each) for name in ("error", "seconds")}


_TARGET = _noisy(_solver, error=0.25, accuracy=0.03, seconds=0.3, memory=0.1)
_task = functools.partial(RequirementTask, target=_TARGET, space=_SPACE, means=_solver)

TASKS = {
    task.name: task
    for task in (
        _task("upper", objective="error", require={"memory": (None, 2e9)}),
        _task("lower", objective="seconds", require={"accuracy": (0.8, None)}),
        _task(
            "instances",
            instances=_SIZES,
            means=_over_instances,
            objective="error",
            require={"seconds": (None, 30)},
        ),
        _task(
            "two",
            objective="accuracy",
            maximize=True,
            require={"seconds": (None, 10), "memory": (None, 1.5e9)},
        ),
        _task("success", objective="seconds", require={"success": (0.8, None)}),
        _task("impossible", objective="error", require={"memory": (None, 4e8)}),  # The least is 5% more.
    )
}

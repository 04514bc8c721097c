"""The scales on which losses are modelled. Values on such a scale are called *latent*."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from tuning.models.process import Process
from tuning.models.rows import Rows
from tuning.models.utility import LINEAR, Scale
from tuning.models.warp import close_gaps, floors_and_scales, warp_scale

VALUES, LOG, LOG_GAP = "the values", "the logarithm of the values", "the logarithm of the gap to the best"

_FEWEST_PER_INSTANCE = 10  # tests on a typical instance, from which each can have a floor and a scale
_FEWEST_DISTINCT = 6  # values; among fewer, the ties would make the steepest transform the likeliest
_LARGEST = 1e150  # gap, so that nothing overflows
_BLUR = 0.1  # of the step from a time to a timeout's price, on the log scale


@dataclass(frozen=True)
class Transform:
    """It rises with the loss."""

    name: str
    values: np.ndarray  # of each row
    log_slopes: np.ndarray  # at each row; they make the likelihoods of different transforms comparable
    inverse: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from latent values and `Rows.places` to losses
    # A run is in the tail if it lies this many of the residuals' deviations above its prediction. By default
    # any clearly worse run is, since under a logarithm those carry the mean.
    tail_deviations: float = 0.0
    least_noise: float = 1e-7  # variance of the standardised values
    bounds: tuple[float, float] = (-np.inf, np.inf)  # of any utility


# The transforms that may suit the rows of a process. The likeliest of them is taken.
Transforms = Callable[[Process], list[Transform]]


def linear(losses: np.ndarray, places: np.ndarray, floors: np.ndarray, scales: np.ndarray) -> Transform:
    gaps = _gaps(losses, places, floors, scales)
    scales = scales * (unit := gaps.std() or 1.0)
    return Transform(
        VALUES, gaps / unit, -np.log(scales)[places], lambda z, at: floors[at] + scales[at] * z, 3
    )


def logarithm(losses: np.ndarray) -> Transform:
    """For losses of one sign."""
    sign, logs = np.sign(losses[0]), np.log(np.abs(losses))
    return Transform(LOG, sign * logs, -logs, lambda z, _: sign * np.exp((sign * z).clip(-350, 350)))


def log_time(losses: np.ndarray, timeout: float, price: float, scale: Scale = LINEAR) -> Transform:
    """For losses that are times on that `scale`. A time beyond the timeout has the loss `price`."""
    times = scale.back(losses)
    logs = np.log(np.maximum(times, times[times > 0].min(initial=min(timeout, 1e300)) / 2))

    def inverse(latent: np.ndarray, _: np.ndarray) -> np.ndarray:
        finished = scale.forward(np.exp(latent.clip(-350, min(350, np.log(timeout)))))
        return finished + ndtr((latent - np.log(timeout)) / _BLUR) * (price - finished)

    return Transform(LOG, logs, -logs, inverse, 3)


def log_gap(
    losses: np.ndarray, places: np.ndarray, floors: np.ndarray, scales: np.ndarray, reopens: bool = True
) -> Transform:
    """log(1 + (loss - floor) / scale), with no step above 1 between neighbouring values.

    Closing the steps keeps one huge value from flattening the rest. The inverse leaves them closed unless it
    `reopens` them.
    """
    logs = np.log1p(_gaps(losses, places, floors, scales))
    closed = close_gaps(logs) + logs.min()
    knots, firsts = np.unique(closed, return_index=True)
    steps = (logs - closed)[firsts] * reopens

    def inverse(latent: np.ndarray, at: np.ndarray) -> np.ndarray:
        opened = latent + np.interp(latent, knots, steps)
        beyond = (latent - knots[-1]).clip(0)  # The worst value is continued by a straight line.
        return floors[at] + scales[at] * (np.exp(opened - beyond) * (1 + beyond) - 1)

    return Transform(LOG_GAP, closed, -logs - np.log(scales)[places], inverse)


def by_instance(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each instance's floor and scale. A quarter of a task's distinct gaps are less than one scale."""
    parts = []
    for task in (rows[~rows.is_earlier], rows[rows.is_earlier]):
        if len(task):
            floors, scales = floors_and_scales(task.losses, task.failed, task.places)
            scales = scales * (warp_scale(_gaps(task.losses, task.places, floors, scales)) or 1.0)
            # A quarter of the tests lie within one scale, so the best of n lies about 4 / n above the floor.
            parts.append((floors - 4 * scales / np.bincount(task.places), scales))
    floors, scales = np.hstack(parts)
    return floors, scales


def general(process: Process) -> list[Transform]:
    """For a metric of which nothing is known."""
    rows = process.rows
    losses, places, alike = rows.losses, rows.places, np.ones(rows.places.max() + 1)
    pooled = losses.min() * alike, (warp_scale(losses) or abs(losses[0]) or 1.0) * alike
    found = [linear(losses, places, *pooled)]
    if (
        distinct := len(np.unique(losses))
    ) == 2:  # It is a rate, and its equal repeats are no absence of noise.
        return [replace(found[0], least_noise=0.3, bounds=(losses.min(), losses.max()))]
    if distinct < _FEWEST_DISTINCT:
        return found
    found.append(log_gap(losses, places, *pooled))
    if losses.min() > 0 or losses.max() < 0:
        found.append(logarithm(losses))
    if len(alike) > 1 and np.median(np.bincount(places)) >= _FEWEST_PER_INSTANCE:
        own = by_instance(rows)
        for one in (linear(losses, places, *own), log_gap(losses, places, *own)):
            found.append(replace(one, name=f"{one.name}, each instance scaled by itself"))
    return found


def _gaps(losses: np.ndarray, places: np.ndarray, floors: np.ndarray, scales: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.minimum((losses - floors[places]) / scales[places], _LARGEST)

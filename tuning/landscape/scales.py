"""The scales on which losses can be modelled. Each rises with the loss, and can be undone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tuning.landscape.observations import Observations
from tuning.models.warp import warp

VALUES, LOG, LOG_GAP = "the values", "the logarithm of the values", "the logarithm of the gap to the best"

_FEWEST_PER_INSTANCE = 10  # tests from which an instance can have a floor and a spread of its own


@dataclass(frozen=True)
class Scale:
    name: str
    scaled: np.ndarray  # each test
    slopes: np.ndarray  # the logarithm of the derivative at each test, by which likelihoods compare
    undo: Callable[[np.ndarray, int], np.ndarray]  # from scaled values on an instance to losses


def scales(seen: Observations) -> list[Scale]:
    """Every scale that the losses allow, the plain one first."""
    losses = seen.losses
    found = [_linear(losses), _log_gap(losses)]
    if losses.min() > 0 or losses.max() < 0:
        sign, logs = np.sign(losses[0]), np.log(np.abs(losses))
        found.append(Scale(LOG, sign * logs, -logs, lambda z, _: sign * np.exp((sign * z).clip(max=350))))
    groups = [np.flatnonzero(seen.instances == instance) for instance in range(seen.instances.max() + 1)]
    if len(groups) > 1 and min(len(np.unique(losses[group])) for group in groups) >= _FEWEST_PER_INSTANCE:
        found += [_by_instance(kind, losses, groups) for kind in (_linear, _log_gap)]
    return found


def _linear(losses: np.ndarray) -> Scale:
    floor, spread = losses.min(), losses.std() or abs(losses[0]) or 1.0
    slopes = np.full(len(losses), -np.log(spread))
    return Scale(VALUES, (losses - floor) / spread, slopes, lambda z, _: floor + spread * z)


def _log_gap(losses: np.ndarray) -> Scale:
    distinct, places = np.unique(losses, return_inverse=True)
    knots = warp(distinct)
    if knots[-1] == 0:
        return _linear(losses)
    gaps = distinct - distinct[0]
    shifted = gaps + gaps[max(1, len(gaps) // 4)]  # as in `warp`

    def undo(scaled: np.ndarray, _: int) -> np.ndarray:
        below = shifted[0] * np.expm1(scaled.clip(max=0))
        above = shifted[-1] * (scaled - knots[-1]).clip(min=0)
        return np.interp(scaled, knots, distinct) + below + above

    return Scale(LOG_GAP, knots[places], -np.log(shifted)[places], undo)


def _by_instance(kind: Callable[[np.ndarray], Scale], losses: np.ndarray, groups: list[np.ndarray]) -> Scale:
    parts = [kind(losses[group]) for group in groups]
    scaled, slopes = np.empty(len(losses)), np.empty(len(losses))
    for group, part in zip(groups, parts, strict=True):
        scaled[group], slopes[group] = part.scaled, part.slopes
    name = f"{parts[0].name}, each instance scaled by itself"
    return Scale(name, scaled, slopes, lambda z, instance: parts[instance].undo(z, instance))

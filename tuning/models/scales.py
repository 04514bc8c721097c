"""The scales on which losses can be modelled."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tuning.models.warp import warp, warp_scale

VALUES, LOG, LOG_GAP = "the values", "the logarithm of the values", "the logarithm of the gap to the best"

_FEWEST_PER_INSTANCE = 10  # tests from which an instance can have a floor and a spread of its own


@dataclass(frozen=True)
class Scale:
    """A transformation on which losses can be modelled. It rises with the loss."""

    name: str
    scaled: np.ndarray  # each test
    log_jacobian: np.ndarray  # at each test; it makes likelihoods on different scales comparable
    inverse: Callable[[np.ndarray, int], np.ndarray]  # from scaled values on an instance to losses


def scales(losses: np.ndarray, instances: np.ndarray) -> list[Scale]:
    """Every scale that the losses allow, the plain one first."""
    found = [_linear(losses), _log_gap(losses)]
    if losses.min() > 0 or losses.max() < 0:
        sign, logs = np.sign(losses[0]), np.log(np.abs(losses))
        found.append(Scale(LOG, sign * logs, -logs, lambda z, _: sign * np.exp((sign * z).clip(max=350))))
    groups = [np.flatnonzero(instances == instance) for instance in range(instances.max() + 1)]
    if len(groups) > 1 and min(len(np.unique(losses[group])) for group in groups) >= _FEWEST_PER_INSTANCE:
        found += [_by_instance(kind, losses, groups) for kind in (_linear, _log_gap)]
    return found


def _linear(losses: np.ndarray) -> Scale:
    floor, spread = losses.min(), losses.std() or abs(losses[0]) or 1.0
    log_jacobian = np.full(len(losses), -np.log(spread))
    return Scale(VALUES, (losses - floor) / spread, log_jacobian, lambda z, _: floor + spread * z)


def _log_gap(losses: np.ndarray) -> Scale:
    distinct, places = np.unique(losses, return_inverse=True)
    knots = warp(distinct)
    if knots[-1] == 0:
        return _linear(losses)
    shifted = distinct - distinct[0] + warp_scale(distinct)

    def inverse(scaled: np.ndarray, _: int) -> np.ndarray:
        below = shifted[0] * np.expm1(scaled.clip(max=0))
        above = shifted[-1] * (scaled - knots[-1]).clip(min=0)
        return np.interp(scaled, knots, distinct) + below + above

    return Scale(LOG_GAP, knots[places], -np.log(shifted)[places], inverse)


def _by_instance(kind: Callable[[np.ndarray], Scale], losses: np.ndarray, groups: list[np.ndarray]) -> Scale:
    parts = [kind(losses[group]) for group in groups]
    scaled, log_jacobian = np.empty(len(losses)), np.empty(len(losses))
    for group, part in zip(groups, parts, strict=True):
        scaled[group], log_jacobian[group] = part.scaled, part.log_jacobian
    name = f"{parts[0].name}, each instance scaled by itself"
    return Scale(name, scaled, log_jacobian, lambda z, instance: parts[instance].inverse(z, instance))

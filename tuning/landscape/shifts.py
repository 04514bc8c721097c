"""What instances and seeds add to every vector that meets them.

A tuner's later vectors meet other slots than its early ones. Left in, a lucky seed would look like a good
region. The model is value = vector + instance + slot + noise. Vectors and instances are fixed effects, so
that the search's progress is never taken for luck; slots are random effects, which vanish where seeds
shift nothing.
"""

from dataclasses import dataclass

import numpy as np

from tuning.landscape.observations import Observations

_FREE = 1e-9  # the ridge on an effect that is not shrunk
_LEAST_FREEDOM = 3


@dataclass(frozen=True)
class Shifts:
    instances: np.ndarray  # of each instance; they sum to zero
    seeds: np.ndarray  # of each test's slot, which sum to zero over the slots
    doubt: float  # the variance of the level that these seeds give to all vectors alike


def shifts(seen: Observations, values: np.ndarray) -> Shifts:
    vectors, instances, slots = (index.max() + 1 for index in (seen.vectors, seen.instances, seen.slots))
    ridge, variance = 1 / _FREE, 0.0
    repeats = len(values) - vectors - instances + 1
    if (freedom := len(values) - vectors - slots + 1) >= _LEAST_FREEDOM and repeats > freedom:
        # Henderson's third method: what slots explain beyond chance, over what a unit of variance would.
        with_slots, without = (_fit(seen, values, penalty)[2] for penalty in (_FREE, 1 / _FREE))
        noise = with_slots / freedom
        variance = max(0.0, without / repeats - noise)
        if variance > 0:
            ridge = float(np.clip(noise / variance, _FREE, 1 / _FREE))
    by_instance, by_slot, _ = _fit(seen, values, ridge)
    return Shifts(by_instance - by_instance.mean(), (by_slot - by_slot.mean())[seen.slots], variance / slots)


def _fit(seen: Observations, values: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The effects of instances and of slots, and the sum of squares that is left."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    def indicator(index: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(index)), (np.arange(len(index)), index)))

    vectors, instances, slots = map(indicator, (seen.vectors, seen.instances, seen.slots))
    design = sparse.hstack([vectors, instances, slots], format="csr")
    sizes = [block.shape[1] for block in (vectors, instances, slots)]
    normal = design.T @ design + sparse.diags_array(np.repeat([_FREE, _FREE, ridge], sizes))
    centred = values - values.mean()
    effects = splu(normal.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(design.T @ centred)
    left = centred - design @ effects
    _, by_instance, by_slot = np.split(effects, np.cumsum(sizes)[:-1])
    return by_instance, by_slot, float(left @ left)

"""How the search differs when time is tuned, where a test's value is also its cost."""

import numpy as np

from tuning.core import scores
from tuning.models.warp import floors_and_scales, hardness
from tuning.planning.protocols import Search


class ForQuality:
    random_share = 0.15  # of the tests are chosen without the model, in case it is wrong

    def __init__(self, search: Search) -> None:
        self._search = search

    def design_size(self, usual: int) -> int:
        return usual

    def instance_shares(self, of_utility: np.ndarray) -> np.ndarray:
        """Half of the tests are spread evenly, and half go by the instances' shares of the utility."""
        return (1 / len(of_utility) + of_utility / of_utility.sum()) / 2

    def floors_and_scales(
        self, losses: np.ndarray, failed: np.ndarray, capped: np.ndarray, instances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return floors_and_scales(losses, failed, instances)

    def costs(self, numbers: list[int]) -> np.ndarray:
        """What tests cost, beside their values."""
        return self._search.costs(numbers)

    @property
    def overrun(self) -> float | None:
        """What a good vector's capped test adds to twice its limit; None where tests are never capped."""
        return None


class ForSpeed(ForQuality):
    random_share = 0.05  # Such tests cost the most.

    def design_size(self, usual: int) -> int:
        return min(usual, len(self._search.space) + 6)  # Most random vectors are capped, and say little.

    def instance_shares(self, of_utility: np.ndarray) -> np.ndarray:
        """Easy instances teach at a lower cost, so tests go by the inverse root of an instance's hardness."""
        return of_utility**-0.5 / (of_utility**-0.5).sum()

    def floors_and_scales(
        self, losses: np.ndarray, failed: np.ndarray, capped: np.ndarray, instances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        finished, count = ~failed & ~capped, instances.max() + 1
        return np.zeros(count), hardness(losses[finished], instances[finished], count)

    def costs(self, numbers: list[int]) -> np.ndarray:
        return np.zeros(len(numbers))

    @property
    def overrun(self) -> float:
        return scores.overrun(self._search.observations)


def of(search: Search) -> ForQuality:
    return (ForSpeed if search.settings.timed else ForQuality)(search)

"""A task with several objectives, whose score is the hypervolume of the true means."""

import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import moocore
import numpy as np
from numpy.typing import ArrayLike

from experiments.suite.task import Task
from tuning._base.records import Params


@dataclass(frozen=True, kw_only=True)
class FrontTask(Task):
    """The target returns a dict. Lists of means, `ideal` and `reference` are in the order of `objectives`.

    The two points frame the front, with a margin beyond its ends. They come from the closed form or from a
    sample of random vectors, and were fixed before any tuner ran.
    """

    objectives: tuple[str, ...]
    ideal: tuple[float, ...]
    reference: tuple[float, ...]  # For an objective to maximise, it lies below the ideal.
    closed_form: Callable[[Params], Sequence[float]] | None = None  # of the true means

    @property
    def maximize(self) -> list[str]:
        frame = zip(self.objectives, self.ideal, self.reference, strict=True)
        return [name for name, ideal, reference in frame if ideal > reference]

    def observe(self, params: Params, seeds: Sequence[int], first: int = 0) -> list[float]:
        """The means of a test on each seed. They take the instances in turn from the `first`."""
        results = [self.call(params, seed, number) for number, seed in enumerate(seeds, first)]
        return [sum(result[name] for result in results) / len(results) for name in self.objectives]

    def means(self, params: Params, block: int = 0, runs: int | None = None) -> list[float]:
        """The true means: the closed form, or else those on a block of fresh seeds."""
        if self.closed_form:
            return [float(mean) for mean in self.closed_form(params)]
        return self.observe(params, self.fresh_seeds(block, runs))

    def normalised(self, means: ArrayLike) -> np.ndarray:
        """A row for each vector, with the ideal at 0 and the reference point at 1."""
        rows = np.reshape(means, (-1, len(self.objectives)))
        return (rows - self.ideal) / np.subtract(self.reference, self.ideal)

    def hypervolume(self, means: ArrayLike) -> float:
        """As a share of the box between the ideal and the reference point."""
        points = self.normalised(means)
        return float(moocore.hypervolume(points, ref=np.ones(points.shape[1]))) if len(points) else 0.0


def log_normal(rng: np.random.Generator, sigma: float) -> float:
    """A noise factor whose mean is 1."""
    return rng.lognormal(-(sigma**2) / 2, sigma)


def own_generator(params: Params, seed: int) -> np.random.Generator:
    """For noise that two vectors do not share, even on the same seed."""
    return np.random.default_rng([seed, zlib.crc32(json.dumps(params, sort_keys=True).encode())])

"""A benchmark task, and the score of a vector on it."""

import hashlib
import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tuning import Real, Space
from tuning._base.records import Params

_FIRST_FRESH_SEED = 2**31  # Every tuner's seeds lie below.
_SEEDS_PER_BLOCK = 10**6


@dataclass(frozen=True)
class Task:
    """A target to minimise. A test that fails returns NaN, and counts as `penalty`."""

    name: str
    target: Callable[..., Any]
    space: Space
    instances: tuple[str | int, ...] | None = None
    penalty: float | None = None
    runs: int = 200  # fresh tests behind a score
    defaults: Params | None = None  # Every tuner is told them.
    unseen: tuple[int, ...] | None = None  # instances that no tuner sees; if given, scores use only these

    @property
    def settings(self) -> dict[str, Any]:
        """What a user would tell Evotune about the task."""
        return {"instances": self.instances, "penalty": self.penalty, "defaults": self.defaults}

    @property
    def worst(self) -> float | None:
        """The score of a vector whose tests all fail."""
        return self.penalty

    def call(self, params: Params, seed: int, number: int, **options: float) -> Any:
        """What the target returns. As `number` grows, the instances take turns."""
        instance = (self.instances[number % len(self.instances)],) if self.instances else ()
        return self.target(params, seed, *instance, **options)

    def test(self, params: Params, seed: int, number: int = 0) -> float:
        """One test's value, or the penalty."""
        value = float(self.call(params, seed, number))
        if math.isfinite(value):
            return value
        if self.penalty is None:
            raise ValueError(f"{self.name} has no penalty, but gave {value} for {params} with seed {seed}.")
        return self.penalty

    def fresh_seeds(self, block: int, runs: int | None = None) -> range:
        """A block of seeds that no tuner can draw, as many for each instance."""
        first = _FIRST_FRESH_SEED + block * _SEEDS_PER_BLOCK
        turn = len(self.instances) if self.instances else 1
        return range(first, first + turn * math.ceil((runs or self.runs) / turn))

    def score(self, params: Params, block: int = 0, runs: int | None = None) -> float:
        """The mean over the unseen instances, or else over all, on a block of fresh seeds."""
        scored = replace(self, instances=self.unseen or self.instances)
        seeds = scored.fresh_seeds(block, runs)
        return statistics.fmean(scored.test(params, seed, number) for number, seed in enumerate(seeds))


def picked_by_hash(names: Iterable[str], count: int) -> tuple[str, ...]:
    """So many of the names, in a way that is nobody's choice."""
    return tuple(sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())[:count])


def coded(params: Params, options: Mapping[str, Sequence[str]]) -> Params:
    """`params` with each choice in `options` replaced by its place there, for a compiled algorithm."""
    return params | {name: values.index(params[name]) for name, values in options.items()}


def unused(count: int) -> dict[str, Real]:
    """Parameters that the target ignores."""
    return {f"unused_{number}": Real(0, 1) for number in range(1, count + 1)}

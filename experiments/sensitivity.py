"""Noisy functions whose Sobol indices are known in closed form. The last parameter of each is a dummy."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tuning import Real, Space


@dataclass(frozen=True)
class Known:
    function: Callable[..., float]
    space: Space
    noise: float  # one test's standard deviation
    main: tuple[float, ...]
    total: tuple[float, ...]

    def target(self, params: dict[str, float], seed: int) -> float:
        """The function with noise that is new for every vector, so that shared seeds cannot cancel it."""
        values = np.array(list(params.values()))
        rng = np.random.default_rng([seed, *values.view(np.uint64).tolist()])
        return self.function(*values[:-1]) + self.noise * rng.standard_normal()

    def widened(self, count: int) -> "Known":
        """The same with `count` more dummies."""
        size, zeros = len(self.space) - 1, (0.0,) * count
        space = Space({**self.space, **{f"dummy{number}": Real(0, 1) for number in range(count)}})
        return Known(
            lambda *values: self.function(*values[:size]),
            space,
            self.noise,
            self.main + zeros,
            self.total + zeros,
        )


def _box(size: int, low: float, high: float) -> Space:
    return Space({name: Real(low, high) for name in (*"abcdefgh"[:size], "dummy")})


def ishigami() -> Known:
    """sin a + 7 sin^2 b + 0.1 c^4 sin a, in which c acts only together with a."""
    first, second, both = (1 + 0.1 * math.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * math.pi**8 * 8 / 225
    variance = first + second + both
    return Known(
        lambda a, b, c: math.sin(a) * (1 + 0.1 * c**4) + 7 * math.sin(b) ** 2,
        _box(3, -math.pi, math.pi),
        noise=0.5,
        main=(first / variance, second / variance, 0, 0),
        total=((first + both) / variance, second / variance, both / variance, 0),
    )


def g_function() -> Known:
    """Sobol's product of kinks, with weights 0, 1, 4.5 and 9."""
    weights = np.array([0, 1, 4.5, 9])
    parts = 1 / 3 / (1 + weights) ** 2
    whole = np.prod(1 + parts)
    return Known(
        lambda *values: float(np.prod((np.abs(4 * np.array(values) - 2) + weights) / (1 + weights))),
        _box(4, 0, 1),
        noise=0.1,
        main=(*parts / (whole - 1), 0),
        total=(*parts * whole / (1 + parts) / (whole - 1), 0),
    )


def bowl() -> Known:
    """3 a^2 + 2 b^2 + c^2: nothing interacts."""
    shares = (9 / 14, 4 / 14, 1 / 14, 0)
    return Known(lambda a, b, c: 3 * a**2 + 2 * b**2 + c**2, _box(3, -1, 1), 0.2, shares, shares)


def saddle() -> Known:
    """a b: neither parameter has an effect alone."""
    return Known(lambda a, b: a * b, _box(2, -1, 1), noise=0.1, main=(0, 0, 0), total=(1, 1, 0))


FUNCTIONS = {make.__name__: make for make in (ishigami, g_function, bowl, saddle)}

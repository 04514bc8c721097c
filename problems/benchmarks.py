"""Six classic real-valued problems. Each has the minimum 0.

With `shift_seed` the optimum moves to a random point in the central 80% of each variable's range. With
`rotation_seed` the landscape turns about its optimum at random, which couples the variables.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from problems._checks import whole_number
from problems._jit import step
from problems.continuous import Continuous, Frame, Vector

MAX_DIMENSION = 1_000_000
MAX_ROTATED_DIMENSION = 5_000

# Lets sums vectorise, and keeps NaN and infinity meaningful.
_REORDER = {"reassoc", "contract"}
# sin(pi r) / r as a polynomial in r^2, lowest power first: the first eight terms of its Chebyshev series
# on 0 <= r^2 <= 1/4. The rest is as small as the rounding error.
_SINE = (
    3.141592653589793,
    -5.1677127800497855,
    2.550164039861883,
    -0.5992645288256145,
    0.08214587882077506,
    -0.007370364352719484,
    0.00046598709198224247,
    -2.113371440494036e-05,
)
_SCHWEFEL_OPTIMUM = 420.968746359982
_SCHWEFEL_DEPTH = _SCHWEFEL_OPTIMUM * math.sin(math.sqrt(_SCHWEFEL_OPTIMUM))


@step(fastmath={"contract"})
def _ripple(x: float) -> float:
    """sin^2(pi x), which is (1 - cos(2 pi x)) / 2 but precise near zero. As a polynomial, it vectorises."""
    rest = x - np.rint(x)
    square = rest * rest
    fourth = square * square
    # Terms go in pairs, so that the steps do not all wait for one another.
    series = _SINE[6] + _SINE[7] * square
    series = _SINE[4] + _SINE[5] * square + series * fourth
    series = _SINE[2] + _SINE[3] * square + series * fourth
    series = _SINE[0] + _SINE[1] * square + series * fourth
    sine = rest * series
    return sine * sine


@step(fastmath=_REORDER)
def _sphere(x: Vector) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * x[i]
    return total


@step(fastmath=_REORDER)
def _rastrigin(x: Vector) -> float:
    squares = ripples = 0.0
    for i in range(len(x)):
        squares += x[i] * x[i]
        ripples += _ripple(x[i])
    return squares + 20.0 * ripples


@step(fastmath=_REORDER)
def _rosenbrock(x: Vector) -> float:
    total = 0.0
    for i in range(len(x) - 1):
        total += 100.0 * (x[i + 1] - x[i] * x[i]) ** 2 + (1.0 - x[i]) ** 2
    return total


@step(fastmath=_REORDER)
def _ackley(x: Vector) -> float:
    squares = ripples = 0.0
    for i in range(len(x)):
        squares += x[i] * x[i]
        ripples += _ripple(x[i])
    funnel = math.expm1(-0.2 * math.sqrt(squares / len(x)))
    return -20.0 * funnel - math.e * math.expm1(-2.0 * ripples / len(x))


@step(fastmath=_REORDER)
def _griewank(x: Vector) -> float:
    squares, cosines = 0.0, 1.0
    for i in range(len(x)):
        squares += x[i] * x[i]
        cosines *= 1.0 - 2.0 * _ripple(x[i] / (math.tau * math.sqrt(i + 1)))
    return squares / 4000.0 + (1.0 - cosines)


@step(fastmath={"contract"})
def _schwefel(x: Vector) -> float:
    total = 0.0
    for i in range(len(x)):
        # A moved problem looks past 500, where the plain formula has deeper valleys than its optimum.
        inside = min(max(x[i], -500.0), 500.0)
        total += _SCHWEFEL_DEPTH - inside * math.sin(math.sqrt(abs(inside))) + (x[i] - inside) ** 2 / 1000.0
    return total


class _Definition(NamedTuple):
    function: Any
    bound: float
    optimum: float = 0.0
    least_dimension: int = 1


_DEFINITIONS = {
    "sphere": _Definition(_sphere, 5.12),
    "rastrigin": _Definition(_rastrigin, 5.12),
    "rosenbrock": _Definition(_rosenbrock, 2.048, optimum=1.0, least_dimension=2),
    "ackley": _Definition(_ackley, 32.768),
    "griewank": _Definition(_griewank, 600.0),
    "schwefel": _Definition(_schwefel, 500.0, optimum=_SCHWEFEL_OPTIMUM),
}


class Benchmark(Continuous):
    """A built-in problem. Its fitness is 0 at `optimum`."""

    def __init__(self, name: str, dimension: int, shift_seed: int | None, rotation_seed: int | None) -> None:
        function, bound, optimum, least = _DEFINITIONS[name]
        most = MAX_DIMENSION if rotation_seed is None else MAX_ROTATED_DIMENSION
        dimension = whole_number("dimension", dimension, least, most)
        super().__init__(function, np.full(dimension, -bound), bound)
        self.name, self.shift_seed, self.rotation_seed = name, shift_seed, rotation_seed
        self.optimum = plain_optimum = np.full(dimension, optimum)
        if shift_seed is not None:
            random = np.random.default_rng([whole_number("shift_seed", shift_seed, 0), 1])
            self.optimum = random.uniform(-0.8 * bound, 0.8 * bound, dimension)
            self.frame = Frame(np.empty((0, 0)), plain_optimum - self.optimum)
        if rotation_seed is not None:
            random = np.random.default_rng([whole_number("rotation_seed", rotation_seed, 0), 2])
            rotation = _random_rotation(random, dimension)
            self.frame = Frame(rotation, plain_optimum - self.optimum @ rotation)

    def __reduce__(self) -> tuple[Any, ...]:
        # By name: a pickled numba function loses its disk cache, and every worker would compile it.
        return Benchmark, (self.name, self.dimension, self.shift_seed, self.rotation_seed)

    def __repr__(self) -> str:
        seeds = {"shift_seed": self.shift_seed, "rotation_seed": self.rotation_seed}
        given = "".join(f", {name}={seed}" for name, seed in seeds.items() if seed is not None)
        return f"{self.name}({self.dimension}{given})"


def _random_rotation(random: np.random.Generator, dimension: int) -> Vector:
    """An orthogonal matrix, uniform over all of them: QR of a normal matrix, with the signs fixed."""
    orthogonal, triangle = np.linalg.qr(random.standard_normal((dimension, dimension)))
    return np.ascontiguousarray(orthogonal * np.sign(np.diag(triangle)))


def sphere(
    dimension: int = 20, *, shift_seed: int | None = None, rotation_seed: int | None = None
) -> Benchmark:
    """The sum of x^2, on [-5.12, 5.12]: one smooth bowl."""
    return Benchmark("sphere", dimension, shift_seed, rotation_seed)


def rastrigin(
    dimension: int = 20, *, shift_seed: int | None = None, rotation_seed: int | None = None
) -> Benchmark:
    """The sum of x^2 + 10 - 10 cos(2 pi x), on [-5.12, 5.12]: a bowl with a dip at every whole number."""
    return Benchmark("rastrigin", dimension, shift_seed, rotation_seed)


def rosenbrock(
    dimension: int = 20, *, shift_seed: int | None = None, rotation_seed: int | None = None
) -> Benchmark:
    """The sum of 100 (x[i+1] - x[i]^2)^2 + (1 - x[i])^2, on [-2.048, 2.048]: a narrow curved valley."""
    return Benchmark("rosenbrock", dimension, shift_seed, rotation_seed)


def ackley(
    dimension: int = 20, *, shift_seed: int | None = None, rotation_seed: int | None = None
) -> Benchmark:
    """Ackley's function on [-32.768, 32.768]: a rippled plain with one deep funnel."""
    return Benchmark("ackley", dimension, shift_seed, rotation_seed)


def griewank(
    dimension: int = 20, *, shift_seed: int | None = None, rotation_seed: int | None = None
) -> Benchmark:
    """Griewank's function on [-600, 600]: a wide bowl with ripples that couple the variables."""
    return Benchmark("griewank", dimension, shift_seed, rotation_seed)


def schwefel(
    dimension: int = 20, *, shift_seed: int | None = None, rotation_seed: int | None = None
) -> Benchmark:
    """The sum of 418.98 - x sin(sqrt |x|), on [-500, 500]: the second-best valley is far from the best."""
    return Benchmark("schwefel", dimension, shift_seed, rotation_seed)

"""How alike two vectors' values are expected to be. The covariance is the sum of four terms:

    interactions  Matern 3/2, with a length scale for each feature
    main effects  a polynomial in each feature alone. So an effect that is seen where tests are dense carries
                  over to the rest of the space, unless the tests speak against it.
    pairs         the square of the main effects' covariance, which holds the product of each two
    trend         a multiple of the squared distance from the defaults, or else from the centre

The features' length scales and main effects have Student's t priors around a common centre, which is fitted
too. Its heavy tails let a few features matter among hundreds that do not, so no screening is needed.

    k      the number of features
    theta  (2k+10,)  the logarithms of the fields of `Hyperparameters`

Equations are Rasmussen and Williams's, in "Gaussian Processes for Machine Learning".
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.legendre import leg2poly

from tuning._base.records import Params
from tuning.models.kriging import Prior, features, length_scale_gradient, width
from tuning.space import Choice, Space

_DEGREE = 8  # of a number's main effect, which can follow two waves along its range; a choice's has 2
_SHORTEST = 0.1  # length scale; with shorter ones, the surface would pass through every outlier
# Each Legendre polynomial's coefficients, in a row. With them, one matrix product evaluates them all.
_LEGENDRE = np.array([np.pad(leg2poly(row), (0, _DEGREE - n)) for n, row in enumerate(np.eye(1 + _DEGREE))])
_FREEDOM = 4  # of the t priors


class Hyperparameters(NamedTuple):
    """Variances are of standardised values. The first four are explained in `process`."""

    noise: float
    own: float  # of an instance's own surface, as a multiple of the variance of the one that all share
    level: float  # of an instance's level
    shift: float  # of a seed's effect
    interactions: float
    main: float
    pairs: float
    trend: float
    decay: float  # of a main effect's coefficients, with each degree above 2
    length: float  # of a typical feature
    lengths: np.ndarray  # of each feature, as a multiple of that
    sizes: np.ndarray  # of each main effect, as a multiple of what its length scale suggests


@dataclass(frozen=True)
class Kernel:
    anchor: np.ndarray  # the features of the trend's centre
    degrees: np.ndarray  # of each feature's main effect
    theta: np.ndarray
    mean_distance: float = 0.0  # the tests' mean squared distance from the anchor
    signal: float = 1.0  # a factor on all four terms; 0 gives the model in which no parameter matters

    @classmethod
    def of(cls, space: Space, tested: np.ndarray, defaults: Params | None) -> Self:
        """At the centre of its prior. `tested` has the tests' features."""
        points = (
            np.linspace(np.zeros(len(space)), 1, 241) if defaults is None else space.encode(defaults)[None]
        )
        anchor = features(space, points).mean(0)
        degrees = [
            2 if isinstance(one, Choice) else _DEGREE for one in space.values() for _ in range(width(one))
        ]
        distance = float(((tested - anchor) ** 2).sum(1).mean())
        return cls(anchor, np.array(degrees), _prior(len(anchor)).centres, distance)

    def with_theta(self, theta: np.ndarray) -> Self:
        return replace(self, theta=theta)

    @property
    def prior(self) -> Prior:
        return _prior(len(self.anchor))

    @cached_property
    def hyper(self) -> Hyperparameters:
        natural = np.exp(self.theta)
        return Hyperparameters(*natural[:10], *natural[10:].reshape(2, -1))

    @cached_property
    def lengths(self) -> np.ndarray:
        return _SHORTEST + self.hyper.length * self.hyper.lengths

    @property
    def variance(self) -> float:
        """Of the interactions."""
        return self.signal * self.hyper.interactions

    @cached_property
    def trend_size(self) -> float:
        """The trend varies by about as much in any space."""
        return 3 * np.sqrt(self.signal * self.hyper.trend / len(self.anchor))

    @cached_property
    def polynomials(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The feature, degree and size of each Legendre polynomial in the main effects."""
        columns, degrees = np.nonzero(np.arange(_DEGREE) < self.degrees[:, None])
        sizes = np.sqrt(self.signal * self.hyper.main / (4 * self.lengths**2 + 1)) * self.hyper.sizes
        return columns, degrees + 1, sizes[columns] * self.hyper.decay ** (degrees - 1).clip(0)

    def terms(self, features: np.ndarray) -> "Terms":
        columns, degrees, sizes = self.polynomials
        powers = np.ones((1 + _DEGREE, *features.T.shape))
        powers[1:] = 2 * features.T - 1
        for degree in range(2, 1 + _DEGREE):
            powers[degree] *= powers[degree - 1]
        basis = (_LEGENDRE @ powers.reshape(1 + _DEGREE, -1)).reshape(powers.shape)[degrees, columns]
        basis *= sizes[:, None]
        trend = self.trend_size * (((features - self.anchor) ** 2).sum(1) - self.mean_distance)
        return Terms(features / self.lengths, basis, trend)

    def between(self, left: "Terms", right: "Terms") -> np.ndarray:
        """The covariances. It works in place, since this takes most of a study's time."""
        distances = _distances(left.scaled, right.scaled)
        covariances = np.exp(np.log(self.variance or 1e-100) - distances)
        distances += 1
        covariances *= distances  # Matern 3/2 (4.17)
        main = left.basis.T @ right.basis
        covariances += main
        main *= main
        covariances += self.hyper.pairs * main
        covariances += np.multiply.outer(left.trend, right.trend, out=main)
        return covariances

    def variances(self, terms: "Terms") -> np.ndarray:
        main = (terms.basis**2).sum(0)
        return self.variance + main + self.hyper.pairs * main**2 + terms.trend**2

    def with_gradient(self, features: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """The covariance matrix, and the function from a gradient by it to that by the kernel's theta."""
        scaled, basis, trend = self.terms(features)
        distances, main = (
            _distances(scaled, scaled),
            basis.T @ basis.copy(),
        )  # The copy spares a slow symmetric product.
        decay = self.variance * np.exp(-distances)
        matern, pairs = (1 + distances) * decay, self.hyper.pairs * main

        def gradient(by_covariance: np.ndarray) -> np.ndarray:
            (columns, degrees, _), lengths, by_pairs = self.polynomials, self.lengths, by_covariance * pairs
            by_basis = 2 * ((basis @ (by_covariance + 2 * by_pairs)) * basis).sum(1)  # by each one's log size
            by_sizes = np.bincount(columns, by_basis)
            # By a log length scale, a correlation changes by 3 * decay * the squared distance along it.
            by_lengths = 6 * length_scale_gradient(by_covariance * decay, scaled)
            by_lengths -= by_sizes * 4 * lengths**2 / (4 * lengths**2 + 1)
            by_lengths *= 1 - _SHORTEST / lengths
            by_variances = np.vdot(by_covariance, matern), by_sizes.sum() / 2, np.vdot(by_pairs, main)
            others = trend @ by_covariance @ trend, by_basis @ (degrees - 2).clip(0), by_lengths.sum()
            return np.array([*by_variances, *others, *by_lengths, *by_sizes])

        return matern + (1 + pairs) * main + np.outer(trend, trend), gradient


class Terms(NamedTuple):
    """What the covariances of n points depend on."""

    scaled: np.ndarray  # (n, k) their features over the length scales
    basis: np.ndarray  # a row for each polynomial, scaled so that its coefficient is standard normal
    trend: np.ndarray  # (n,) scaled likewise


def _prior(size: int) -> Prior:
    table = np.repeat(
        [  # centre, then the spread of its logarithm, lower and upper bound
            (0.1, 3.0, 1e-7, 1e2),  # noise
            (0.05, 1.5, 1e-6, 1e2),  # own
            (0.03, 2.0, 1e-6, 1e3),  # level
            (0.02, 2.0, 1e-8, 1e2),  # shift
            (1.0, 1.5, 1e-8, 1e3),  # interactions
            (0.3, 1.5, 1e-8, 1e4),  # main
            (0.3, 1.5, 1e-6, 1e4),  # pairs
            (1.0, 1.5, 1e-8, 1e2),  # trend
            (0.45, 0.4, 0.02, 1.0),  # decay
            (0.25 * np.sqrt(size), 1.0, 1e-2, 1e4),  # length, which grows as distances in the cube do
            (1.0, 0.9, 1e-4, 1e3),  # lengths
            (1.0, 0.6, 1e-3, 1e3),  # sizes
        ],
        [1] * 10 + [size, size],
        axis=0,
    )
    return Prior(np.log(table[:, 0]), table[:, 1], np.log(table[:, 2:]), _FREEDOM)


def _distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Euclidean distances times the root of 3, by a matrix product, which is far quicker than `cdist`."""
    squares = left @ (-6 * right.T)
    squares += 3 * (left**2).sum(1)[:, None]
    squares += 3 * (right**2).sum(1)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)

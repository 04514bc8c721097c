"""Screening: which of a large space's features show an effect, by stepwise regression.

A Gaussian process with hundreds of length scales is slow to fit, and a study's tests cannot determine them.

A term counts if its squared t statistic exceeds 2 log p, which the best of p terms of pure noise would not
(the risk inflation criterion).
"""

from typing import NamedTuple

import numpy as np

_DEGREE = 4  # of the polynomials in a stepwise selection, which can follow two waves along a range
_SHORTLIST = 8  # products that a rough score picks to be tested exactly
_OVERSHOOT = 1.5  # times the wanted features are selected, before the weakest are dropped again
_TINY = 1e-9


def forward_selection(features: np.ndarray, values: np.ndarray, most: int) -> list[int]:
    """Up to `most` features whose linear or square term helps to explain the values, the clearest first."""
    regression = _Regression(features, values, degree=2)
    while regression.has_room(most) and (term := regression.best_power()):
        regression.add(term)
    return regression.features


def stepwise_selection(features: np.ndarray, values: np.ndarray, most: int) -> list[int]:
    """As `forward_selection`, with higher powers, products of two, and backward elimination at the end.

    Products of the selected features compete at every step. Otherwise idle features would take their place,
    since among a tuner's tests many of those follow an interaction by chance.
    """
    regression = _Regression(features, values, _DEGREE)
    size, owners = features.shape[1], regression.owners
    linear, powers = np.arange(size), np.arange(len(owners))
    while regression.has_room(int(_OVERSHOOT * most)):
        own = powers[np.isin(owners, regression.features)]
        terms = regression.best_power(), regression.best_product(own[own < 2 * size], own[own < size])
        term = max(filter(None, terms), key=lambda one: one.gain, default=None)
        # The wider searches are slow, so they wait until nothing else is found.
        if not (
            term := term or regression.best_product(powers, own) or regression.best_product(linear, linear)
        ):
            break
        regression.add(term)
    regression.eliminate(most)
    return regression.features


class _Term(NamedTuple):
    factors: list[int]  # one or two of the regression's powers
    gain: float  # by which it lowers the residual sum of squares


class _Regression:
    """Least squares on a growing list of terms, by Gram-Schmidt."""

    def __init__(self, features: np.ndarray, values: np.ndarray, degree: int) -> None:
        self._powers, self.owners = _polynomials(features, degree)
        self._terms: list[list[int]] = []
        self._values = self._residuals = values - values.mean()
        self._basis = np.full((1, len(values)), len(values) ** -0.5)  # orthonormal rows that span the terms
        self._lengths = (self._powers**2).sum(0)  # squared, of each power's part outside that span
        self._threshold = 2 * np.log(len(self.owners))

    @property
    def features(self) -> list[int]:
        return list(dict.fromkeys(int(self.owners[factor]) for term in self._terms for factor in term))

    def has_room(self, most: int) -> bool:
        return len(self.features) < most and len(self._terms) < len(self._values) // 4

    def best_power(self) -> _Term | None:
        squares = (self._residuals @ self._powers) ** 2
        gains = np.where(self._lengths > _TINY, squares / np.maximum(self._lengths, _TINY), 0)
        freedom = len(self._values) - len(self._terms) - 2
        noise = max((self._residuals @ self._residuals - gains.max()) / freedom, 1e-12)
        return _Term([int(gains.argmax())], gains.max()) if gains.max() > self._threshold * noise else None

    def best_product(self, left: np.ndarray, right: np.ndarray) -> _Term | None:
        """Of a power in `left` and one in `right`.

        The t statistic takes White's standard error (HC2), since noise often grows with one factor's effect.
        """
        if not left.size or not right.size:
            return None
        own, weighted = self._powers[:, left], self._powers[:, right] * self._residuals[:, None]
        scores = (own.T @ weighted) ** 2 / ((own**2).T @ weighted**2 + 1e-12)
        shortlist = np.argpartition(-scores.ravel(), min(_SHORTLIST, scores.size) - 1)[:_SHORTLIST]
        rows, columns = np.unravel_index(shortlist, scores.shape)
        pairs = np.column_stack([left[rows], right[columns]])
        directions = self._directions(self._powers[:, pairs].prod(2))
        slopes = self._residuals @ directions
        residuals = self._residuals[:, None] - directions * slopes
        leverages = (self._basis**2).sum(0)[:, None] + directions**2
        variances = ((directions * residuals) ** 2 / np.maximum(1 - leverages, 1e-3)).sum(0) + 1e-12
        gains = slopes**2 * (slopes**2 > max(self._threshold, 2 * np.log(scores.size)) * variances)
        return _Term(pairs[gains.argmax()].tolist(), gains.max()) if gains.any() else None

    def add(self, term: _Term) -> None:
        direction = self._directions(self._powers[:, term.factors].prod(1, keepdims=True))[:, 0]
        self._terms.append(term.factors)
        self._basis = np.vstack([self._basis, direction])
        self._residuals = self._residuals - direction * (direction @ self._residuals)
        self._lengths -= (direction @ self._powers) ** 2

    def eliminate(self, most: int) -> None:
        """The last step: drop the weakest term until all count, and have at most `most` features."""
        while self._terms:
            design = np.column_stack([self._powers[:, term].prod(1) for term in self._terms])
            solver = np.linalg.pinv(design := design - design.mean(0))
            slopes = solver @ self._values
            losses = slopes**2 / (solver**2).sum(1)
            noise = ((self._values - design @ slopes) ** 2).sum() / (len(design) - len(slopes) - 1)
            if losses.min() > self._threshold * max(noise, 1e-12) and len(self.features) <= most:
                return
            del self._terms[losses.argmin()]

    def _directions(self, columns: np.ndarray) -> np.ndarray:
        """Each column's part outside the terms' span, with length 1; zeros if it has none."""
        outside = columns - self._basis.T @ (self._basis @ columns)
        lengths = (outside**2).sum(0)
        return outside / np.sqrt(np.where(lengths > _TINY, lengths, np.inf))


def _polynomials(features: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Centred powers of each feature as columns, the linear ones first, and the feature of each column.

    Those above the square are orthogonal to the lower ones, and only for features with enough values.
    """
    centred = features - features.mean(0)
    powers = [centred, centred**2 - (centred**2).mean(0)]
    owners = np.tile(np.arange(features.shape[1]), 2)
    if degree > 2:
        graded = np.flatnonzero([len(np.unique(column)) > degree for column in features.T])
        vandermonde = np.polynomial.polynomial.polyvander(centred[:, graded].T, degree)
        powers += list(np.linalg.qr(vandermonde)[0].T[3:])
        owners = np.append(owners, np.tile(graded, degree - 2))
    return np.hstack(powers), owners

"""Screening: which of a large space's features show an effect, by forward stepwise regression.

A Gaussian process with hundreds of length scales is slow to fit, and a study's tests cannot determine them.
"""

import numpy as np

_DEGREE = 4  # of the polynomials in a thorough selection, which can follow two waves along a range


def forward_selection(
    features: np.ndarray, values: np.ndarray, most: int, thorough: bool = False
) -> list[int]:
    """Up to `most` features whose linear or square term helps to explain the values, the clearest first.

    It stops where the best of p terms has a squared t statistic below 2 log p, as that of pure noise would
    (the risk inflation criterion). If `thorough`, it also tries higher powers, and products of two terms.
    """
    terms, owners = _polynomials(features, _DEGREE if thorough else 2)
    residuals, kept = values - values.mean(), dict[int, None]()
    basis = np.full((1, len(values)), len(values) ** -0.5)  # orthonormal rows that span the regression
    lengths = (terms**2).sum(0)  # squared, of the part of each term that lies outside that span
    for step in range(len(values) // 4):
        if len(kept) >= most:
            break
        gains = np.where(lengths > 1e-9, (residuals @ terms) ** 2 / np.maximum(lengths, 1e-9), 0)
        factors = [int(gains.argmax())]
        noise = max((residuals @ residuals - gains.max()) / (len(values) - step - 2), 1e-12)
        if gains.max() <= 2 * np.log(len(gains)) * noise:
            if not thorough:
                break
            linear, partners = np.arange(features.shape[1]), np.flatnonzero(np.isin(owners, list(kept)))
            factors = _best_product(terms, np.arange(len(owners)), partners, residuals)
            if not (factors := factors or _best_product(terms, linear, linear, residuals)):
                break
        kept |= dict.fromkeys(owners[factors].tolist())
        column = terms[:, factors].prod(1)
        direction = column - basis.T @ (basis @ column)
        direction /= np.linalg.norm(direction) or 1.0
        basis, residuals = np.vstack([basis, direction]), residuals - direction * (direction @ residuals)
        lengths -= (direction @ terms) ** 2
    return list(kept)[:most]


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


def _best_product(terms: np.ndarray, left: np.ndarray, right: np.ndarray, residuals: np.ndarray) -> list[int]:
    """The two terms, one of `left` and one of `right`, whose product follows the residuals most.

    There are none if chance would do as well. The t statistic takes White's standard error, since the noise
    often grows with the effect of one factor.
    """
    own, weighted = terms[:, left], terms[:, right] * residuals[:, None]
    squared_t = (own.T @ weighted) ** 2 / ((own**2).T @ weighted**2 + 1e-12)
    if not squared_t.size or squared_t.max() <= 2 * np.log(squared_t.size):
        return []
    row, column = np.unravel_index(squared_t.argmax(), squared_t.shape)
    return [int(left[row]), int(right[column])]

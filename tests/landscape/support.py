import zlib

import numpy as np

from tuning import Real, Space

CUBE = Space(x=Real(0, 1), y=Real(0, 1), z=Real(0, 1))


def own_noise(params, seed):
    """A standard normal number that is new for every vector and seed."""
    return np.random.default_rng([seed, zlib.crc32(repr(params).encode())]).standard_normal()


def seed_noise(params, seed):
    """One that all vectors on a seed share."""
    return np.random.default_rng(seed).standard_normal()

"""Tuners decide which vectors to try, and which comparison they need."""

from tuning.tuners.cmaes import CMAES
from tuning.tuners.noisy_kriging import NoisyKriging
from tuning.tuners.random_search import RandomSearch
from tuning.tuners.revac import REVAC
from tuning.tuners.spo import SPO

DEFAULT_TUNER = NoisyKriging()

__all__ = ["CMAES", "DEFAULT_TUNER", "REVAC", "SPO", "NoisyKriging", "RandomSearch"]

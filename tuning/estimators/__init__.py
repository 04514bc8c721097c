"""Estimators decide how many tests a decision gets."""

from tuning.estimators.racing import Racing
from tuning.estimators.repeat import Repeat
from tuning.estimators.sharpening import Sharpening

__all__ = ["Racing", "Repeat", "Sharpening"]

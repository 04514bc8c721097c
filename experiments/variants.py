"""Tuners and add-ons with the settings of Smit and Eiben's Tables III to V."""

from enum import StrEnum

from tuning import CMAES, REVAC, SPO, Estimator, NoisyKriging, Racing, RandomSearch, Repeat, Sharpening, Tuner


class TunerName(StrEnum):
    NOISY_KRIGING = "noisy-kriging"
    CMAES = "cmaes"
    REVAC = "revac"
    SPO = "spo"
    RANDOM = "random"


# Each tuner, the tests from which its sharpening starts (the paper gives none), and its threshold.
_SETTINGS: dict[TunerName, tuple[Tuner, int, int]] = {
    TunerName.NOISY_KRIGING: (NoisyKriging(), 1, 100),
    TunerName.CMAES: (CMAES(), 5, 18),
    TunerName.REVAC: (REVAC(), 2, 100),
    TunerName.SPO: (SPO(), 1, 20),
    TunerName.RANDOM: (RandomSearch(), 2, 18),
}


def variant(name: TunerName, racing: bool = False, sharpening: bool = False) -> tuple[Tuner, Estimator]:
    """A tuner and its estimator. Without add-ons that is its own, which for the Kriging tuners sharpens."""
    tuner, start, threshold = _SETTINGS[name]
    if not racing and not sharpening:
        return tuner, getattr(tuner, "estimator", Repeat(5))
    inner = Racing(Repeat(5), minimum=2) if racing else Repeat(start)
    return tuner, Sharpening(inner, factor=1.5, threshold=threshold) if sharpening else inner

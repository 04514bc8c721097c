"""`python -m experiments bench intervals`"""

import math
import random
from collections.abc import Callable
from functools import partial
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

import tuning
from experiments.options import FirstRepeatOption, TunerOption
from tuning._base.display import Table, as_text
from tuning._base.progress import progress_bar
from tuning.models.estimate import Summariser

_SPACE = tuning.Space(x=tuning.Real(0, 1), y=tuning.Real(0, 1))
_DEFAULTS = {"x": 0.7, "y": 0.5}
_TIMEOUT, _SIGMA = 60.0, 0.35  # the latter of a time's logarithm


class Score(NamedTuple):
    estimate: bool  # whether its interval holds the truth
    gain: bool
    width: float  # of the estimate's interval, over that of the plain one from the values' spread


def _score(result: tuning.Result, truth: Callable[[dict[str, Any]], float]) -> Score:
    estimate, gain, settings = result.estimate, result.gain, result.settings
    plain = Summariser(quantile=settings.quantile, penalty=settings.price, lowest=0).estimate(
        result.checks[0]
    )
    assert estimate and gain and plain
    own, lead = truth(result.best), settings.sign * (truth(_DEFAULTS) - truth(result.best))
    return Score(
        estimate.utility_low <= own <= estimate.utility_high,
        gain.utility_low <= lead <= gain.utility_high,
        (estimate.high - estimate.low) / (plain.high - plain.low or math.nan),
    )


def _distance(params: dict[str, Any]) -> float:
    return math.hypot(params["x"] - 0.4, params["y"] - 0.6)


def wins(rate: float, **options: Any) -> Score:
    """The best vector wins at `rate`. All vectors meet the same luck on one seed."""

    def chance(params: dict[str, Any]) -> float:
        return rate * (1 - _distance(params) ** 2)

    def target(params: dict[str, Any], seed: int) -> bool:
        return random.Random(seed).random() < chance(params)

    return _score(tuning.tune(target, _SPACE, budget=120, maximize=True, progress=False, **options), chance)


def par10(sizes: list[float], **options: Any) -> Score:
    """Log-normal times, whose medians for the best vector are `sizes`."""

    def truth(params: dict[str, Any]) -> float:
        medians, cdf = np.array(sizes) * (1 + _distance(params)), np.vectorize(NormalDist().cdf)
        z = np.log(_TIMEOUT / medians) / _SIGMA
        return float(np.mean(medians * math.exp(_SIGMA**2 / 2) * cdf(z - _SIGMA) + 10 * _TIMEOUT * cdf(-z)))

    options |= {"objective": "time", "timeout": _TIMEOUT, "instances": sizes}
    study = tuning.Study(_SPACE, budget=150, **options)
    while (test := study.next()) is not None:
        noise = random.Random(f"{test.params} {test.seed}").lognormvariate(0, _SIGMA)
        study.tell(test, min(test.limit or math.inf, test.instance * (1 + _distance(test.params)) * noise))
    return _score(study.result(), truth)


def quantile(level: float, **options: Any) -> Score:
    def target(params: dict[str, Any], seed: int) -> float:
        return (1 + _distance(params)) * random.Random(f"{params} {seed}").lognormvariate(0, 1)

    def truth(params: dict[str, Any]) -> float:
        return (1 + _distance(params)) * math.exp(NormalDist().inv_cdf(level))

    return _score(tuning.tune(target, _SPACE, budget=200, utility=level, progress=False, **options), truth)


CASES: dict[str, Callable[..., Score]] = {
    **{f"Win rate {rate}": partial(wins, rate) for rate in (0.5, 0.9, 0.99)},
    "PAR10, one instance near the timeout": partial(par10, [1, 2, 3, 5, 33]),
    "PAR10, none near it": partial(par10, [1, 2, 3, 4, 5]),
    "Median": partial(quantile, 0.5),
    "0.1 quantile": partial(quantile, 0.1),
}


def scores(case: str, seeds: range, tuner: Any = None) -> np.ndarray:
    """A row for each study, with the fields of `Score`."""
    options = {"tuner": tuner, "defaults": _DEFAULTS}
    return np.array([CASES[case](seed=seed, **options) for seed in seeds], dtype=float)


def main(studies: int = 200, first: FirstRepeatOption = 1, tuner: TunerOption = None) -> None:
    """How often the 95% intervals of rates, PAR10 and quantiles, and of their gains, hold the truth."""
    rows = [["Utility", "Estimate", "Gain", "Width against the plain interval"]]
    with progress_bar(len(CASES), "cases") as advance:
        for case in CASES:
            found = scores(case, range(first, first + studies), tuner and getattr(tuning, tuner)())
            width = f"{found[:, 2].mean():.2f}" if case.startswith("PAR10") else "-"
            rows.append([case, *(f"{share:.1%}" for share in found[:, :2].mean(0)), width])
            advance()
    print(as_text([Table.of(*rows)]))

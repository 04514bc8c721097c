"""`python -m experiments bench advice`"""

import math
import time
import zlib
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from threadpoolctl import threadpool_limits
from typer import Option

import tuning
from tuning import Integer, Real, Result, Space

Truth = Callable[[dict[str, Any]], float]

_NOISE = 0.03


def main(
    repeats: int = 20,
    seed: int = 1_000,
    tuner: str = "NoisyKriging",
    part: Annotated[str, Option(help="bounds, changes or cost")] = "bounds",
) -> None:
    """Hold a summary's advice against made-up tasks whose truth is known, or time it in CPU seconds."""

    def studies(truth: Truth, space: Space, budget: int, **options: Any) -> list[Result]:
        target, method = _noisy(truth), getattr(tuning, tuner)
        return [
            tuning.tune(target, space, budget=budget, seed=one, tuner=method(), progress=False, **options)
            for one in range(seed, seed + repeats)
        ]

    with threadpool_limits(1):
        if part == "cost":
            _cost()
        else:
            {"bounds": _bounds, "changes": _changes}[part](studies)


def _noisy(truth: Truth) -> Callable[[dict[str, Any], int], float]:
    def target(params: dict[str, Any], seed: int) -> float:
        return truth(params) + np.random.default_rng([seed, zlib.crc32(repr(params).encode())]).normal(
            0, _NOISE
        )

    return target


def _bowl(x: float, rate: float, size: int) -> Truth:
    return lambda p: (
        (p["x"] - x) ** 2 + (math.log10(p["rate"] / rate) / 3) ** 2 + ((p["size"] - size) / 10) ** 2
    )


def _bounds(studies: Callable[..., list[Result]]) -> None:
    space = Space(x=Real(0, 1), rate=Real(0.001, 1, log=True), size=Integer(2, 11), idle=Real(0, 1))
    tasks = {
        "A real's optimum beyond its bound": (_bowl(1.3, 0.03, 6), {("x", "upper")}),
        "That of a log scale and an integer": (
            _bowl(0.4, 0.0001, 15),
            {("rate", "lower"), ("size", "upper")},
        ),
        "Optima well inside": (_bowl(0.4, 0.03, 6), set()),
        "Optima just inside, or on the bound": (_bowl(0.95, 0.001, 11), set()),
        "Pure noise": (lambda _: 0.0, set()),
    }
    tasks["Optima well inside, with 30 more idle"] = tasks["Optima well inside"]
    wide = Space({**space, **{f"idle{place}": Real(0, 1) for place in range(30)}})
    sure = []
    for title, (truth, expected) in tasks.items():
        results = studies(truth, wide if "idle" in title else space, 200)
        named = [{bound[:2] for bound in result.at_bounds()} for result in results]
        hits, alarms = sum(len(one & expected) for one in named), sum(bool(one - expected) for one in named)
        print(f"{title}: {hits} of {len(expected) * len(named)} named, false alarms in {alarms} studies")
        for top in (result.top(5) for result in results):
            gaps = [*np.diff([truth(one.params) for one in top]), 0]  # Ties have no order.
            sure += [
                (one.beats_next, gap > 0)
                for one, gap in zip(top, gaps, strict=True)
                if gap and one.beats_next
            ]
    chances, right = np.array(sure, dtype=float).T
    for low, high in ((0, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1.1)):
        if (rows := (low <= chances) & (chances < high)).any():
            print(
                f"Order: {rows.sum()} stated at {chances[rows].mean():.0%} held in {right[rows].mean():.0%}"
            )


def _weighted(size: int, weights: list[float]) -> tuple[Truth, Space, dict[str, float]]:
    """A bowl in which only the first parameters matter, and its defaults."""
    space = Space({f"x{place}": Real(0, 1) for place in range(size)})
    return (
        lambda p: sum(weight * (p[f"x{place}"] - 0.75) ** 2 for place, weight in enumerate(weights)),
        space,
        dict.fromkeys(space, 0.25),
    )


def _changes(studies: Callable[..., list[Result]]) -> None:
    tasks: list[tuple[int, list[float], int]] = [
        (8, [2, 1, 1], 200),
        (12, [0.5] * 12, 300),
        (60, [2, 1, 1], 400),
        (60, [0.5] * 8, 400),
        (30, [0.2] * 30, 400),
    ]
    for size, weights, budget in tasks:
        truth, space, defaults = _weighted(size, weights)
        real, rows = set(list(space)[: len(weights)]), []
        for result in studies(truth, space, budget, defaults=defaults):
            if (changes := result.changes()).found:
                lost = (truth(changes.params) - truth(result.best)) / (truth(defaults) - truth(result.best))
                kept = changes.needed.keys()
                rows.append((len(changes.changed), len(kept & real), len(kept - real), lost))
        if not rows:
            print(f"{len(real)} of {size} matter: no answer")
            continue
        changed, hits, idle, lost = np.array(rows).T
        print(
            f"{len(real)} of {size} matter: answers in {len(rows)} studies. Of {changed.mean():.1f} changes, "
            f"{hits.mean():.1f} real and {idle.mean():.1f} idle ones kept. "
            f"Gain lost: median {np.median(lost):.0%}, "
            f"worst {lost.max():.0%}, over 10% in {(lost > 0.1).sum()}"
        )


def _cost() -> None:
    """One test for each vector gives the most vectors. The first row comes twice: once with the imports."""
    for size, budget in (
        (6, 200),
        (6, 200),
        (6, 1_000),
        (6, 10_000),
        (60, 1_000),
        (300, 1_000),
        (300, 10_000),
    ):
        truth, space, defaults = _weighted(size, [2, 1, 1])
        tuner = tuning.RandomSearch()
        options: Any = {
            "tuner": tuner,
            "estimator": tuning.Repeat(1),
            "defaults": defaults,
            "progress": False,
        }
        result = tuning.tune(_noisy(truth), space, budget=budget, seed=1, **options)
        start = time.process_time()
        str(result)
        printed = time.process_time()
        result.top(5)
        print(
            f"{size} parameters, {budget} tests: print {printed - start:.2f} s, "
            f"then top {time.process_time() - printed:.2f} s"
        )

"""`python -m experiments bench failures`"""

import itertools
import random
from collections.abc import Callable
from typing import Any

import numpy as np

import tuning
from experiments.variants import TunerName, variant
from tuning import Choice, Real, Space
from tuning._base.progress import progress_bar

_MODES = Space(mode=Choice(["steady", "fragile"]), x=Real(0, 1))
_PLANE = Space(x=Real(0, 1), y=Real(0, 1))
_PENALTY = 500.0


def _draw(by_seed: bool, params: dict[str, Any], seed: int) -> float:
    """The number that decides a failure: one for all vectors on a seed, or one for each."""
    return random.Random(f"fail {seed} {None if by_seed else params}").random()


def _noise(params: dict[str, Any], seed: int) -> float:
    return random.Random(f"{seed} {params}").gauss(0, 1)


def fragile_wins(
    tuner: tuning.Tuner, seed: int, budget: int, rate: float, by_seed: bool, priced: bool, sign: int
) -> bool:
    """Whether a choice wins that fails at `rate` and is otherwise the best. A `sign` of -1 maximises."""

    def target(params: dict[str, Any], seed: int) -> float | None:
        fragile = params["mode"] == "fragile"
        if fragile and _draw(by_seed, params, seed) < rate:
            return None
        return sign * (20 - 3 * fragile + (params["x"] - 0.6) ** 2 + 0.2 * _noise(params, seed))

    options: Any = {"maximize": sign < 0, "penalty": sign * _PENALTY if priced else None, "progress": False}
    best = tuning.tune(target, _MODES, budget=budget, seed=seed, tuner=tuner, **options).best
    return bool(best["mode"] == "fragile")


def regret(tuner: tuning.Tuner, seed: int, budget: int, rate: float, by_seed: bool, priced: bool) -> float:
    """The winner's true cost on a noisy bowl where tests fail at `rate` everywhere."""

    def cost(params: dict[str, Any]) -> float:
        return float((params["x"] - 0.35) ** 2 + (params["y"] - 0.8) ** 2)

    def target(params: dict[str, Any], seed: int) -> float | None:
        return None if _draw(by_seed, params, seed) < rate else cost(params) + 0.02 * _noise(params, seed)

    options: Any = {"penalty": _PENALTY if priced else None, "progress": False}
    return cost(tuning.tune(target, _PLANE, budget=budget, seed=seed, tuner=tuner, **options).best)


def main(
    repeats: int = 50,
    budget: int = 200,
    first_seed: int = 1,
    rate: float = 0.3,
    tuner: list[TunerName] | None = None,
) -> None:
    """Count the wins of a choice that fails at `rate`, and see if failures everywhere make winners worse."""
    from scipy.stats import mannwhitneyu

    names, seeds = tuner or list(TunerName), range(first_seed, first_seed + repeats)
    cases = list(itertools.product((True, False), (False, True)))
    lines = [
        f"{'':44}" + "".join(f"{name:>18}" for name in names),
        f"Wins of the fragile choice in {repeats}",
    ]
    with progress_bar((3 * len(cases) + 1) * len(names) * repeats, "tunings") as advance:

        def each(measure: Callable[..., Any], *case: Any) -> list[list[Any]]:
            figures = [[measure(variant(name)[0], seed, budget, *case) for seed in seeds] for name in names]
            advance(len(names) * repeats)
            return figures

        for (by_seed, priced), sign in itertools.product(cases, (1, -1)):
            title = _title(by_seed, priced) + (", maximised" if sign < 0 else "")
            wins = each(fragile_wins, rate, by_seed, priced, sign)
            lines.append(f"  {title:42}" + "".join(f"{sum(won):18}" for won in wins))
        lines.append("Median regret with 5% of tests failing everywhere, and the p-value of its being worse")
        clean = each(regret, 0.0, False, False)
        lines.append(f"  {'no failures':42}" + "".join(f"{np.median(costs):18.4f}" for costs in clean))
        for case in cases:
            cells = (
                f"{np.median(costs):.4f} ({mannwhitneyu(costs, others, alternative='greater').pvalue:.2f})"
                for costs, others in zip(each(regret, 0.05, *case), clean, strict=True)
            )
            lines.append(f"  {_title(*case):42}" + "".join(f"{cell:>18}" for cell in cells))
    print("\n".join(lines))


def _title(by_seed: bool, priced: bool) -> str:
    return f"{'by seed' if by_seed else 'independently'}, {'a' if priced else 'no'} penalty"

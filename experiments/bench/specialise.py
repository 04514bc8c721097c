"""`python -m experiments bench specialise`"""

import csv
import math
import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, NamedTuple

import typer

from experiments import options
from experiments.bench.tuners.tables import table
from tuning import Choice, Real, Space, Specialisation, specialise, tune
from tuning._base.progress import progress_bar

Params = dict[str, Any]

SPACE = Space({name: Real(0, 1) for name in "xyzuv"})
_INSTANCES = 40  # to tune on, and as many unseen ones


class Family(NamedTuple):
    """Made-up instances with five features, of which only the first can matter. Their scales differ tenfold."""

    optimum: Callable[[float], float]  # of x, by the first feature
    keyword: str  # by which `specialise` learns of the instances

    def features(self, instance: int) -> dict[str, float]:
        rng = random.Random(instance)
        return {name: rng.random() for name in "abcde"}

    def mean(self, params: Params, instance: int) -> float:
        features = self.features(instance)
        gaps = params["x"] - self.optimum(features["a"]), params["y"] - 0.6, (params["z"] - 0.3) / 2
        return 10 ** features["b"] * (1 + 3 * sum(gap**2 for gap in gaps))

    def target(self, params: Params, seed: int, instance: int) -> float:
        return self.mean(params, instance) * random.Random(f"{params} {seed}").lognormvariate(0, 0.2)


def _two(feature: float) -> float:
    return 0.2 if feature < 0.5 else 0.8


FAMILIES = {
    "One vector, groups": Family(lambda feature: 0.4, "groups"),
    "One vector, features": Family(lambda feature: 0.4, "features"),
    "Two kinds, groups": Family(_two, "groups"),
    "Two kinds, features": Family(_two, "features"),
}


def made_up(family: Family, seed: int, budget: int) -> tuple[Specialisation, float]:
    """The choice, and its true mean on further instances as a multiple of the winner's."""
    train, unseen, further = (
        range(first, first + _INSTANCES) for first in range(200 * seed, 200 * seed + 150, 50)
    )
    result = tune(family.target, SPACE, budget=200, instances=train, validation=0, seed=seed, progress=False)
    given: Any = {"groups": lambda one: family.features(one)["a"] < 0.5, "features": family.features}
    keywords = {family.keyword: given[family.keyword], "test_instances": unseen, "progress": False}
    choice = specialise(family.target, result, budget=budget, seed=seed, **keywords)
    ours = fmean(family.mean(choice.params_for(one), one) for one in further)
    return choice, ours / fmean(family.mean(result.best, one) for one in further)


def measured(folder: Path, seed: int) -> tuple[Specialisation, float]:
    """The same on a table of run times. Half of the instances are kept from `tune` and from `specialise`."""
    with (folder / "par10.csv").open(encoding="utf-8", newline="") as stream:
        times = {row.pop("instance"): row for row in csv.DictReader(stream)}
    names = random.Random(seed).sample(list(times), len(times))
    train, unseen = names[: len(names) // 2], names[len(names) // 2 :]

    def target(params: Params, seed: int, instance: str) -> float:
        return float(times[instance][params["configuration"]])

    space, common = (
        Space(configuration=Choice(list(times[names[0]]))),
        dict[str, Any](seed=seed, progress=False),
    )
    result = tune(target, space, budget=2_500, instances=train, deterministic=True, validation=0, **common)
    choice = specialise(target, result, budget=2_500, features=folder / "features.csv", **common)
    ours = fmean(target(choice.params_for(one), 0, one) for one in unseen)
    return choice, ours / fmean(target(result.best, 0, one) for one in unseen)


def main(
    aslib: Annotated[
        Path | None, typer.Option(help="Use this folder's par10.csv and features.csv, and no made-up tasks.")
    ] = None,
    repeats: Annotated[int | None, typer.Option(min=2, help="Else 20, or 10 splits of the table.")] = None,
    first_repeat: options.FirstRepeatOption = 1,
    budget: Annotated[int, typer.Option(help="Of specialise, on the made-up tasks.")] = 600,
) -> None:
    """Count how often specialise says that it pays, and measure its rule on instances that it never saw."""
    seeds = range(first_repeat, first_repeat + (repeats or (10 if aslib else 20)))
    rows = []
    with progress_bar(len(seeds) * (1 if aslib else len(FAMILIES)), "studies") as advance:
        for name in [aslib.name] if aslib else FAMILIES:
            found = []
            for seed in seeds:
                found.append(measured(aslib, seed) if aslib else made_up(FAMILIES[name], seed, budget))
                advance()
            verdicts, ratios = Counter(choice.pays for choice, _ in found), [ratio for _, ratio in found]
            error = math.sqrt(fmean((one - fmean(ratios)) ** 2 for one in ratios) / (len(ratios) - 1))
            counts = (str(verdicts[verdict]) for verdict in (True, None, False))
            vectors = fmean(len(choice.rule.vectors) for choice, _ in found)
            rows.append([name, *counts, f"{vectors:.1f}", f"{fmean(ratios):.3f} ± {error:.3f}"])
    print(table(["Task", "Pays", "Unsure", "One is enough", "Vectors", "Mean over the winner's"], rows))

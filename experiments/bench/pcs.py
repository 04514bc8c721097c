"""`python -m experiments bench pcs --files FOLDER`"""

import math
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import tuning
from tuning import Choice, Space, TuningError
from tuning._base.display import Table, as_text
from tuning._base.records import Params

_SUFFIXES = (".pcs", ".txt", ".json", ".yaml", ".yml")
_LARGE = 200  # parameters, from which a space gets a study
_RELEVANT = 12  # parameters on which the made-up target depends
_NOISE = 0.05


def _read_by_configspace(file: Path) -> Any:
    """None if it refuses the file."""
    from ConfigSpace import ConfigurationSpace
    from ConfigSpace.read_and_write import pcs, pcs_new

    for reader in (ConfigurationSpace.from_json, ConfigurationSpace.from_yaml, pcs.read, pcs_new.read):
        with file.open() as stream, warnings.catch_warnings(action="ignore"), suppress(Exception):
            return reader(stream)
    return None


def _same_parameter(ours: Any, default: Any, theirs: Any) -> bool:
    if isinstance(ours, Choice):
        values = getattr(theirs, "choices", None) or getattr(theirs, "sequence", None) or [theirs.value]
        kind = ours.ordered == hasattr(theirs, "sequence")
        return kind and list(ours.values) == list(values) and default == theirs.default_value
    pairs = (ours.low, theirs.lower), (ours.high, theirs.upper), (default, theirs.default_value)
    kind = isinstance(ours, tuning.Integer) == ("Integer" in type(theirs).__name__) and ours.log == theirs.log
    return kind and all(math.isclose(*pair, abs_tol=1e-13) for pair in pairs)  # ConfigSpace rounds there


def differences(read: tuning.pcs.SpaceWithDefaults, theirs: Any, vectors: int) -> tuple[int, int, int]:
    """The parameters that differ, the random vectors that are judged differently, and the forbidden ones."""
    space = read.space
    parameters = len(set(space) ^ set(theirs)) + sum(
        not _same_parameter(space[name], read.defaults[name], theirs[name])
        for name in space
        if name in theirs
    )
    differing = forbidden = 0
    for point in np.random.default_rng(0).random((vectors, len(space))):
        units = dict(zip(space, point, strict=True))
        vector = np.array(
            [theirs[name].to_vector(space[name].decode(units[name], {})) for name in theirs], float
        )
        for place, name in enumerate(theirs):  # It lists parents first.
            if not all(rule.satisfied_by_vector(vector) for rule in theirs.parent_conditions_of[name]):
                vector[place] = np.nan
        is_forbidden = any(rule.is_forbidden_vector(vector) for rule in theirs.forbidden_clauses)
        params = space.decode(point)
        is_same = set(params) == theirs.get_active_hyperparameters(vector)
        differing += not is_same or space.allows(params) == is_forbidden
        forbidden += is_forbidden
    return parameters, differing, forbidden


class MadeUpTarget:
    """A noisy distance from a random allowed vector, in 12 of the parameters that are active by default.

    Their weights fall as 1 / rank. An inactive one is as far off as can be. The defaults' mean is 1.
    """

    def __init__(self, space: Space, defaults: Params, seed: int) -> None:
        rng, self._space, self._scale = np.random.default_rng(seed), space, 1.0
        active, best = space.check(defaults), space.decode(space.draw(rng))
        names = rng.permutation([name for name in active if name in best])[:_RELEVANT].tolist()
        self._best = {name: best[name] for name in names}
        self._scale = self.mean(active)

    def mean(self, params: Params) -> float:
        return (
            sum(self._distance(name, params) / rank for rank, name in enumerate(self._best, 1)) / self._scale
        )

    def _distance(self, name: str, params: Params) -> float:
        parameter, best = self._space[name], self._best[name]
        if name not in params:
            return 1.0
        if isinstance(parameter, Choice):
            return float(params[name] != best)
        return abs(parameter.encode(params[name], {}) - parameter.encode(best, {}))

    def __call__(self, params: Params, seed: int) -> float:
        return self.mean(params) + np.random.default_rng(seed).normal(0, _NOISE)


def study(read: tuning.pcs.SpaceWithDefaults, budget: int, seed: int) -> list[str]:
    """The winner's true mean, the CPU time of the study and its report, and the landscape's accuracy."""
    target, started = MadeUpTarget(read.space, read.defaults, seed), time.process_time()
    result = tuning.tune(target, read.space, defaults=read.defaults, budget=budget, seed=seed)
    tuned = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        result.report(Path(folder) / "report.html")
    seconds = [f"{tuned - started:.0f}", f"{time.process_time() - tuned:.0f}"]
    return [f"{target.mean(result.best):.2f}", *seconds, *_accuracy(result, target)]


def _accuracy(result: tuning.Result, target: MadeUpTarget) -> list[str]:
    """At random vectors: the landscape's R², and the share of its intervals that hold the truth."""
    space, rng = result.space, np.random.default_rng(0)
    vectors = [space.decode(space.draw(rng)) for _ in range(200)]
    truth = np.array([target.mean(params) for params in vectors])
    predictions = map(result.landscape().predict, vectors)
    mean, low, high = np.array([(one.mean, one.low, one.high) for one in predictions]).T
    explained = 1 - ((truth - mean) ** 2).mean() / truth.var()
    return [f"{explained:.2f}", f"{((low <= truth) & (truth <= high)).mean():.0%}"]


def main(
    files: Annotated[Path, typer.Option()], vectors: int = 1000, budget: int = 1000, repeats: int = 2
) -> None:
    """Read a folder's spaces beside ConfigSpace, and tune a made-up target in the large ones."""
    rows, large = [["File", "Parameters", "Differ", "Vectors that differ", "Forbidden", "Live differs"]], {}
    for file in sorted(file for file in files.rglob("*") if file.suffix in _SUFFIXES):
        try:
            read = tuning.pcs.read(file)
        except TuningError as error:
            print(f"Refused: {error}")
            continue
        verdict = ["ConfigSpace refuses it", "", "", ""]
        if (theirs := _read_by_configspace(file)) is not None:
            live = sum(differences(tuning.pcs.read(theirs), theirs, vectors)[:2])
            verdict = [*map(str, differences(read, theirs, vectors)), str(live)]
        rows.append([file.name, str(len(read.space)), *verdict])
        if len(read.space) >= _LARGE:
            large[file.name] = read
    print(
        as_text([Table.of(*rows)]),
        "\n\nFile, seed, winner (defaults 1, optimum 0), study's CPU s, report's CPU s,",
    )
    print("and at random vectors: the landscape's R², its intervals that hold the truth")
    for name, read in large.items():
        for seed in range(1, repeats + 1):
            print(name, seed, *study(read, budget, seed), sep="  ", flush=True)

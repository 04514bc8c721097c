"""Optuna's samplers and random search on several objectives, and the run that stores their results."""

import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import moocore
import numpy as np

from experiments.bench.fronts.records import MOST_VECTORS, PEER_BUDGET, PeerTuning
from experiments.bench.tuners.peers import installed, turns
from experiments.bench.tuners.peers.optuna import suggest
from experiments.bench.tuners.records import append, read_as
from experiments.suite.fronts import FrontTask
from tuning._base.records import Params

RANDOM = "random"
SAMPLERS = (RANDOM, "nsga2", "nsga3", "tpe", "tpe_multivariate", "gp")  # cheapest first
_TRIAL_SIZES = (1, 2, 5, 10, 20, 40)  # tests that a trial averages

# A peer is a sampler with a nominal trial size.
PEERS = {f"{sampler}-{size}": (sampler, size) for sampler in SAMPLERS for size in _TRIAL_SIZES}


def trial_size(task: FrontTask, nominal: int) -> int | None:
    """A trial takes whole rounds of the instances. None if even one round is far more than `nominal`."""
    count = len(task.instances) if task.instances else 1
    return count * round(nominal / count) or None


def _sampler(name: str, task: FrontTask, trials: int, seed: int) -> Any:
    from optuna import exceptions, samplers

    # The default of 50 would leave the longer trials only a generation or two.
    population = min(max(trials // 10, 10), 50)
    kinds: dict[str, Any] = {
        RANDOM: samplers.RandomSampler,
        "nsga2": partial(samplers.NSGAIISampler, population_size=population),
        "nsga3": partial(samplers.NSGAIIISampler, population_size=population),
        "tpe": samplers.TPESampler,
        "tpe_multivariate": partial(samplers.TPESampler, multivariate=True, group=task.space.conditional),
        "gp": samplers.GPSampler,
    }
    with warnings.catch_warnings(action="ignore", category=exceptions.ExperimentalWarning):
        return kinds[name](seed=seed)


def search(task: FrontTask, sampler: str, size: int, seed: int) -> tuple[list[Params], list[list[float]]]:
    """Every trial's vector and observed means."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    trials, rng = PEER_BUDGET // size, np.random.default_rng(seed)
    directions: Any = ["maximize" if name in task.maximize else "minimize" for name in task.objectives]
    study = optuna.create_study(directions=directions, sampler=_sampler(sampler, task, trials, seed))
    if task.defaults:
        study.enqueue_trial(task.defaults)
    vectors, observed = [], []
    for _ in range(trials):
        asked = study.ask()
        vectors.append(suggest(asked, task.space, for_gp=sampler == "gp"))
        observed.append(task.observe(vectors[-1], rng.integers(1, 2**31, size).tolist()))
        study.tell(asked, observed[-1])
    return vectors, observed


def best_subset(points: np.ndarray, count: int) -> list[int]:
    """The rows with the largest hypervolume below 1, by greedy choice and then exchanges until none helps.

    If fewer than `count` rows add any volume, the rest are chosen in the same way from those left over.
    """
    reference = np.ones(points.shape[1])
    front = np.flatnonzero(moocore.is_nondominated(points) & (points < 1).all(axis=1)).tolist()
    if not front:
        return []
    if len(front) < count:
        others = points.copy()
        others[front] = reference
        return front + best_subset(others, count - len(front))

    def completed(rows: list[int]) -> tuple[float, list[int]]:
        """The best set that has one more row, with its volume."""
        sets = (sorted([*rows, row]) for row in front if row not in rows)
        return max((moocore.hypervolume(points[one], ref=reference), one) for one in sets)

    chosen: list[int] = []
    for _ in range(count):
        volume, chosen = completed(chosen)
    while (best := max(completed([row for row in chosen if row != out]) for out in chosen))[0] > volume:
        volume, chosen = best
    return chosen


def scored(task: FrontTask, name: str, version: str, size: int, repeat: int) -> PeerTuning:
    """The peer chooses what to return by the task's own reference point, which Evotune is not told."""
    vectors, observed = search(task, PEERS[name][0], size, repeat)
    subsets = [best_subset(task.normalised(observed), count + 1) for count in range(MOST_VECTORS)]
    means = {row: task.means(vectors[row], repeat) for row in set().union(*subsets)}
    volumes = [round(task.hypervolume([means[row] for row in rows]), 5) for rows in subsets]
    winner = vectors[subsets[0][0]] if subsets[0] else None
    return PeerTuning(name, version, task.name, PEER_BUDGET, repeat, volumes[-1], winner, volumes)


def run(name: str, tasks: Sequence[FrontTask], repeats: range, store: Path) -> None:
    """Add to `store` the peer's tunings that it lacks."""
    sampler, nominal = PEERS[name]
    known = {old.key for old in read_as(PeerTuning, store)}
    packages = ["optuna", "torch"] if sampler == "gp" else ["optuna"]
    for version, task, repeat in turns(name, installed(*packages), tasks, repeats):
        if (size := trial_size(task, nominal)) and (name, task.name, PEER_BUDGET, repeat) not in known:
            append(store, [scored(task, name, version, size, repeat)])

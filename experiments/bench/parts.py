"""`python -m experiments bench parts`"""

import random
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any, NamedTuple
from unittest.mock import patch

import numpy as np
from typer import Option

import tuning
from tuning import Choice, Real, Space
from tuning._base.progress import progress_bar
from tuning._base.records import Params

_CUBE = {name: Real(0, 1) for name in "wxyz"}


class Trap(NamedTuple):
    """A made-up task with one difficulty, and what a vector truly costs above the best."""

    target: Callable[..., float]
    regret: Callable[[Params], float]
    space: Space = Space(_CUBE)
    instances: Sequence[Any] | None = None


def _bowl(params: Params, centre: float = 0.3) -> float:
    return sum((params[name] - centre) ** 2 for name in _CUBE)


def _luck(params: Params, seed: int) -> random.Random:
    return random.Random(f"{params} {seed}")


def _basins(params: Params) -> float:
    """Four choices are decent anywhere; the fifth is poor except in a far basin, where it is best."""
    return 1 - np.exp(-3 * _bowl(params, 0.75)) if params["kind"] == 4 else 0.3 + 0.2 * _bowl(params)


def _risk(params: Params) -> float:
    return 0.06 * (params["x"] < 0.5)


def _stuck(params: Params) -> float:
    """The chance that a run gets stuck, at about 1."""
    return 0.4 * (1 - params["x"])


def _converging(params: Params, seed: int) -> float:
    """The runs that are not stuck gain more digits where more are."""
    luck = _luck(params, seed)
    if luck.random() < _stuck(params):
        return 10 ** luck.gauss(0, 0.2)
    return 10 ** luck.gauss(4 * params["x"] - 7, 1)


def _astray(params: Params, seed: int, instance: float) -> float:
    return _bowl(params, instance) + 0.02 * _luck(params, seed).gauss(0, 1)


def _one_batch(data: Any, *others: Any) -> Any:
    from tuning.tuners.noisy_kriging.model import Model

    return Model(data._replace(batches=0 * data.batches), *others)


def _noisy(regret: Callable[[Params], float], size: Callable[[Params], float]) -> Callable[..., float]:
    return lambda params, seed: regret(params) + size(params) * _luck(params, seed).gauss(0, 1)


# Each part of NoisyKriging, what stands in for it when it is taken out, and the trap that it is there for.
PARTS: dict[str, tuple[Any, Trap]] = {
    "acquisition.rival": (
        lambda *_: [],
        Trap(_noisy(_basins, lambda p: 0.02), _basins, Space(_CUBE, kind=Choice(range(5)))),
    ),
    "belief.Model": (
        _one_batch,
        Trap(
            lambda p, seed: _noisy(_bowl, lambda p: 0.02)(p, seed) + random.Random(seed).gauss(0, 0.5), _bowl
        ),
    ),
    "risk.Risk.premium": (
        lambda *_: 0,
        Trap(
            lambda p, seed: (
                _noisy(_bowl, lambda p: 0.02)(p, seed) + 50 * (_luck(p, -seed).random() < _risk(p))
            ),
            lambda p: _bowl(p) + 50 * _risk(p) - 0.04,
        ),
    ),
    "risk.Risk.evidence": (
        lambda *_: np.inf,
        Trap(lambda p, seed: 30 if _luck(p, -seed).random() < 0.05 else _astray(p, seed, 0.3), _bowl),
    ),
    "observations.stretch": (lambda *_: 1, Trap(_converging, lambda p: _stuck(p) + 10 ** (4 * p["x"] - 6))),
    "model._own": (
        lambda data, _: np.zeros((1, len(data.features))),
        Trap(  # More instances than a block holds. They disagree, and two outweigh the rest.
            lambda p, seed, instance: 100 * _astray(p, seed, 0.3) if instance < 2 else _astray(p, seed, 0.7),
            lambda p: _bowl(p, (200 * 0.3 + 18 * 0.7) / 218),
            instances=range(20),
        ),
    ),
    "blocks.Blocks.tests": (
        lambda self, progress: self.inner.tests(progress),
        Trap(  # One instance goes wrong where x < 0.5, and the others pull that way.
            lambda p, seed, instance: 9 if instance == 2 and p["x"] < 0.5 else _astray(p, seed, 0.3),
            lambda p: _bowl(p) + 1.8 * (p["x"] < 0.5) - 0.04,
            instances=range(5),
        ),
    ),
}


def regrets(trap: Trap, seeds: range, budget: int, without: str | None = None, **options: Any) -> list[float]:
    """What the winners cost, with NoisyKriging whole or `without` one of its parts."""
    change: AbstractContextManager[Any] = nullcontext()
    options |= {
        "budget": budget,
        "instances": trap.instances,
        "validation": 0,
        "progress": False,
    }
    with patch(f"tuning.tuners.noisy_kriging.{without}", PARTS[without][0]) if without else change:
        return [
            trap.regret(tuning.tune(trap.target, trap.space, seed=seed, **options).best) for seed in seeds
        ]


def main(
    repeats: int = 20,
    budget: int = 250,
    first_seed: int = 1,
    part: list[str] | None = None,
    task: Annotated[
        str | None, Option(help="A task of `bench tuners`, in place of the made-up ones.")
    ] = None,
) -> None:
    """Take each part out of NoisyKriging in turn, on a made-up task with the difficulty that it is for."""
    from scipy.stats import mannwhitneyu

    seeds, parts = range(first_seed, first_seed + repeats), part or list(PARTS)
    traps, penalty = {name: PARTS[name][1] for name in parts}, None
    if task is not None:
        from experiments.suite import TASKS

        real = TASKS[task]
        traps = dict.fromkeys(parts, Trap(real.target, real.score, real.space, real.instances))
        penalty = real.penalty
    whole: dict[int, list[float]] = {}
    print("| Part | Mean cost with it | Without | p |\n|---|---|---|---|")
    with progress_bar(len(parts), "parts") as advance:
        for name, trap in traps.items():
            if id(trap) not in whole:
                whole[id(trap)] = regrets(trap, seeds, budget, penalty=penalty)
            kept, less = whole[id(trap)], regrets(trap, seeds, budget, name, penalty=penalty)
            p = mannwhitneyu(kept, less, alternative="less").pvalue
            print(f"| `{name}` | {np.mean(kept):.3g} | {np.mean(less):.3g} | {p:.2g} |", flush=True)
            advance()

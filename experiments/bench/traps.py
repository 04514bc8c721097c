"""`python -m experiments bench traps`"""

import math
import random
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from typer import Option

import tuning
from tuning import Choice, Real, Space, TuningError
from tuning._base.progress import progress_bar
from tuning._base.records import Params

_PLANE = Space(x=Real(0, 1), y=Real(0, 1))
_MODES = Space(mode=Choice(["safe", "risky"]), x=Real(0, 1))
_CUBE = {name: Real(0, 1) for name in "wxyz"}
_SWITCHES = Space({f"switch_{number}": Choice(range(3)) for number in range(60)})


class Trap(NamedTuple):
    """A made-up task with one difficulty, in which the vectors that look best are not."""

    target: Callable[..., Any]
    is_wrong: Callable[[Params], bool]  # of a winner, by its true utility
    space: Space = _PLANE
    options: dict[str, Any] | None = None  # for `tune`


def _luck(params: Params | None, seed: int) -> random.Random:
    return random.Random(f"{params} {seed}")


def _bowl(params: Params, centre: float = 0.3) -> float:
    return float(sum((params[name] - centre) ** 2 for name in _CUBE if name in params))


def _heavy_instance(params: Params, seed: int, instance: int) -> float:
    """One instance of twenty has a thousand times the scale, and its optimum at x = 0.8 instead of 0.2."""
    scale, optimum = (1_000, 0.8) if instance == 19 else (1 + instance / 100, 0.2)
    return float(scale * (1 + (params["x"] - optimum) ** 2 + _luck(params, seed).gauss(0, 0.01)))


def _risky_choice(params: Params, seed: int) -> float:
    """The safe choice gives 2. The risky one gives 1, or 100 one time in ten, so its mean is 10.9."""
    luck = _luck(params, seed)
    outcome = 2 if params["mode"] == "safe" else 100 if luck.random() < 0.1 else 1
    return float(outcome + (params["x"] - 0.5) ** 2 + luck.gauss(0, 0.05))


def _greed(params: Params) -> tuple[float, float]:
    """A typical run's length, and the chance of a timeout. With it at 300, the mean is least near x = 0.3."""
    return 10 - 8 * params["x"] + 4 * (params["y"] - 0.5) ** 2, 0.3 * max(0, params["x"] - 0.3)


def _greedy(params: Params, seed: int) -> float | None:
    (length, risk), luck = _greed(params), _luck(params, seed)
    return None if luck.random() < risk else length * luck.lognormvariate(0, 0.2)


def _log_normal_tail(params: Params, seed: int) -> float:
    """As x grows the median falls from 1 to 0.37, while the mean rises from 1 to 8.4."""
    spread = 0.1 + 2.4 * params["x"]
    return _luck(params, seed).lognormvariate((params["y"] - 0.5) ** 2 - params["x"], spread)


def _ledge(params: Params, seed: int, instance: int) -> float:
    """One instance of five goes wrong below x = 0.5, where the others have their optimum."""
    return 9 if instance == 2 and params["x"] < 0.5 else _bowl(params) + _luck(params, seed).gauss(0, 0.02)


def _unsolved_instance(params: Params, seed: int, instance: int) -> float | None:
    """One instance of fifteen always fails below x = 0.4, where the others are best."""
    fails = instance == 14 and params["x"] < 0.4
    return None if fails else instance + params["x"] + _luck(params, seed).gauss(0, 0.01)


def _often_bad(params: Params, seed: int) -> float:
    """The steady choice gives 1. The bold one gives 0, or 10 three times in ten."""
    luck = _luck(params, seed)
    return (10 * (luck.random() < 0.3) if params["bold"] else 1) + luck.gauss(0, 0.1)


def _converging(params: Params, seed: int) -> float:
    """Runs gain more digits where more of them get stuck, at about 1."""
    luck = _luck(params, seed)
    if luck.random() < 0.4 * (1 - params["x"]):
        return float(10 ** luck.gauss(0, 0.2))
    return float(10 ** luck.gauss(4 * params["x"] - 7, 1))


def _strays(params: Params, seed: int) -> float:
    """One run in twenty is terrible wherever it is, which should not move the winner."""
    luck = _luck(params, seed)
    return 30 if luck.random() < 0.05 else _bowl(params) + luck.gauss(0, 0.02)


def _shifted(params: Params, seed: int) -> float:
    """The seed shifts all vectors alike, by far more than good ones differ."""
    return _bowl(params) + _luck(params, seed).gauss(0, 0.02) + _luck(None, seed).gauss(0, 0.5)


def _far_basin(params: Params, seed: int) -> float:
    """Four choices are decent anywhere. The fifth is poor except in a far basin, where it is best."""
    cost = 1 - math.exp(-3 * _bowl(params, 0.75)) if params["kind"] == 4 else 0.3 + 0.2 * _bowl(params)
    return cost + _luck(params, seed).gauss(0, 0.02)


def _two_bowls(params: Params) -> tuple[float, float]:
    """A wide bowl whose floor is 0.3, and in the opposite corner a narrow one whose floor is 0."""
    wide, narrow = (sum((value - centre) ** 2 for value in params.values()) for centre in (0.25, 0.8))
    return 0.3 + 0.5 * wide, 4 * narrow


def _harm(params: Params) -> float:
    """Every switch is best at 0, where the defaults have it. Some matter much and most little."""
    return sum(0.5 / (1 + number) for number, value in enumerate(params.values()) if value)


def _rare_timeouts(params: Params, seed: int, *, limit: float) -> dict[str, float]:
    """The risky mode takes half the time as a rule, but 5% of its runs never end."""
    luck, is_risky = _luck(params, seed), params["mode"] == "risky"
    usual = (1 if is_risky else 2) * (1 + params["x"]) * luck.lognormvariate(0, 0.5)
    return {"time": limit if is_risky and luck.random() < 0.05 else min(usual, limit)}


def _spreading(params: Params, seed: int) -> float:
    """The noise grows with x, which is good for a low quantile and bad for a high one."""
    return float((params["y"] - 0.5) ** 2 + _luck(params, seed).gauss(0, 0.02 + 0.3 * params["x"]))


TRAPS = {
    "heavy_instance": Trap(_heavy_instance, lambda p: p["x"] < 0.5, options={"instances": range(20)}),
    "risky_choice": Trap(_risky_choice, lambda p: p["mode"] == "risky", _MODES),
    "greedy_timeouts": Trap(_greedy, lambda p: 300 * _greed(p)[1] > 5, options={"penalty": 300}),
    "log_normal_tail": Trap(_log_normal_tail, lambda p: p["x"] > 0.6),  # a mean above 1.8
    "ledge": Trap(_ledge, lambda p: p["x"] < 0.5, Space(_CUBE), {"instances": range(5)}),
    "unsolved_instance": Trap(_unsolved_instance, lambda p: p["x"] < 0.4, options={"instances": range(15)}),
    "often_bad": Trap(_often_bad, lambda p: p["bold"], Space(bold=Choice([False, True]), x=Real(0, 1))),
    "converging": Trap(_converging, lambda p: p["x"] < 0.75),  # stuck more often than one time in ten
    "strays": Trap(_strays, lambda p: _bowl(p) > 0.1, Space(_CUBE)),
    "shifted": Trap(_shifted, lambda p: _bowl(p) > 0.03, Space(_CUBE)),
    "far_basin": Trap(_far_basin, lambda p: p["kind"] != 4, Space(_CUBE, kind=Choice(range(5)))),
    "narrow_basin": Trap(
        lambda p, seed: min(_two_bowls(p)) + _luck(p, seed).gauss(0, 0.02),
        lambda p: min(_two_bowls(p)) > 0.25,
        Space({name: Real(0, 1) for name in "uvwxyz"}),
    ),
    "best_defaults": Trap(
        lambda p, seed: _harm(p) + _luck(p, seed).gauss(0, 0.1),
        lambda p: _harm(p) > 0.1,
        _SWITCHES,
        {"defaults": dict.fromkeys(_SWITCHES, 0)},
    ),
    "rare_timeouts": Trap(
        _rare_timeouts, lambda p: p["mode"] == "risky", _MODES, {"objective": "time", "timeout": 100}
    ),
    "low_quantile": Trap(_spreading, lambda p: p["x"] < 0.6, options={"utility": 0.1}),
    "high_quantile": Trap(_spreading, lambda p: p["x"] > 0.3, options={"utility": 0.9}),
    "median": Trap(_risky_choice, lambda p: p["mode"] == "safe", _MODES, {"utility": "median"}),
}


def wrong(name: str, seeds: Sequence[int], budget: int, **options: Any) -> int:
    """How many of the studies with these seeds end with a wrong winner."""
    trap = TRAPS[name]
    options |= {"budget": budget, "progress": False, **(trap.options or {})}
    winners = (tuning.tune(trap.target, trap.space, seed=seed, **options).best for seed in seeds)
    return int(np.count_nonzero([trap.is_wrong(winner) for winner in winners]))


def main(
    repeats: Annotated[int, Option(min=1)] = 20,
    budget: int = 500,
    first_seed: int = 1,
    trap: Annotated[list[str] | None, Option(help=f"Any of {', '.join(TRAPS)}.")] = None,
) -> None:
    """Count the default tuner's wrong winners on made-up tasks, each with one difficulty."""
    if unknown := [name for name in trap or () if name not in TRAPS]:
        raise TuningError(f"--trap is {unknown[0]}, but must be one of: {', '.join(TRAPS)}.")
    print(f"| Trap | Wrong winners of {repeats} |\n|---|--:|")
    with progress_bar(len(trap or TRAPS), "traps") as advance:
        for name in trap or TRAPS:
            print(
                f"| `{name}` | {wrong(name, range(first_seed, first_seed + repeats), budget)} |", flush=True
            )
            advance()

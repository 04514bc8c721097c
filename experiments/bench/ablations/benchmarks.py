"""The benchmarks of an ablation. Each is a few tasks, and a task gives the loss of a study with a seed."""

import math
import random
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import tuning
from experiments import suite
from experiments.bench import earlier, failures, traps
from experiments.bench.ablations.solvers import HANGING, SOLVERS, TIMEOUT
from experiments.bench.speed import ours
from experiments.bench.tuners import regret
from experiments.suite import fronts, speed
from tuning import Choice, NoisyKriging, RandomSearch, Real, Space, Test
from tuning._base.records import Params

_BUDGET = 200
_PLANE = Space(x=Real(0, 1), y=Real(0, 1))
_WRONG = "wrong winners"


class Benchmark(NamedTuple):
    measure: str
    tasks: dict[str, Callable[[int], float]]
    seeds: int  # for each task; cheap tasks get more

    @property
    def counts_wrong_winners(self) -> bool:
        """If not, its losses are positive and are compared by their ratio."""
        return self.measure == _WRONG


def _tuned(space: Space, answer: Callable[[Test], Any], seed: int, **options: Any) -> tuning.Result:
    """By ask and tell, since a timeout would make `tune` start a worker process."""
    study = tuning.Study(space, seed=seed, validation=0, **options)
    while test := study.next():
        study.tell(test, answer(test))
    return study.result()


def _luck(test: Test) -> random.Random:
    return random.Random(f"{test.params} {test.seed}")


def _trap(name: str, tuner: tuning.Tuner, seed: int, budget: int = 300) -> float:
    return traps.wrong(name, [seed], budget, tuner=tuner)


def _cliff(rate: float, tuner: tuning.Tuner, seed: int) -> float:
    """The cost falls as x grows, but beyond x = 0.6 all vectors fail on the same share of the seeds."""

    def answer(test: Test) -> float | None:
        x, y = test.params.values()
        if x > 0.6 and random.Random(test.seed).random() < rate:
            return None
        return float(2 - x + (y - 0.5) ** 2 + _luck(test).gauss(0, 0.02))

    return float(_tuned(_PLANE, answer, seed, budget=_BUDGET, tuner=tuner).best["x"] > 0.6)


def _fragile(tuner: tuning.Tuner, seed: int) -> float:
    return failures.fragile_wins(tuner, seed, _BUDGET, rate=0.15, by_seed=True, priced=False, sign=1)


def _bowl(noise: float, seed: int) -> float:
    def cost(params: Params) -> float:
        return float(0.01 + (params["x"] - 0.3) ** 2 + (params["y"] - 0.7) ** 2)

    def answer(test: Test) -> float:
        return cost(test.params) + _luck(test).gauss(0, noise)

    return cost(_tuned(_PLANE, answer, seed, budget=300, tuner=RandomSearch()).best)


def _costly(optimum: float, seed: int) -> float:
    """A test's time grows a hundredfold with w, under a budget of time."""

    def cost(params: Params) -> float:
        return float(0.01 + 0.2 * (params["w"] - optimum) ** 2 + sum((params[n] - 0.3) ** 2 for n in "xyz"))

    def answer(test: Test) -> dict[str, float]:
        return {"value": cost(test.params) + _luck(test).gauss(0, 0.05), "time": 100 ** test.params["w"]}

    return cost(_tuned(Space({name: Real(0, 1) for name in "wxyz"}), answer, seed, compute_time=1_200).best)


def _solver(name: str, tuner: tuning.Tuner, budgets_time: bool, seed: int) -> float:
    solver = SOLVERS[name]

    def answer(test: Test) -> dict[str, float]:
        time = solver.time(test.params, test.seed, solver.hardness[test.instance_index or 0])
        return {"time": min(time, test.limit or TIMEOUT)}

    options: dict[str, Any] = {"compute_time": solver.compute_time} if budgets_time else {"budget": _BUDGET}
    options |= {"instances": range(len(solver.hardness)) if len(solver.hardness) > 1 else None}
    best = _tuned(solver.space, answer, seed, objective="time", timeout=TIMEOUT, tuner=tuner, **options).best
    return solver.par10(best)


def _real_solver(task: speed.SpeedTask, seed: int) -> float:
    return ours.run(ours.Job(ours.CAPPED, task, task.total_time // 10, seed)).score or math.nan


def _after_earlier(kind: str, name: str, seed: int) -> float:
    return regret.regrets(name, {seed: earlier.scores(suite.TASKS[name], 100, seed, [kind])[kind]})[seed]


def _front(task: fronts.FrontTask, seed: int) -> float:
    def answer(test: Test) -> Any:
        return task.call(test.params, test.seed, test.instance_index or 0)

    options = {"objective": list(task.objectives), "maximize": task.maximize, "instances": task.instances}
    front = _tuned(task.space, answer, seed, budget=100, **options).front
    return 1 - task.hypervolume([task.means(vector.params, seed) for vector in front])


def _spiky_front(risk: Callable[[Params], float], seed: int) -> float:
    """The second objective is 100 higher in rare runs. Otherwise the bold choice would be the better."""

    def means(params: Params, spike: float) -> list[float]:
        return [params["x"], (1 - params["x"]) ** 2 + 0.2 * (not params["bold"]) + 100 * spike]

    def answer(test: Test) -> dict[str, float]:
        luck = _luck(test)
        first, second = means(test.params, luck.random() < risk(test.params))
        return {"a": first + luck.gauss(0, 0.02), "b": second + luck.gauss(0, 0.02)}

    space, least = Space(bold=Choice([False, True]), x=Real(0, 1)), risk({"bold": False})
    frame: Any = {"objectives": ("a", "b"), "ideal": (0, 0), "reference": (1.1, 1.3)}
    front = _tuned(space, answer, seed, budget=100, objective=["a", "b"]).front
    found = [means(vector.params, risk(vector.params) - least) for vector in front]
    return 1 - fronts.FrontTask("spiky", answer, space, **frame).hypervolume(found)


def _each(study: Callable[..., float], names: Iterable[Any], *settings: Any) -> dict[str, Any]:
    return {str(getattr(name, "name", name)): partial(study, name, *settings) for name in names}


def _failing(tuner: tuning.Tuner) -> dict[str, Any]:
    tasks = _each(_cliff, (0.1, 0.3), tuner) | _each(_trap, ["greedy_timeouts"], tuner)
    return tasks | {"fragile": partial(_fragile, tuner)}


def _earlier(kind: str) -> Benchmark:
    tasks = {name: partial(_after_earlier, kind, name) for name in ("annealing", "particle_swarm")}
    return Benchmark("regret", dict(tasks), 6)


_DEFAULT, _RANDOM = NoisyKriging(), RandomSearch()
_HEAVY_TAILS = "risky_choice", "log_normal_tail", "often_bad", "converging"
_SPIKES = {"if_bold": lambda p: 0.05 * p["bold"], "anywhere": lambda _: 0.03}
_MISSED = "hypervolume missed"

BENCHMARKS = {
    "tails": Benchmark(_WRONG, _each(_trap, _HEAVY_TAILS, _DEFAULT), 10),
    "tails_random": Benchmark(_WRONG, _each(_trap, _HEAVY_TAILS, _RANDOM), 30),
    "failures": Benchmark(_WRONG, _failing(_DEFAULT), 10),
    "failures_random": Benchmark(_WRONG, _failing(_RANDOM), 30),
    "bowls_random": Benchmark("regret", _each(_bowl, (0.03, 0.2)), 30),
    "heavy": Benchmark(_WRONG, _each(_trap, ["heavy_instance"], _DEFAULT), 10),
    "heavy_random": Benchmark(_WRONG, _each(_trap, ["heavy_instance"], _RANDOM), 30),
    "basins": Benchmark(
        _WRONG, _each(partial(_trap, budget=500), ["far_basin", "narrow_basin"], _DEFAULT), 20
    ),
    "unsolved": Benchmark(_WRONG, _each(_trap, ["unsolved_instance"], _DEFAULT), 20),
    "costly": Benchmark("regret", _each(_costly, (0.2, 0.8)), 15),
    "speed": Benchmark("PAR10", _each(_solver, SOLVERS, _DEFAULT, True), 4),
    "speed_random": Benchmark("PAR10", _each(_solver, SOLVERS, _RANDOM, True), 8),
    "hangs": Benchmark("PAR10", _each(_solver, HANGING, _DEFAULT, False), 6),
    "hangs_random": Benchmark("PAR10", _each(_solver, HANGING, _RANDOM, False), 15),
    "real_solvers": Benchmark("PAR10", _each(_real_solver, [speed.TASKS[name] for name in speed.OPEN]), 10),
    "skewed": Benchmark("PAR10", _each(_real_solver, [speed.TASKS["skewed_sat"]]), 40),
    "colouring": Benchmark("PAR10", _each(_real_solver, [speed.TASKS["colouring"]]), 30),
    "earlier_half": _earlier("half"),
    "earlier_misleading": _earlier("misleading"),
    "fronts": Benchmark(_MISSED, _each(_front, [fronts.concave.TASK, fronts.annealing.TASK]), 10),
    "spiky_fronts": Benchmark(
        _MISSED, {name: partial(_spiky_front, risk) for name, risk in _SPIKES.items()}, 10
    ),
}

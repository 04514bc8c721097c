"""Benchmark a tuned EA beside its rivals, and count what the tuning cost."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from baseline_ea import ECGA, GOMEA, ILS, Method, SimpleGA, evolve, solve
from experiments import tasks
from experiments.studies._lima_lobo import HAND_TUNED, LIMIT, PROBLEMS
from problems import Binary, rastrigin
from tuning import Algorithm, Benchmark, Choice, Integer, Real, Space, Test, benchmark, evaluate
from tuning.api.break_even import expected_cost

Params = dict[str, Any]

STANDARD, TUNED, BY_HAND = "Standard", "Tuned", "Hand-tuned"
PARAMETERLESS: dict[str, list[Method]] = {"ILS+ECGA": [ILS(), ECGA()], "GOMEA": [GOMEA()]}

# One space for all five problems. It holds the standard settings and all of the paper's hand-tuned ones.
GA_SPACE = Space(
    population_size=Integer(16, 100_000, log=True),
    tournament_size=Integer(2, 16, log=True),
    crossover_probability=Real(0.1, 1),
    mutation=Choice([True, False]),
    mutation_probability=Real(1e-4, 0.25, log=True, when={"mutation": [True]}),
)
GA_DEFAULTS = {
    "population_size": 100,
    "tournament_size": 2,
    "crossover_probability": 0.6,
    "mutation": True,
    "mutation_probability": 0.001,
}

REAL_EVALUATIONS = 20_000
REAL_TARGET = 0.1


class Solves(NamedTuple):
    """One entry for each run."""

    solved: np.ndarray
    evaluations: np.ndarray

    @classmethod
    def of(cls, tests: list[Test]) -> "Solves":
        solved, evaluations = np.array([(t.metrics["solved"], t.metrics["evaluations"]) for t in tests]).T
        return cls(solved > 0, evaluations)


class Tuning(NamedTuple):
    params: Params
    cost: int
    """Every evaluation that the tuning spent."""
    solves: Solves


@dataclass(frozen=True)
class Contrast:
    problem: str
    tunings: list[Tuning]
    rivals: dict[str, Solves]

    @property
    def typical(self) -> Tuning:
        """The tuning whose winner is the median; of two in the middle, the worse."""
        ranked = sorted(
            self.tunings, key=lambda one: expected_cost(one.solves.evaluations, one.solves.solved)
        )
        return ranked[len(ranked) // 2]


def simple_ga(params: Params) -> SimpleGA:
    return SimpleGA(
        params["population_size"],
        params["crossover_probability"],
        params.get("mutation_probability", 0),
        params["tournament_size"],
    )


def to_solve(problem: Binary, methods: Callable[[Params], Any]) -> Callable[[Params, int], Params]:
    """A target for the evaluations that some methods need."""

    def target(params: Params, seed: int) -> Params:
        run = solve(problem, methods(params), evaluations=LIMIT, seed=seed, progress=False)
        # A failure counts as ten limits, and more the farther it ended from the target: else most would tie.
        value = run.evaluations if run.solved else 10 * LIMIT * (1 + abs(run.value - (problem.target or 0)))
        return {"value": value, "evaluations": run.evaluations, "solved": run.solved}

    return target


def _as_it_is(methods: Any, params: Params) -> Any:
    return methods


def tunings_of(study: Benchmark, solves: list[Solves]) -> list[Tuning]:
    found = zip(study.tunings[TUNED], solves, strict=True)
    return [Tuning(one.best, int(one.totals["evaluations"]), own) for one, own in found]


def binary_contrast(name: str, effort: Params, output: Path) -> Contrast:
    """`effort` has keywords of `benchmark`."""
    problem, rivals = PROBLEMS[name](), {BY_HAND: HAND_TUNED[name], **PARAMETERLESS}
    algorithms = {TUNED: Algorithm(to_solve(problem, simple_ga), GA_SPACE, GA_DEFAULTS)}
    algorithms |= {
        label: Algorithm(to_solve(problem, partial(_as_it_is, one))) for label, one in rivals.items()
    }
    study = _benchmarked(name, algorithms, effort, output)
    tuned, others = study.entries[TUNED], {label: study.entries[label].runs[0] for label in rivals}
    solves = {label: Solves.of(tests) for label, tests in {STANDARD: tuned.defaults or [], **others}.items()}
    return Contrast(name, tunings_of(study, list(map(Solves.of, tuned.runs))), solves)


def _benchmarked(name: str, algorithms: dict[str, Algorithm], effort: Params, output: Path) -> Benchmark:
    study = benchmark(algorithms, **effort)
    print(f"{name}: {' '.join(study.verdicts[:1])}")
    study.report(output / f"{name.lower().replace(' ', '-')}.html")
    return study


def _on_rastrigin(methods: Any, limits: Params, params: Params, seed: int) -> Params:
    """Without `methods`, it runs the six-parameter EA."""
    problem = rastrigin(20)
    run: Any = (
        solve(problem, methods, seed=seed, progress=False, **limits)
        if methods
        else evolve(problem, **params, seed=seed, **limits)
    )
    return {"value": run.value, "evaluations": run.evaluations, "solved": bool(run.solved)}


def real_contrast(effort: Params, output: Path) -> tuple[Contrast, Benchmark]:
    """Benchmark the six-parameter EA on 20-dimensional Rastrigin for its best value in 20,000 evaluations.

    On the way to the target, every algorithm may then use as many as the tuning and one such run together.
    """
    name, task, short = "Real Rastrigin", tasks.rastrigin(), {"evaluations": REAL_EVALUATIONS}
    algorithms = {TUNED: Algorithm(partial(_on_rastrigin, None, short), task.space, task.defaults)}
    algorithms |= {
        label: Algorithm(partial(_on_rastrigin, one, short)) for label, one in PARAMETERLESS.items()
    }
    study = _benchmarked(name, algorithms, effort, output)

    def solves(methods: Any, params: Params, runs: int) -> Solves:
        whole = {"evaluations": (effort["budget"] + 1) * REAL_EVALUATIONS, "target": REAL_TARGET}
        keywords = {"tests": runs, "seed": study.seed, "workers": effort["workers"]}
        return Solves.of(evaluate(partial(_on_rastrigin, methods, whole), {"": params}, **keywords).tests)

    fewer = max(2, effort["runs"] // 5)  # The rivals' runs take seconds each.
    rivals = {STANDARD: solves(None, task.defaults, fewer)}
    rivals |= {label: solves(methods, {}, fewer) for label, methods in PARAMETERLESS.items()}
    tuned = [solves(None, one.best, effort["runs"]) for one in study.tunings[TUNED]]
    return Contrast(name, tunings_of(study, tuned), rivals), study

"""`python -m experiments bench parameterless`"""

import sys
import tracemalloc
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import numpy as np
from typer import Option

from baseline_ea import ECGA, GOMEA, ILS, Method, solve
from experiments.studies._solves import Solves, expected, in_words, repeat, show
from problems import Binary, trap

LIMIT = 20_000_000
_TRAP_SCORES = np.array([3, 2, 1, 0, 4])


def _variables(bits: Any, count: int, low: float) -> Any:
    width = len(bits) // count
    return low + (6 - low) / (2**width - 1) * (bits.reshape(count, width) @ (1 << np.arange(width)[::-1]))


def _himmelblau(low: float, raised: float, bits: Any) -> float:
    x, y = _variables(bits, 2, low).tolist()
    return -((x * x + y - 11) ** 2 + (x + y * y - 7) ** 2 + raised * (x - 3) ** 2 * (y - 2) ** 2)


def _rastrigin(bits: Any) -> float:
    x = _variables(bits, 10, -6)
    return -float(100 + (x * x - 10 * np.cos(2 * np.pi * x)).sum())


def _trap(bits: Any) -> float:
    return float(_TRAP_SCORES[bits.reshape(-1, 4).sum(axis=1)].sum())


# The paper's problems as a user would write them, for both programs to call.
IN_PYTHON = {
    "Onemax": Binary(lambda bits: float(bits.sum()), 100, 100),
    "Unimodal": Binary(partial(_himmelblau, 0, 0), 24, -0.001),
    "Four-peaked": Binary(partial(_himmelblau, -6, 0.1), 26, -0.001),
    "Rastrigin": Binary(_rastrigin, 160, -0.01),
    "Trap": Binary(_trap, 40, 40),
}


def _ours(problem: Binary, methods: list[Method], seed: int) -> Any:
    return solve(problem, methods, evaluations=LIMIT, seed=seed, progress=False)


def _package(problem: Binary, seed: int) -> Any:
    """The package's black-box GOMEA, with a filtered tree on normalised mutual information."""
    import gomea

    function = problem.function

    class Fitness(gomea.fitness.BBOFitnessFunctionDiscrete):
        def objective_function(self, _: int, bits: Any) -> float:
            return function(bits)

    # The optimiser does not keep these two alive.
    fitness = Fitness(problem.bits, value_to_reach=problem.target)
    tree = gomea.linkage.LinkageTree(similarity_measure="NMI", filtered=True)
    log = gomea.DiscreteGOMEA(
        fitness=fitness, linkage_model=tree, max_number_of_evaluations=LIMIT, random_seed=seed
    ).run()
    value = log["best_obj_val"][-1]
    return SimpleNamespace(
        solved=value >= problem.target, evaluations=int(log["evaluations"][-1]), value=value
    )


def _side_by_side(name: str, problem: Binary, runs: int) -> list[str]:
    ours, theirs = (
        repeat(name, run, range(1, runs + 1))
        for run in (partial(_ours, problem, [GOMEA()]), partial(_package, problem))
    )
    our_cpu, their_cpu = (expected(side.cpu, side.solved)[0] for side in (ours, theirs))
    return [
        name,
        *(in_words(side.to_hit, side.solved) for side in (ours, theirs)),
        f"{1e3 * our_cpu:,.1f}",
        f"{1e3 * their_cpu:,.1f}",
        f"{our_cpu / their_cpu:.2f}",
        f"{_per_evaluation(ours) / _per_evaluation(theirs):.2f}",
    ]


def _per_evaluation(runs: Solves) -> float:
    return runs.cpu.sum() / runs.evaluations.sum()


def _scaling(methods: list[Method], bits: int, runs: int) -> list[str]:
    """tracemalloc sees what a run holds: its arrays are numpy's, and its kernels cannot allocate."""
    name, run = "+".join(method.name for method in methods), partial(_ours, trap(bits // 4), methods)
    solves = repeat(f"{name}, {bits} bits", run, range(1, runs + 1))
    tracemalloc.start()
    run(1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cpu = expected(solves.cpu, solves.solved)[0]
    return [name, str(bits), in_words(solves.to_hit, solves.solved), f"{cpu:.3f}", f"{peak / 2**20:.1f}"]


def main(
    runs: Annotated[int, Option(min=1, help="Runs per problem. Rastrigin and 400 bits get a tenth.")] = 40,
    output: Path = Path("results/bench-parameterless"),
) -> None:
    """Time our GOMEA beside the gomea package, and the parameter-less methods on traps of 40 and 400 bits."""
    if find_spec("gomea") is None:
        sys.exit("This benchmark needs gomea. In the project's folder: pip install '.[bench]'")
    output.mkdir(parents=True, exist_ok=True)
    few = max(2, runs // 10)
    combinations: list[list[Method]] = [[GOMEA()], [ILS(), ECGA()]]
    _package(IN_PYTHON["Trap"], 1)  # Importing and compiling are not timed.
    for problem in (trap(), IN_PYTHON["Trap"]):
        _ours(problem, [ILS(), ECGA(), GOMEA()], 1)

    rows = [
        _side_by_side(name, problem, few if name == "Rastrigin" else runs)
        for name, problem in IN_PYTHON.items()
    ]
    show(
        "GOMEA on the same Python functions, per solve",
        ["Problem", "Our evaluations", "Package's", "Our CPU ms", "Package's", "CPU ratio", "Per evaluation"],
        [*rows, _side_by_side("Trap, 400 bits", Binary(_trap, 400, 400), few)],
        output / "package.csv",
    )
    show(
        "Built-in traps, per solve",
        ["Method", "Bits", "Evaluations", "CPU s", "Peak MiB"],
        (_scaling(methods, *size) for methods in combinations for size in ((40, runs), (400, few))),
        output / "scaling.csv",
    )

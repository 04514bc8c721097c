"""`python -m experiments bench extensions`"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from baseline_ea import ECGA, GOMEA, ILS, solve
from experiments.studies._lima_lobo import LIMIT, PROBLEMS
from experiments.studies._solves import Solves, expected, in_words, repeat, show
from problems import Binary, max_sat, nk_landscape

COMBINATIONS: dict[str, dict[str, Any]] = {
    "ILS+ECGA": {"methods": [ILS(), ECGA()]},
    "ILS+ECGA, by time": {"methods": [ILS(), ECGA()], "share": "time"},
    "ILS+ECGA, take_optima": {"methods": [ILS(), ECGA(take_optima=True)]},
    "ILS+ECGA, from_champion": {"methods": [ILS(from_champion=True), ECGA()]},
    "ILS+ECGA, both": {"methods": [ILS(from_champion=True), ECGA(take_optima=True)]},
    "ILS+GOMEA": {"methods": [ILS(), GOMEA()]},
    "ILS+GOMEA, both": {"methods": [ILS(from_champion=True), GOMEA(take_optima=True)]},
    "GOMEA": {"methods": [GOMEA()]},
}

# The gomea package 1.1.0 with a filtered linkage tree: mean evaluations to the first hit over 100 runs,
# and 20 on Rastrigin. `bench parameterless` measures it afresh.
PACKAGE = {"Onemax": 4_015, "Unimodal": 2_188, "Four-peaked": 3_843, "Rastrigin": 115_415, "Trap": 12_331}


def _problem(name: str, seed: int) -> Binary:
    """Each seed has its own NK landscape and formula."""
    drawn: dict[str, Callable[..., Binary]] = {"NK": nk_landscape, "MAX-SAT": max_sat}
    return drawn[name](seed=seed) if name in drawn else PROBLEMS[name]()


def _measure(problem: str, combination: str, seeds: range) -> Solves:
    instances, options = {seed: _problem(problem, seed) for seed in seeds}, COMBINATIONS[combination]
    solve(instances[seeds[0]], **options, evaluations=3000, seed=0)  # Compile.
    return repeat(
        f"{problem}, {combination}",
        lambda seed: solve(instances[seed], **options, evaluations=LIMIT, seed=seed, progress=False),
        seeds,
    )


def main(
    runs: Annotated[int, Option(min=2, help="Runs per cell.")] = 50,
    seed: Annotated[int, Option(min=0, help="The first run's seed.")] = 1001,
    output: Path = Path("results/extensions"),
) -> None:
    """Measure the extensions of ILS+ECGA on the paper's five problems, NK landscapes and MAX-SAT."""
    output.mkdir(parents=True, exist_ok=True)
    names, seeds = [*PROBLEMS, "NK", "MAX-SAT"], range(seed, seed + runs)
    rows = {label: {name: _measure(name, label, seeds) for name in names} for label in COMBINATIONS}

    def cost(label: str, name: str) -> float:
        return expected(rows[label][name].to_hit, rows[label][name].solved)[0]

    show(
        "Expected evaluations to the first hit ± standard error",
        ["Combination", *names],
        (
            [label, *(in_words(cell.to_hit, cell.solved) for cell in row.values())]
            for label, row in rows.items()
        ),
        output / "evaluations.csv",
    )
    show(
        "As a multiple of the better of ILS+ECGA and the gomea package",
        ["Combination", *PACKAGE],
        (
            [
                label,
                *(
                    f"{cost(label, name) / min(cost('ILS+ECGA', name), PACKAGE[name]):.2f}"
                    for name in PACKAGE
                ),
            ]
            for label in rows
        ),
        output / "ratios.csv",
    )
    show(
        "CPU ms per solve",
        ["Combination", *names],
        (
            [label, *(f"{1e3 * expected(cell.cpu, cell.solved)[0]:,.1f}" for cell in row.values())]
            for label, row in rows.items()
        ),
        output / "cpu.csv",
    )

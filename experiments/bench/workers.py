"""How much faster a study runs on two workers than on one."""

import time
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

import tuning
from tuning import Real, Space, tune
from tuning.execution import open_executor
from tuning.tuners import DEFAULT_TUNER

SPACE = Space(x=Real(0, 1), y=Real(0, 1), z=Real(0, 1))


def main(
    budget: Annotated[int, typer.Option(help="Tests in each study.")] = 200,
    seconds: Annotated[float, typer.Option(min=0, help="The length of a test.")] = 0.2,
    workers: Annotated[int, typer.Option(min=2, help="Workers to compare with one.")] = 2,
    tuner: Annotated[list[str] | None, typer.Option(help="Tuners, by class name.")] = None,
    busy: Annotated[bool, typer.Option(help="Tests burn CPU time instead of sleeping.")] = False,
) -> None:
    """Time whole studies, with their workers' start and the tuner's own work, on one worker and on more."""

    def target(params: dict[str, Any], seed: int) -> float:
        if busy:
            end = time.process_time() + seconds
            while time.process_time() < end:
                pass
        else:
            time.sleep(seconds)
        return sum((value - 0.3) ** 2 for value in params.values()) + seed / 2**31 / 10

    title = f"Tests a second, for {budget} tests of {seconds:g} s"
    table = Table("Tuner", "1 worker", f"{workers} workers", "Ratio", "Same history", title=title)
    for name in tuner or [type(DEFAULT_TUNER).__name__]:
        settings: dict[str, Any] = {"budget": budget, "seed": 1, "tuner": getattr(tuning, name)()}
        tune(lambda params, seed: params["x"], SPACE, **settings)  # The tuner's imports are not timed.
        rates, histories = [], []
        for count in (1, workers):
            start = time.perf_counter()
            histories.append(tune(target, SPACE, **settings, workers=count).tests)
            rates.append(len(histories[-1]) / (time.perf_counter() - start))
        figures = (f"{figure:.2f}" for figure in (*rates, rates[1] / rates[0]))
        table.add_row(name, *figures, "yes" if histories[0] == histories[1] else "NO")
    start = time.perf_counter()
    with open_executor(target, workers=workers):
        pass
    table.caption = f"Starting and ending the workers takes {time.perf_counter() - start:.2f} s."
    Console().print(table)

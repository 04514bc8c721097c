"""irace, in an R process that asks for tests through a pipe. It plans for its budget, so each has a run."""

import subprocess
import tempfile
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

from experiments.bench.tuners.peers.trials import Winners, condition
from experiments.suite import Task
from tuning import Choice, Integer, Space, TuningError
from tuning._base.records import Params

_SCRIPT = Path(__file__).with_name("irace.R")
_REFUSALS = ("not have enough budget", "Insufficient budget")


def version() -> str | None:
    try:
        asked = ["Rscript", "-e", 'cat("irace", format(packageVersion("irace")))']
        return subprocess.run(asked, capture_output=True, text=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None


def tune(task: Task, budgets: Sequence[int], seed: int, *, test: str, **options: object) -> Winners:
    def cost(params: Params, test_seed: int, number: int, bound: float) -> float:
        return task.test(params, test_seed, number)

    options |= {"seed": seed, "testType": test}
    return {budget: run(task, cost, maxExperiments=budget, **options) for budget in budgets}


def run(task: Task, cost: Callable[[Params, int, int, float], float], **options: object) -> Params | None:
    """The best elite under these scenario options, or None if irace refuses the budget.

    `cost` gets a vector, a seed, an instance's number and the run's bound, which is infinite without capping.
    """
    arguments = [table(task.space), len(task.instances or "1"), _initial(task), *chain(*options.items())]
    command = ["Rscript", str(_SCRIPT), *map(str, arguments)]
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as r,
    ):
        for line in r.stdout or ():
            match line.split():
                case "@test", test_seed, instance, bound, *words:
                    answer = cost(_params(task.space, words), int(test_seed), int(instance), float(bound))
                    print(answer, file=r.stdin, flush=True)
                case "@winner", *words:
                    return _params(task.space, words)
        errors.seek(0)
        message = errors.read()
    if any(refusal in message for refusal in _REFUSALS):
        return None
    raise TuningError(f"irace failed on {task.name} with {options}:\n{message}")


def table(space: Space) -> str:
    """The space in irace's format."""
    rows = []
    for name, parameter in space.items():
        if isinstance(parameter, Choice):
            row = f'{name} "" c ({_quoted(parameter.values)})'
        else:
            kind = ("i" if isinstance(parameter, Integer) else "r") + (",log" if parameter.log else "")
            row = f'{name} "" {kind} ({parameter.low}, {parameter.high})'
        rows.append(
            f"{row} | {when[0]} %in% c({_quoted(when[1])})" if (when := condition(parameter)) else row
        )
    return "\n".join(rows)


def _initial(task: Task) -> str:
    """The defaults as irace's table of configurations, or nothing."""
    if task.defaults is None:
        return ""
    return " ".join(task.space) + "\n" + " ".join(str(task.defaults.get(name, "NA")) for name in task.space)


def _quoted(values: Sequence[object]) -> str:
    return ", ".join(f'"{value}"' for value in values)


def _params(space: Space, words: list[str]) -> Params:
    params: Params = {}
    for (name, parameter), word in zip(space.items(), words, strict=True):
        if word == "NA":
            continue
        if isinstance(parameter, Choice):
            params[name] = {str(value): value for value in parameter.values}[word]
        else:  # R writes 100000 as 1e+05.
            params[name] = round(float(word)) if isinstance(parameter, Integer) else float(word)
    return space.check(params)

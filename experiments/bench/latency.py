"""`python -m experiments bench latency`"""

import importlib.util
import math
import random
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option

from experiments.bench.tuners.tables import table
from tuning import Choice, Command, Integer, Real, Space, TuningError, tune
from tuning._base.progress import progress_bar
from tuning._base.records import Test

SPACE = Space(
    {f"x{n}": Real(0.01, 10, log=True) for n in range(6)}
    | {"size": Integer(2, 500), "kind": Choice([*"abc"])}
)
DEFAULTS = dict.fromkeys(SPACE, 5) | {"kind": "a"}

_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MPLBACKEND": "agg"}
_COMMANDS = ("init", "check", "run", "finish", "watch", "show", "report", "test", "irace", "smac")
_OPTUNA = "import optuna; optuna.logging.disable_default_handler()"
_WATCH = (
    "from pathlib import Path; from tuning.watch.page import routes; page = routes(Path({!r})); "
    "page['status']()"
)

Call = list[str]


class Step(NamedTuple):
    name: str
    ours: Call
    optuna: Call | None = None
    irace: Call | None = None


def target(params: dict[str, Any], seed: int) -> float:
    """It takes microseconds, so that all the time is the tuner's."""
    miss = sum(abs(math.log(params[f"x{n}"] / 0.3)) / (1 + n) for n in range(6))
    noise = random.Random(f"{params} {seed}").lognormvariate(0, 0.2)
    return (1 + miss + abs(params["size"] - 90) / 200 + (params["kind"] != "b")) * noise


def main(
    tests: Annotated[list[int] | None, Option(min=20, help="Of stored studies; else 100 to 10,000.")] = None,
    repeats: Annotated[int, Option(min=1, help="The table has their medians.")] = 3,
    only: Annotated[str, Option(help="Time only the steps whose names have this text.")] = "",
    peers: Annotated[bool, Option(help="Time Optuna and irace too, if they are installed.")] = True,
) -> None:
    """Time every way in, each in a new process on one thread, beside the peers' same steps."""
    has_optuna, has_irace = peers and importlib.util.find_spec("optuna"), peers and shutil.which("Rscript")
    with tempfile.TemporaryDirectory() as folder:
        steps = list(_starts())
        for count in tests or [100, 1_000, 10_000]:
            steps += _on_a_study(Path(folder), count, bool(has_optuna))
        steps, rows = [step for step in [*steps, *_papers(Path(folder))] if only in step.name], []
        with progress_bar(len(steps), "steps") as advance:
            for step in steps:
                seconds, megabytes = _cost(step.ours, repeats)
                rows.append([step.name, f"{seconds:.2f}", f"{megabytes:.0f}"])
                for call in (has_optuna and step.optuna, has_irace and step.irace):
                    rows[-1].append(f"{seconds / _cost(call, repeats)[0]:.2f}" if call else "-")
                advance()
    print(table(["Step", "CPU seconds", "MB", "Of Optuna's", "Of irace's"], rows))


def _python(*lines: str) -> Call:
    return [sys.executable, "-c", "\n".join(lines)]


def _evotune(*arguments: object) -> Call:
    return [sys.executable, "-m", "tuning.cli", *map(str, arguments)]


def _starts() -> Iterator[Step]:
    yield Step(
        "import", _python("from tuning import tune"), _python(_OPTUNA), ["Rscript", "-e", "library(irace)"]
    )
    yield Step(
        "first result, 50 tests",
        _python(
            "from tuning import *",
            "print(tune(lambda p, seed: abs(p['x'] - 0.3), Space(x=Real(0, 1)), budget=50, seed=1))",
        ),
        _python(
            _OPTUNA,
            "(study := optuna.create_study()).optimize(lambda t: abs(t.suggest_float('x', 0, 1) - 0.3), 50)",
            "print(study.best_params)",
        ),
    )
    yield Step(
        "evotune --help",
        _evotune("--help"),
        _python("from optuna.cli import main; import sys; sys.argv = ['optuna', '--help']; main()"),
        ["Rscript", "-e", "irace::irace_cmdline('--help')"],
    )
    for name in _COMMANDS:
        yield Step(f"evotune {name} --help", _evotune(name, "--help"))


def _on_a_study(folder: Path, count: int, has_optuna: bool) -> Iterator[Step]:
    """Optuna's study has the same tests, in its journal file, which loads faster than its database."""
    path, log, page = str(folder / str(count)), str(folder / f"{count}.log"), str(folder / "page")
    result = tune(target, SPACE, budget=count, defaults=DEFAULTS, seed=count, path=path)
    if has_optuna:
        _store_for_optuna(result.tests, log)
    ours = f"import tuning; result = tuning.load({path!r})"
    theirs = (
        f"{_OPTUNA}; from optuna.storages import journal\n"
        f"storage = optuna.storages.JournalStorage(journal.JournalFileBackend({log!r}))\n"
        "study = optuna.load_study(study_name=None, storage=storage)"
    )
    figures = (
        "import optuna.visualization.matplotlib as plots\n"
        "for name in ('optimization_history', 'param_importances', 'slice', 'parallel_coordinate'):\n"
        "    axes = getattr(plots, 'plot_' + name)(study)\n"
        f"    (axes[0] if name == 'slice' else axes).figure.savefig({page + '.svg'!r})"
    )
    for name, call, peer in [
        ("load", _python(ours), _python(theirs)),
        ("print(result)", _python(ours, "print(result)"), None),
        ("evotune show", _evotune("show", path), None),
        ("evotune report", _evotune("report", path, "-o", page + ".html"), _python(theirs, figures)),
        ("live page's numbers", _python(_WATCH.format(path)), None),
        ("live page with figures", _python(_WATCH.format(path), "page['figures']()"), None),
    ]:
        yield Step(f"{name}, {count:,} tests", call, peer)


def _store_for_optuna(tests: list[Test], log: str) -> None:
    import optuna
    from optuna import distributions
    from optuna.storages import JournalStorage, journal

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: dict[str, Any] = dict.fromkeys(SPACE, distributions.FloatDistribution(0.01, 10, log=True))
    space |= {"size": distributions.IntDistribution(2, 500)}
    space |= {"kind": distributions.CategoricalDistribution([*"abc"])}
    study = optuna.create_study(storage=JournalStorage(journal.JournalFileBackend(log)))
    study.add_trials(
        optuna.trial.create_trial(params=test.params, distributions=space, value=test.value) for test in tests
    )


def _papers(folder: Path) -> Iterator[Step]:
    experiments = [sys.executable, "-m", "experiments"]
    yield Step("the paper's EA, tuned once", [*experiments, "tune"])
    yield Step(
        "Smit and Eiben's study, quick",
        [*experiments, "compare", "--quick", "--timed", "--output", str(folder)],
    )
    yield Step("Lima and Lobo's study", [*experiments, "parameterless", "--output", str(folder)])


def _cost(call: Call, repeats: int) -> tuple[float, float]:
    """Median CPU seconds and peak megabytes, as Evotune measures them for any program."""
    command = Command(call, measure="cpu", env=_ONE_THREAD)
    outcomes = [command.run(Test(0, 0, {}, 0)).outcome for _ in range(repeats)]
    if error := next((one.error for one in outcomes if one.error), None):
        raise TuningError(error)
    seconds, size = (
        statistics.median(one.metrics[key] for one in outcomes) for key in ("cpu_time", "memory")
    )
    return seconds, size / 1e6

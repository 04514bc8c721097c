"""`python -m experiments`: every public module of `studies` and `bench` is a command."""

import importlib
import pkgutil
import sys
from types import ModuleType

import typer

from experiments import bench, studies
from tuning import TuningError


def _commands(package: ModuleType, wanted: list[str]) -> typer.Typer:
    """Gather a package's commands. Where one of them is wanted, spare the others' imports."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Evotune's studies and benchmarks.")(lambda: None)
    names = [module.name for module in pkgutil.iter_modules(package.__path__) if module.name[0] != "_"]
    for name in [name for name in names if name in wanted] or names:
        app.command(name)(importlib.import_module(f"{package.__name__}.{name}").main)
    return app


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["bench"]:
        _commands(bench, arguments[1:2])(arguments[1:], prog_name="python -m experiments bench")
    app = _commands(studies, arguments[:1])
    app.add_typer(typer.Typer(), name="bench", help="Measure speed and quality beside peers.")
    app(arguments, prog_name="python -m experiments")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except TuningError as error:
        sys.exit(str(error))

"""The `evotune` command. Each of its commands is a module with a `main`."""

import importlib
import io
import sys

from tuning._base.errors import TuningError

COMMANDS = ("init", "check", "run", "show", "report", "irace")


def main(arguments: list[str] | None = None) -> None:
    import typer

    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the locale lacks must not cost the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    app = typer.Typer(
        help="Tune the parameters of a program or a Python function.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name in COMMANDS:
        app.command(name)(importlib.import_module(f"{__name__}.{name}").main)
    try:
        app(arguments, prog_name="evotune")
    except TuningError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)

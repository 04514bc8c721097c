"""The `evotune` command."""

import gc
import io
import pkgutil
import sys

from tuning._base.errors import TuningError

# They are imported on use, since every worker process imports this module again.
_COMMANDS = {
    "init": "init:main",
    "check": "check:main",
    "run": "run:main",
    "finish": "finish:main",
    "watch": "watch:main",
    "show": "show:show",
    "report": "show:report",
    "test": "evaluate:main",
    "irace": "irace:main",
    "smac": "smac:main",
}
_COLLECT_AFTER = 50_000  # new objects. Imports and journals make many that last, and little garbage.


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(_COLLECT_AFTER)
    import typer

    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the locale lacks must not cost the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    app = typer.Typer(
        help="Tune the parameters of a program or a Python function. Start with 'evotune init'.\n\n"
        "A scenario file says what to tune. A test is one run of it, a vector is one value for each "
        "parameter, and a study is all the tests of one tuning.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Its tables cut long options' names short.
    )
    for name, function in _COMMANDS.items():
        app.command(name)(pkgutil.resolve_name(f"{__name__}.{function}"))
    try:
        app(
            arguments,
            prog_name="evotune",
            obj=sys.argv[1:] if arguments is None else arguments,
            windows_expand_args=False,
        )
    except TuningError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)

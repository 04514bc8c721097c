"""`evotune watch`."""

from contextlib import suppress
from typing import Annotated

import typer

from tuning._base.errors import TuningError
from tuning.cli.files import DEFAULT_FILE
from tuning.cli.studies import StudyArgument, advised, study_at
from tuning.storage import journal


def main(
    study: StudyArgument = DEFAULT_FILE,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes any that is free.")] = 0,
) -> None:
    """Serve a live page for a study, on this machine only, until Ctrl-C. It never changes the study."""
    folder = journal.folder_of(study_at(study))
    folder = folder.parent if folder.name == journal.FILE_NAME else folder
    if folder.is_file():
        raise TuningError(f"{folder} is neither a study's folder nor a scenario file that ends in .toml.")
    if journal.exists(folder / "settings"):
        raise TuningError(
            f"{folder} holds a comparison. Name one of its studies: a folder VARIANT/repeat-N in it."
        )

    from tuning.watch import page, server  # matplotlib is slow to import

    with (
        server.Server(page.routes(folder, lambda result: advised(result, study)), port) as serving,
        suppress(KeyboardInterrupt),
    ):
        _give_way()
        typer.echo(serving.url)
        state = "Watching" if journal.exists(folder) else "Waiting for a study to begin in"
        typer.echo(
            f"{state} {folder}. Open the address above in a browser. Ctrl-C stops only the watching.",
            err=True,
        )
        serving.serve_forever()


def _give_way() -> None:
    """Use one core, at a low priority: the study may be measuring times on this machine."""
    import psutil
    import threadpoolctl

    threadpoolctl.threadpool_limits(1)
    with suppress(psutil.AccessDenied):  # It is lower already.
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))

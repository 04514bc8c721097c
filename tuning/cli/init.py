"""`evotune init`."""

import json
import shutil
import sys
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from tuning._base.errors import TuningError
from tuning.execution.system import commands


def main(
    place: Annotated[Path, typer.Argument(help="A folder, or the name of a .toml file.")] = Path(),
) -> None:
    """Write a commented scenario, and a small program for it to tune."""
    scenario = place if place.suffix.lower() == ".toml" else place / "scenario.toml"
    solver = scenario.with_name("example_solver.py")
    starter = resources.files("tuning.cli") / "starter"
    # On Windows, python3 may be a stub that only opens the Microsoft Store.
    has_python3 = sys.platform != "win32" and shutil.which("python3")
    python = json.dumps("python3" if has_python3 else sys.executable, ensure_ascii=False)
    contents = {
        scenario: (starter / "scenario.toml").read_text("utf-8").replace('"python3"', python).encode(),
        solver: (starter / solver.name).read_bytes(),
    }
    try:
        if solver.is_file() and solver.read_bytes() == contents[solver]:
            del contents[solver]
        for file in contents:
            if file.exists():
                raise TuningError(f"{file} exists already. Name another folder or file.")
        scenario.parent.mkdir(parents=True, exist_ok=True)
        for file, content in contents.items():
            file.write_bytes(content)
    except OSError as error:
        raise TuningError(f"Cannot write {error.filename or scenario}: {error.strerror}.") from None
    name = commands.join([str(scenario)])
    typer.echo(
        f"Wrote {' and '.join(map(str, contents))}. Next:\n  evotune check {name}\n  evotune run {name}"
    )

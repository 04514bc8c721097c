"""`evotune init`."""

import json
import shlex
import shutil
import sys
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from tuning._base.errors import TuningError


def main(
    place: Annotated[Path, typer.Argument(help="A folder, or the name of a .toml file.")] = Path(),
) -> None:
    """Write a commented scenario, and a small program for it to tune."""
    scenario = place if place.suffix.lower() == ".toml" else place / "scenario.toml"
    solver = scenario.with_name("example_solver.py")
    starter = resources.files("tuning.cli") / "starter"
    python = json.dumps("python3" if shutil.which("python3") else sys.executable, ensure_ascii=False)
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
    name = shlex.quote(str(scenario))
    typer.echo(
        f"Wrote {' and '.join(map(str, contents))}. Next:\n  evotune check {name}\n  evotune run {name}"
    )

"""`python -m experiments bench guard`"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

import tuning
from experiments.bench.guard.cases import CHANGED, UNCHANGED, Case
from tuning._base.progress import progress_bar

_SCRIPT = """\
import argparse, collections, configparser, dataclasses, functools, json, logging, os, random
import sys, tempfile, threading, time
from pathlib import Path
import numpy as np
from tuning import *
space, options = Space(x=Real(0, 1), rule=Choice(["a", "b", "c"])), dict(budget=«40|60»)
def noise(seed): return random.Random(seed).gauss(0, 0.01)
{code}
try:
    tune(target, space, seed={seed}, tuner=RandomSearch(), path="study", **options)
except TuningError as error:
    if "cannot be resumed" not in str(error):
        raise
    sys.exit(3)
"""


def is_refused(case: Case, source: Path, seed: int) -> bool:
    """Run the case's script, make its edits, and run it again in a new process with a larger budget."""
    files = {"script.py": _SCRIPT.format(code=case.code, seed=seed), **case.files}
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "project")).mkdir()
        for run in (1, 2):
            if run == 2 and case.moves:
                folder = folder.rename(folder.with_name("moved"))
            for file, text in files.items():
                (folder / file).write_text(re.sub(r"(?s)«(.*?)\|(.*?)»", rf"\{run}", text), "utf-8")
            variables = {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": "1", "RUN_NUMBER": str(run)}
            line = [sys.executable, "script.py"]
            done = subprocess.run(
                line, cwd=folder, env=os.environ | variables, capture_output=True, text=True
            )
            if done.returncode and (run, done.returncode) != (2, 3):
                raise RuntimeError(done.stderr)
    return done.returncode == 3


def main(
    case: Annotated[list[str] | None, typer.Option(help="Only these targets.")] = None,
    source: Annotated[Path | None, typer.Option(help="The folder of another Evotune to measure.")] = None,
    seed: int = 1,
) -> None:
    """Whether a resume refuses 25 targets that have changed, and takes 25 that have not."""
    cases = {name: one for name, one in (CHANGED | UNCHANGED).items() if not case or name in case}
    source, refused = (source or Path(tuning.__file__).parents[1]).absolute(), {}
    with progress_bar(len(cases), "targets") as advance:
        for name, one in cases.items():
            refused[name] = is_refused(one, source, seed)
            advance()
    wrong = [name for name in cases if refused[name] != (name in CHANGED)]
    for name in wrong:
        print(f"{'Refused, though unchanged' if refused[name] else 'Resumed, though changed'}: {name}")
    print(f"Right on {len(cases) - len(wrong)} of {len(cases)} targets.")

"""The default tuner of Evotune 0.1.0, run in a subprocess from the project's git history."""

import atexit
import functools
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import experiments
from experiments.bench.tuners.peers.trials import Winners
from experiments.suite import Task

ROOT = Path(experiments.__file__).parents[1]
_COMMIT = "a3e91e5"


def version() -> str | None:
    try:
        subprocess.run(["git", "cat-file", "-e", _COMMIT], cwd=ROOT, capture_output=True, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None
    return f"evotune 0.1.0 ({_COMMIT})"


def tune(task: Task, budgets: Sequence[int], seed: int) -> Winners:
    script = Path(__file__).with_name("released_winners.py")
    winners = run(script, checkout(), name=task.name, budgets=list(budgets), seed=seed)
    return dict(zip(budgets, winners, strict=True))


@functools.cache
def checkout() -> Path:
    """The release, with today's tasks and simulated clock, in a folder that lasts as long as this process."""
    tree = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, tree)
    archive = subprocess.run(["git", "archive", _COMMIT], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tree, filter="data")
    shutil.copytree(ROOT / "experiments/suite", tree / "experiments/suite", dirs_exist_ok=True)
    shutil.copy(ROOT / "experiments/clock.py", tree / "experiments")
    (tree / "tuning/_base").mkdir()  # The tasks import a type from here, which the release kept elsewhere.
    (tree / "tuning/_base/records.py").write_text("from tuning.records import Params\n", encoding="utf-8")
    return tree


def run(script: Path, tree: Path, **arguments: Any) -> Any:
    """Run a script on the packages in `tree`. Its argument and its output are JSON."""
    line = [sys.executable, "-P", str(script), json.dumps(arguments)]
    environment = os.environ | {"PYTHONPATH": str(tree), "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.run(line, env=environment, stdout=subprocess.PIPE, check=True).stdout)

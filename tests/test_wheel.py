import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    (built,) = WheelBuilder(str(ROOT)).build(
        directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"]
    )
    with zipfile.ZipFile(built) as archive:
        yield archive


def test_the_wheel_holds_every_file_of_tuning_and_no_stored_results(wheel):
    names = set(wheel.namelist())
    files = (file for file in (ROOT / "tuning").rglob("*.*") if file.suffix != ".pyc")
    assert {file.relative_to(ROOT).as_posix() for file in files} <= names
    assert {Path(name).suffix for name in names if name.startswith("experiments/")} == {".py", ".R"}


def test_a_benchmark_says_so_if_its_stored_results_are_not_installed(wheel, tmp_path):
    wheel.extractall(tmp_path)
    code = """
import tuning
from experiments.bench import speed, tuners
for benchmark in speed, tuners:
    try:
        benchmark.main()
    except tuning.TuningError as error:
        print(error)
"""
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert run.stdout.count("run the benchmark in a clone") == 2, run.stderr

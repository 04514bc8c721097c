import csv
import re
import shlex
from pathlib import Path

from tuning import load

SOLVER = """
import random
def run(params, seed, instance):
    size = int(open(instance).read())
    return size * (1 + (params["x"] - 0.3) ** 2 + random.Random(f"{params}{seed}").gauss(0, 0.01))
"""
SCENARIO = """
budget = 80
seed = 1
instances = "small/*"
[target]
function = "sized_solver:run"
[parameters]
x = { type = "real", low = 0, high = 1, default = 0.9 }
idle = { type = "real", low = 0, high = 1, default = 0.5 }
"""


def test_the_advised_command_tests_the_vectors_on_any_instances(evotune):
    files = {"sized_solver.py": SOLVER, "my.toml": SCENARIO, "small/a": "1", "small/b": "2", "large/c": "100"}
    for name, text in files.items():
        Path("work", name).parent.mkdir(parents=True, exist_ok=True)
        Path("work", name).write_text(text)
    printed = evotune("run", "work/my.toml", "--path", "kept").out
    _, *words = shlex.split(re.search(r"evotune test.*", printed)[0].replace("\\", "/"))
    assert words == ["test", "work/my.toml", "--path", "kept"]

    options = "--instances", "work/large", "--tests", 8, "--runners-up", 0, "--csv", "tests.csv"
    first = evotune(*words, *options).out
    rows = list(csv.DictReader(Path("tests.csv").read_text().splitlines()))
    assert [row["vector"] for row in rows] == ["defaults", "winner", "simplified"] * 8
    assert float(rows[1]["x"]) == load("kept").best["x"] and 97 < float(rows[1]["value"]) < 105
    assert "beats defaults" in first and "same values in 3 stored tests" in evotune(*words, *options).out
    assert "matches no file" in evotune(*words, "--instances", "absent", status=1).err

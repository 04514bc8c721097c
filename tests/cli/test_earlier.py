import shlex
from pathlib import Path

from tuning import load

SCENARIO = """
seed = 1
tuner = "RandomSearch"
estimator = { name = "Repeat", times = 1 }
earlier = "old.csv"
start = [{ x = 0.25 }]
target.command = ["echo", "{x}"]
parameters.x = { type = "real", low = 0, high = 1 }
"""


def test_a_refused_resume_prints_the_command_that_carries_the_tests_over(evotune):
    folder, words = Path("my runs"), ["run", "my runs", "--budget", "12", "--no-capping"]
    folder.mkdir()
    (folder / "old.csv").write_text("x,value\n0.5,1\n")
    (folder / "scenario.toml").write_text(SCENARIO)
    evotune(*words)
    assert load(folder / "scenario.study").tests[0].params == {"x": 0.25}

    (folder / "old.csv").unlink()
    (folder / "scenario.toml").write_text(SCENARIO.replace("high = 1", "high = 2"))
    command = shlex.split(evotune(*words, status=1).err.splitlines()[-1])
    paths = ["--earlier", str(folder / "scenario.study"), "--path", str(folder / "scenario-2.study")]
    assert command == ["evotune", *words, *paths]
    assert "13 of 13 earlier tests" in evotune(*command[1:]).out

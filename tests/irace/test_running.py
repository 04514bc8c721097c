import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.execution.support import paste
from tuning import Test, load, tune
from tuning.irace import read_scenario

EXAMPLE = Path(__file__).parents[2] / "examples" / "irace"


def run_once(scenario, params=None):
    test = Test(0, 0, params or {"x": 0.5, "n": 3}, 9, scenario.settings["instances"][0], 0)
    return scenario.target.run_test(test, scenario.settings["timeout"] or 60)


def calls(folder):
    return (folder / "calls").read_text().splitlines()


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("echo 2.5", 2.5),
        ("echo ' -1e3  7.5 '", -1000),
        ("echo 4; echo 7", 4),
        ("echo 'warning: 3 things' >&2; echo 4", 4),
        ("echo 4 >&2", 4),
        ("echo cost 4", None),
        ("echo 1 2 3", None),
        ("echo 1,5", None),
        ("echo NaN", None),
        ("true", None),
        ("echo 4; exit 1", None),
    ],
)
def test_the_runner_s_answer(folder, answer, value):
    outcome = run_once(read_scenario(folder(answer=answer)))
    assert (outcome.value, outcome.rejects) == (value, False)


@pytest.mark.parametrize("rejection", ["Inf", "-Inf"])
def test_retries_follow_a_failure_but_not_inf(rejection, folder, tmp_path):
    assert run_once(read_scenario(folder("targetRunnerRetries = 2", "exit 1"))).status == "failed"
    assert len(calls(tmp_path)) == 3
    assert run_once(read_scenario(folder("targetRunnerRetries = 2", f"echo {rejection}"))).rejects
    assert len(calls(tmp_path)) == 4


def test_a_timeout_ends_the_runner(folder):
    assert run_once(read_scenario(folder("targetRunnerTimeout = 0.1", "sleep 600"))).status == "timeout"


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("a;touch hit", "[a;touch][hit]"),
        ("$(touch hit)", "[$(touch][hit)]"),
        ("'$(touch hit)'", "[$(touch hit)]"),
        ("`touch hit` > hit", "[`touch][hit`][>][hit]"),
        ("a'; touch hit", "[a';][touch][hit]"),
        ('a"; touch hit', '[a";][touch][hit]'),
        ("{seed} * $HOME", "[{seed}][*][$HOME]"),
    ],
)
def test_no_shell_reads_an_instance_or_a_choice(folder, tmp_path, text, arguments):
    scenario = read_scenario(folder(parameters=f'c "" c (plain, {text})', instances=text))
    assert run_once(scenario, {"c": text}).value == 1.5
    assert calls(tmp_path) == [f"[1][1][9]{arguments}{arguments}"]
    pasted = scenario.target.for_shell(Test(0, 0, {"c": text}, 9, text, 0))
    paste(pasted)
    assert calls(tmp_path)[1] == calls(tmp_path)[0]
    assert not (tmp_path / "hit").exists()


def test_a_study_survives_crashes_enters_all_starts_and_drops_what_is_rejected(folder, write):
    write("start.txt", "x n\n0.5 1\n0.25 2\n0.75 3")
    answer = "case $7 in -n2) echo Inf;; -n3) kill -9 $$;; *) echo $6;; esac"
    scenario = read_scenario(folder('configurationsFile = "start.txt"\nseed = 1', answer))
    result = tune(scenario.target, scenario.space, **scenario.settings | {"budget": 50})
    assert [(test.params["n"], test.status) for test in result.tests[:3]] == [
        (1, "ok"),
        (2, "failed"),
        (3, "failed"),
    ]
    assert sum(test.candidate == 1 for test in result.tests) == 1
    assert result.best["n"] not in (2, 3) and result.best["x"] < 0.5 == result.baseline.median


def test_the_command_tunes_resumes_moves_and_shows(evotune, folder, write, tmp_path, monkeypatch):
    write("start.txt", "x n\n0.5 1")
    write("unseen/u v", "")
    (tmp_path / "arena").mkdir()
    folder(
        'configurationsFile = "start.txt"\ntestInstancesDir = "unseen"\nexecDir = "arena"\nmu = 1', "echo $6"
    )
    checked = evotune("irace", "--check", "--lookahead", 3)
    assert "Value: 0.5" in checked.out and checked.err.count("mu") == 1
    assert len(calls(tmp_path / "arena")) == 1 and not (tmp_path / "scenario.study").exists()

    out = evotune("irace", "--seed", 1, "--max-experiments", 40).out
    result = load(tmp_path / "scenario.study")
    assert len(calls(tmp_path / "arena")) - 1 == len(result.tests) <= 40
    assert f"[1t][{result.tests[-1].seed}][{tmp_path / 'unseen/u v'}]" in calls(tmp_path / "arena")[-1]
    assert out.partition("each after its ID:")[2].split()[1:4:2] == ["--x", f"-n{result.best['n']}"]

    moved = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name} moved"))
    evotune("irace", "--scenario", moved / "scenario.txt", "--max-experiments", 60, "--parallel", 2)
    longer = load(moved / "scenario.study")
    assert longer.tests[: len(result.tests)] == result.tests and 40 < len(longer.tests) <= 60
    pasted = evotune("show", moved / "scenario.study").out.splitlines()[-1]
    assert float(paste(pasted, cwd=moved)) == longer.best["x"]
    loading = f"import sys, tuning; tuning.load({str(moved / 'scenario.study')!r}); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", loading], capture_output=True, text=True, check=True
    ).stdout
    assert not {"tuning.irace", "lark"} & set(modules.split())


def test_the_command_needs_no_scenario_file_and_refuses_before_any_run(evotune, folder, tmp_path):
    file = folder("mpi = 1")
    assert "line 3, mpi" in evotune("irace", status=1).err and not (tmp_path / "calls").exists()
    evotune("irace", "--check", "--mpi", 0, "-q", "--iterations", 3, "-e", 1)
    file.unlink()
    assert "--scenario" in evotune("irace", status=1).err
    evotune("irace", "-c", "--max-experiments", 50, "--train-instances-file", "instances.txt")


def test_the_starter_runs_and_given_configurations_are_tested(evotune, write):
    evotune("irace", "--init")
    assert "exists already" in evotune("irace", "--init", status=1).err
    write("given.txt", "method rate steps\nplain 0.4 NA\ndamped 1 7")
    assert "testInstancesFile" in evotune("irace", "--only-test", "given.txt", status=1).err
    write("unseen.txt", "0.3\n0.5")
    out = evotune("irace", "--only-test", "given.txt", "--test-instances-file", "unseen.txt").out
    assert "2  --method damped --rate 1 --steps 7" in out
    means = [float(mean) for mean in re.findall(r"mean (\S+)", out)]
    assert means == pytest.approx([0.1**2 + 0.005, (0.7**2 + 0.5**2) / 2 + 0.005], abs=0.005)


def test_the_example_works(evotune):
    assert "Value: " in evotune("irace", "--scenario", EXAMPLE, "--check").out

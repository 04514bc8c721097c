"""maxTime, capping and targetEvaluator."""

import dataclasses
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from experiments.bench.irace import calls
from tests.execution.support import posix
from tuning import Test, TuningError, load, tune
from tuning.irace import read_scenario
from tuning.irace.runner import Runner

EXAMPLE = Path(__file__).parents[2] / "examples" / "irace-time"
CAPPING = "maxExperiments = 0; maxTime = 900; boundMax = 10; boundPar = 3"
EVALUATOR = 'targetEvaluator = "./evaluator"'

# What irace 4.4.1 passes, as `bench irace --arguments` prints it.
SWITCHES = {f"--pick {pick} --noise X --restart X" for pick in ("breaks", "net")}
UNBOUNDED = SWITCHES | {"runner N N N N SWITCHES", "runner N Nt N N SWITCHES"}
FORMS = {
    "scenario.txt": SWITCHES | {"runner N N N N N SWITCHES", "runner N Nt N N N SWITCHES"},
    "scenario-evaluator.txt": UNBOUNDED | {"evaluator N N N N COUNT IDS", "evaluator N Nt N N COUNT IDS"},
}


def limited(limit):
    return Test(0, 0, {"x": 0.5, "n": 3}, 9, "a", 0, limit=limit)


@pytest.mark.parametrize(
    ("name", "smaller"),
    [
        ("scenario.txt", {"maxExperiments": 14, "boundMax": 5}),
        ("scenario-evaluator.txt", {"maxExperiments": 0, "maxTime": 10}),
    ],
)
@posix
def test_the_examples_make_calls_of_irace_s_forms(name, smaller):
    assert calls.forms_of(calls.recorded(EXAMPLE / name, None, **smaller)) == FORMS[name]


@pytest.mark.parametrize(
    ("lines", "answer", "limit", "status", "value", "time"),
    [
        ("maxTime = 60", "-7 2.5", None, "ok", -7, 2.5),
        ("maxTime = 60", "7 0", None, "ok", 7, 0.01),
        ("maxTime = 60; minMeasurableTime = 1", "7 0.5", None, "ok", 7, 1),
        ("maxTime = 60", "7", None, "failed", None, None),
        ("maxTime = 60", "7 -1", None, "failed", None, None),
        ("maxTime = 60", "7 Inf", None, "failed", None, None),
        ("maxTime = 60", "Inf 2", None, "failed", None, 2),
        (f"{CAPPING}; capping = 0", "500 10", 10.01, "ok", 500, 10),
        (CAPPING, "2.5 2.5", 10, "ok", 2.5, 2.5),
        (CAPPING, "2.5 2.5", 2.2, "timeout", None, 2.5),
        (CAPPING, "$5 $5", 2.2, "timeout", None, 3),
        (f"{CAPPING}; boundDigits = 1", "$5 $5", 2.13, "timeout", None, 2.2),
        (f"{CAPPING}; boundMax = 9.5", "$5 $5", 9.5, "timeout", None, 9.5),
        (CAPPING, "100 9.9", 10, "timeout", None, 9.9),
        (CAPPING, "-4 1", 10, "failed", None, 1),
        ("capping = 1; boundMax = 10", "2.5", 10, "ok", 2.5, 2.5),
        ("boundMax = 10", "70 80", None, "ok", 70, None),
    ],
)
def test_the_runner_s_cost_and_time(folder, lines, answer, limit, status, value, time):
    outcome = read_scenario(folder(lines, f"echo {answer}")).target.run(limited(limit)).outcome
    assert (outcome.status, outcome.value, outcome.metrics.get("time")) == (status, value, time)


def test_only_target_runner_timeout_kills_a_runner_and_a_reached_bound_is_not_retried(folder, tmp_path):
    lines = f"{CAPPING}; boundMax = 0.001; boundDigits = 3; targetRunnerRetries = 1"
    outcome = read_scenario(folder(lines, "sleep 0.02; echo 1 1")).target.run_test(limited(0.001), 0.001)
    assert (outcome.status, outcome.metrics["time"]) == ("timeout", 1)
    assert len((tmp_path / "calls").read_text().splitlines()) == 1
    hanging = read_scenario(folder(f"{CAPPING}; targetRunnerTimeout = 0.05", "sleep 600"))
    outcome = hanging.target.run_test(limited(3), 10)
    assert (outcome.status, outcome.metrics["time"]) == ("failed", 3)


def test_a_bound_too_large_for_max_time_is_lowered(folder):
    scenario = read_scenario(folder(f"{CAPPING}; boundMax = 600"))
    assert (scenario.settings["timeout"], scenario.settings["penalty"], scenario.target.bound) == (
        45,
        135,
        45,
    )
    assert "--bound-max 45" in scenario.notes[-1]


def test_a_study_caps_and_the_command_finishes_it(evotune, folder, write, tmp_path):
    def stop(result):
        if len(result.tests) >= 15:
            raise KeyboardInterrupt

    write("start.txt", "x n\n0.5 2\n0.25 9")
    lines = f'{CAPPING}; maxTime = 9000; boundMax = 90; seed = 1; configurationsFile = "start.txt"'
    scenario = read_scenario(folder(lines, "t=${8#-n}; t=$((t * t < $5 ? t * t : $5)); echo $t $t"))
    with pytest.raises(KeyboardInterrupt):
        tune(scenario.target, scenario.space, **scenario.settings, callback=stop, path="scenario.study")
    out = evotune("irace", "--finish").out
    result = load("scenario.study")
    assert result.finished and result.best["n"] == 1 and result.baseline.median == 4
    assert {"x": 0.25, "n": 9} in [test.params for test in result.tests]
    assert sum(test.time for test in result.tests) < 1000
    calls = dict.fromkeys((tmp_path / "calls").read_text().splitlines())  # without those that ran again
    runs = list(zip([int(line.split("][")[4]) for line in calls], result.tests, strict=True))
    assert {test.time == bound < 90 for bound, test in runs if test.status == "capped"} == {True}
    assert {bound for bound, test in runs if test.phase == "validation"} == {90}
    assert " a 90 --x " in out or " b 90 --x " in out


def test_evaluators_take_turns_although_their_folder_has_no_locks(folder, write, tmp_path, monkeypatch):
    write("evaluator", "#!/bin/sh\nmkdir turn || exit 1; sleep 0.1; rmdir turn; echo 6", executable=True)
    runner, fcntl = read_scenario(folder(EVALUATOR, answer="true")).target, pytest.importorskip("fcntl")

    def flock(file, operation, real=fcntl.flock):
        if any(os.path.samestat(os.fstat(file), path.stat()) for path in (tmp_path, *tmp_path.glob("*lock"))):
            raise OSError(524, "Unknown error")
        real(file, operation)

    monkeypatch.setattr(fcntl, "flock", flock)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda seed: runner({"x": 0.5, "n": 2}, seed, "a"), [1, 2, 3])) == [6] * 3


def test_the_evaluator_gives_the_cost(folder, write, tmp_path):
    write("evaluator", '#!/bin/sh\necho "$@" > asked; cat "$1.out"; rm "$1.out"', executable=True)
    runner = read_scenario(folder(f"{EVALUATOR}; maxTime = 60", "echo $6 > $1.out; echo 4")).target
    test = dataclasses.replace(limited(None), candidate=6, instance="a --b")
    outcome = runner.run(dataclasses.replace(test, instance="a")).outcome
    assert (outcome.value, outcome.metrics["time"]) == (0.5, 4)
    pasted = Runner.restore(runner.identity()).for_shell(test)
    subprocess.run(["sh", "-c", pasted], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "asked").read_text() == "7 1 9 a --b 1 7\n"
    assert runner.evaluator in runner.fixed_arguments()  # so that a stored study notices an edit

    silent = read_scenario(folder(f"{EVALUATOR}; maxTime = 60", "echo 3 8 > $1.out")).target
    assert silent.run(test).outcome.metrics["time"] == 8
    failure = read_scenario(folder(EVALUATOR, "echo none > $1.out")).target.run(test).outcome
    assert failure.error.startswith("The evaluator printed 'none'")


@pytest.mark.parametrize(
    ("script", "changes"),
    [
        ('echo $(($(cat "$1-$3") * $5))', True),  # relative to the configurations that it is told of
        ('echo $(($(cat "$1-$3") - $(cat [0-9]*-* | sort -n | tail -1)))', True),  # to the worst so far
        ('cat "$1-$3" && rm "$1-$3"', False),
    ],
)
def test_only_costs_that_change_afterwards_stop_a_study(folder, write, script, changes):
    write("evaluator", f"#!/bin/sh\n{script}", executable=True)
    scenario = read_scenario(
        folder(f"{EVALUATOR}; seed = 1; maxExperiments = 15", 'echo $((${7#-n} + $1)) > "$1-$3"')
    )
    if not changes:
        assert tune(scenario.target, scenario.space, **scenario.settings).estimate.failures == 0
        return
    with pytest.raises(TuningError, match="its cost changed from") as stop:
        tune(scenario.target, scenario.space, **scenario.settings)
    assert len(stop.value.result.tests) < 10

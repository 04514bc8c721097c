"""What a wrapper's results mean, and whole studies."""

import json
import shutil
import sys
from pathlib import Path
from statistics import fmean

import pytest

from tests.smac.conftest import LABEL, QUALITY, RUNTIME
from tuning import Test, estimate, load
from tuning.programs import command
from tuning.smac import read_scenario

EXAMPLE = Path(__file__).parents[2] / "examples" / "smac"


def outcome_of(file, limit=None):
    return read_scenario(file).target.run(Test(0, 0, {}, 1, "a", 0, limit=limit), guarded=False).outcome


@pytest.mark.parametrize(
    ("printed", "for_runtime", "for_quality"),
    [
        (LABEL + "SAT, 1.5, 0, 7, 42", 1.5, 7),
        ("Result for SMAC: unsatisfiable,1e-1,-1,-3,42, a: b, 9\nbye 3", 0.1, -3),
        ("Final Result for ParamILS: SUCCESS, 0, 0, 0, -1\r", 0, 0),
        ("Result for GPS: SUCCESS, 2, 0, no quality", 2, "failed"),
        (f"{LABEL}CRASHED, 0, 0, 0, 1\n{LABEL}SAT, 2, 0, 3, 1", 2, 3),
        (LABEL + "SAT, 5, 0, 7, 42", "timeout", 7),
        (LABEL + "TIMEOUT, 5.2, 0, 7, 42", "timeout", 7),
        (LABEL + "TIMEOUT, 0, 0, 0, 42", "timeout", "timeout"),
        (LABEL + "CRASHED, 0.01, 0, -9, 42", "failed", "failed"),
        (LABEL + "MEMOUT, 1, 0, 1, 42", "failed", "failed"),
        (LABEL + "MAYBE, 1, 0, 1, 42", "failed", "failed"),
        (LABEL + "SAT, -1, 0, 7, 42", "failed", 7),
        (LABEL + "SAT, 1, 0, nan, 42", 1, "failed"),
        (LABEL + "SAT, 1,5, 0, 7, 42", "failed", "failed"),
        (LABEL + "SAT, 1", "failed", "failed"),
        (
            LABEL + '{"status": "SUCCESS", "cost": 3, "runtime": 2}\nResult for ParamILS: SAT, 4, 0, 4, 1',
            2,
            3,
        ),
        (LABEL + '{"status": "SUCCESS", "cost": 3}', "failed", 3),
        (LABEL + '{"status": "SUCCESS", "runtime": 2}', 2, "failed"),
        (LABEL + '{"status": "TIMEOUT", "cost": 4294967295, "runtime": 5}', "timeout", "timeout"),
        (LABEL + "{'status': 'SUCCESS'}", "failed", "failed"),
        ("0.5", "failed", "failed"),
    ],
)
def test_result_lines(folder, write, printed, for_runtime, for_quality):
    write("printed", printed)
    for lines, expected in ((RUNTIME, for_runtime), (QUALITY + "cutoff = 5", for_quality)):
        outcome = outcome_of(folder(lines, "cat printed; exit 10"))
        assert (outcome.value if outcome.status == "ok" else outcome.status) == expected
        assert 0 <= outcome.metrics["time"] <= 5


def test_a_result_is_found_before_much_output_but_not_before_a_signal(folder):
    answer = f"echo '{LABEL}SAT, 1.5, 0, 7, 42'; "
    assert outcome_of(folder(answer=answer + "seq 50000")).value == 1.5
    assert "SIGSEGV" in outcome_of(folder(answer=answer + "kill -SEGV $$")).error


def test_a_wrapper_that_hangs_is_killed_and_charged_its_limit(folder, monkeypatch):
    assert read_scenario(folder()).target.cutoff(Test(0, 0, {}, 1, limit=2), 5) == command.backstop(2)
    monkeypatch.setattr("tuning.smac.wrapper.backstop", lambda limit: 0.05)
    outcome = outcome_of(folder(answer="sleep 30"), limit=2)
    assert (outcome.status, outcome.metrics["time"]) == ("timeout", 2)


# `rash` crashes at once. `slow` would need 40 s, and `sound` needs 0.5 s, but times out on one instance.
SOLVER = f"""case "$7 $1" in
  rash*) echo "{LABEL}CRASHED, 0.001, 0, 0, $5";;
  slow*|*hard) echo "{LABEL}TIMEOUT, $3, 0, 0, $5";;
  fair*) echo "{LABEL}SAT, 2, 0, 9, $5";;
  *) echo "{LABEL}SAT, 0.5, 0, 4, $5";;
esac"""
STYLES = "style {rash, slow, fair, sound} [fair]"


def test_a_study_of_runtime_caps_keeps_its_budget_and_gives_par_k(folder, write, evotune):
    write("test.txt", "c\nd hard\nhard")
    lines = "overall_obj = PAR3\ntest_instance_file = test.txt\ncputime_limit = 120\nruncount_limit = 60"
    folder(RUNTIME + lines, SOLVER, STYLES)
    out = evotune("smac", "--seed", 1).out
    result, calls = load("scenario.study"), [line.split() for line in Path("calls").read_text().splitlines()]
    assert result.best == {"style": "sound"} and out.endswith("options:\n-style sound\n")
    checks = [test for test in result.tests if test.phase == "validation" and test.params == result.best]
    assert {test.instance for test in checks} == {"c", "d", "hard"}
    times = [
        [15 if one == "hard" else 0.5 for test in checks if test.instance == one]
        for one in ("c", "d", "hard")
    ]
    assert result.estimate.mean == pytest.approx(fmean(map(fmean, times)))
    assert "capped" in {test.status for test in result.tests} and min(float(call[2]) for call in calls) < 5
    assert sum(test.time for test in result.tests) <= 120 and len(result.tests) <= 60
    shown = json.loads(evotune("show", "scenario.txt", "--json").out)["command"]
    assert shown in out and shown.split()[3] == "5" and shown.split()[1:] in calls


def test_abort_stops_a_study_of_quality_and_a_resume_goes_on(folder, write, evotune):
    abort = f'[ $(wc -l < calls) = 9 ] && echo "{LABEL}ABORT, 0, 0, 0, $5, no licence" && exit 1\n'
    seeds = "".join(f"{seed} {name}\n" for name in "ab" for seed in range(11, 21))
    folder(QUALITY, abort + SOLVER, STYLES, seeds)
    error = evotune("smac", "--seed", 2, status=1).err
    assert "reported ABORT" in error and "no licence" in error
    assert sum(test.status != "pending" for test in load("scenario.study").tests) == 8
    assert "`evotune smac` with --finish" in evotune("finish", "scenario.study", status=1).err
    out = evotune("smac", "--seed", 2).out
    result = load("scenario.study")
    assert (result.best, result.estimate.mean) == ({"style": "sound"}, 4)
    used = {(words[4], words[0]) for words in map(str.split, Path("calls").read_text().splitlines())}
    assert used <= {tuple(line.split()) for line in seeds.splitlines()}
    assert tuple(out.partition("paths start:\n")[2].split()[5:0:-4]) in used


def test_runs_that_disagree_on_satisfiability_get_a_warning(folder, evotune):
    answer = f'[ $7 = rash ] && said=UNSAT; echo "{LABEL}${{said:-SAT}}, 1, 0, 1, $5"'
    folder(QUALITY, answer, STYLES, "a")
    assert "both SAT and UNSAT for a," in evotune("smac", "--seed", 1, "--runcount-limit", 20).err


def test_each_command_names_the_right_one(folder, write, evotune):
    folder()
    write("irace.txt", 'parameterFile = "parameters.txt"\nmaxExperiments = 100')
    write("own.toml", "budget = 30\n[parameters]\nalgo = 1\nparamfile = 2")
    for file, right in (("scenario.txt", "smac"), ("irace.txt", "irace"), ("own.toml", "run")):
        for wrong in {"smac", "irace", "run"} - {right}:
            assert evotune(wrong, file, status=1).err.endswith(f"  evotune {right} {file}\n")
    assert "evotune smac scenario.txt" in evotune("irace", status=1).err
    assert "Value: 1.5 (its time)" in evotune("smac", "--scenario-file", "scenario.txt", "--check").out


@pytest.mark.skipif(not shutil.which("minisat"), reason="needs minisat")
@pytest.mark.parametrize("aclib", [False, True])
def test_the_example_gives_the_par10_of_its_own_lines(tmp_path, write, aclib):
    """MiniSat solves one formula at once, and cannot soon show that 13 pigeons do not fit in 12 holes."""
    holes = [[12 * pigeon + hole + 1 for hole in range(12)] for pigeon in range(13)]
    clauses = holes + [
        [-a, -b] for column in zip(*holes, strict=True) for a in column for b in column if a < b
    ]
    write(
        "hard.cnf", f"p cnf 156 {len(clauses)}\n" + "".join(f"{' '.join(map(str, c))} 0\n" for c in clauses)
    )
    write("easy.cnf", "p cnf 2 1\n1 2 0\n")
    instances = write("list.txt", "easy.cnf\nhard.cnf")
    logged = ["sh", "-c", '"$@" | tee -a printed', "sh", sys.executable, "-S", EXAMPLE / "wrapper.py"]
    keys = {"algo": logged, "execdir": tmp_path, "instance_file": instances, "test_instance_file": ""}
    scenario = read_scenario(EXAMPLE / "scenario.txt", aclib=aclib, cutoff_time=0.1, **keys)
    options = {key: scenario.settings[key] for key in ("objective", "timeout", "penalty", "instances")}
    found = estimate(scenario.target, scenario.settings["defaults"], tests=4, seed=1, **options)
    lines = [
        line.removeprefix(LABEL) for line in (tmp_path / "printed").read_text().split("\n") if LABEL in line
    ]
    runs = [list(json.loads(line).values()) if aclib else line.split(", ") for line in lines]
    del runs[4:]  # A check for an outage may follow the tests.
    assert sorted(run[0] for run in runs) == ["SAT", "SAT", "TIMEOUT", "TIMEOUT"]
    assert found.mean == pytest.approx(sum(float(run[1]) if run[0] == "SAT" else 1 for run in runs) / 4)


def test_the_features_go_to_specialise_and_the_winner_can_be_tested(folder, write, evotune):
    answer = f'''case "$1 $7" in [a-f]*a | [g-l]*b) q=1;; *) q=5;; esac; echo "{LABEL}SAT, 1, 0, $q, 1"'''
    names, lines = "abcdefghijkl", QUALITY + "feature_file = features.txt"
    file = folder(lines, answer, "mode {a, b} [a]", "\n".join(names))
    write("features.txt", "INSTANCE_ID, size\n" + "".join(f"{n}, {ord(n)}\n" for n in names[1:]))
    assert "no entry for the instance a" in evotune("smac", file, "--specialise", 90, status=1).err
    assert not Path("calls").exists()
    write("features.txt", "INSTANCE_ID, size\n" + "".join(f"{n}, {ord(n)}\n" for n in names))
    assert "Specialising pays" in evotune("smac", file, "--specialise", 90).out
    assert json.loads(Path("scenario.study/specialise/rule.json").read_text())["rule"]["at_most"] == 102.5
    assert "50 tests for each vector" in evotune("smac", file, "--test").out

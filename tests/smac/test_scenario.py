"""What a scenario file and its lists of instances are read as."""

import os
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.smac.conftest import QUALITY, RUNTIME
from tuning import Test, TuningError
from tuning.smac import name_of, read_scenario


def call(scenario, index=0, **test):
    instance = scenario.settings["instances"] and scenario.settings["instances"][index]
    return scenario.target.line(Test(0, 0, {"x": 0.25, "mode": "a"}, 77, instance, index, **test))[1:]


@pytest.mark.parametrize(
    ("spellings", "value", "keyword", "expected"),
    [
        ("cutoffTime algo-cutoff-time target_run_cputime_limit cutoff CUTOFF_TIME", "2.5", "timeout", 2.5),
        ("cputime-limit tunertime-limit tunerTimeout algo_runs_timelimit", "600", "compute_time", 600),
        ("wallClockLimit wallclock-limit runtimeLimit", "1e3", "wall_time", 1000),
        ("numberOfRunsLimit numRunsLimit totalNumRunsLimit ta_run_limit maxEvals", "99", "budget", 99),
        ("overall_obj overallObj intra-obj intraInstanceObj", "MEAN1000", "penalty", 5000),
        ("adaptive-capping ac adaptiveCapping", "False", "capping", False),
        ("deterministic algo-deterministic", "true", "deterministic", True),
        (
            "testInstanceFile test-instances test_instance_seed_file",
            "train.txt",
            "test_instances",
            ["a", "b"],
        ),
        ("wallclock_limit", "2147483647", "wall_time", None),
        ("overall_obj", "mean", "penalty", 5),
        ("overall_obj", "PAR2", "penalty", 10),
        ("overall_obj", "par", "penalty", 5),
        ("overall_obj", "q90", "utility", 0.9),
        ("use-instances", "false", "instances", None),
        ("initial-incumbent", "-mode 'b' -x '1e-1'", "start", [{"x": 0.1, "mode": "b", "n": 3}]),
        ("seed numRun", "4", "seed", 4),
    ],
)
def test_every_spelling_sets_its_keyword(folder, spellings, value, keyword, expected):
    for spelling in spellings.split():
        for form in ("{} = {}", "{}={}  # why", "\t{} {}", '{}: "{}"\r'):
            scenario = read_scenario(folder(RUNTIME + form.format(spelling, value)))
            assert (scenario.settings[keyword], scenario.notes) == (expected, [])


def test_defaults_are_smacs(folder, write):
    folder()
    file = write(
        "s.txt", "algo = ./wrapper --a=b 'c d'\npcs-file = params.pcs\ncutoff = 3\ntuner-timeout = 90"
    )
    scenario = read_scenario(file, run_obj="runtime")
    expected = {"objective": "time", "penalty": 30, "capping": True, "deterministic": True, "budget": None}
    assert expected.items() <= scenario.settings.items()
    assert scenario.settings["defaults"] == {"x": 0.5, "mode": "a", "n": 3}
    assert call(scenario) == ["--a=b", "c d", "0", "0", "3", "2147483647", "0", "-x", "0.25", "-mode", "a"]
    assert "taken to be deterministic" in scenario.notes[0]
    of_gps = read_scenario(file)
    assert of_gps.settings == scenario.settings | {"deterministic": False} and "run_obj" in of_gps.notes[0]


def test_the_two_calls_pass_a_cap_only_for_runtime(folder):
    file, options = folder(RUNTIME + "cutoff_length = 900", instances="a hard"), ["-x", "0.25", "-mode", "a"]
    assert call(read_scenario(file), limit=0.1234) == ["a", "hard", "0.124", "900", "77", *options]
    aclib = ["--instance", "a", "--cutoff", "5", "--seed", "77", "--config", *options]
    assert call(read_scenario(file, aclib=True)) == aclib
    quality = read_scenario(file, run_obj="QUALITY", cost_for_crash=-2)
    assert call(quality, limit=0.1)[2] == "5" and quality.settings["penalty"] == -2


def test_keys_of_another_search_are_noted(folder):
    lines = "rf-num-trees = 5\nR = 10\noutput_dir =\nabort-on-crash = false\ntae = CLI"
    [note] = read_scenario(folder(QUALITY + lines)).notes
    assert note.endswith(": rf-num-trees, R, output_dir.")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("memory_limit = 3072", "line 8, memory_limit: it is not supported"),
        ("multi_objectives = a, b", "multi_objectives: it is not supported"),
        ("wallclok_limit = 5", "wallclok_limit: Evotune knows no such key. Did you mean 'wallclock_limit'"),
        ("run_obj = runlength", "run_obj: 'runlength' is not supported"),
        ("overall_obj = adj_mean", "overall_obj: 'adj_mean' is not supported"),
        ("overall_obj = par0", "overall_obj: 'par0' is not supported"),
        ("inter-obj = MEAN10", "inter-obj: only MEAN"),
        ("cutoff_time = 1,5", "cutoff_time: give a number"),
        ("cutoff_time = 0", "cutoff_time: give a number above 0"),
        ("cutoff_time =", "set cutoff_time"),
        ("runcount_limit = inf", "set runcount_limit, cputime_limit or wallclock_limit"),
        ("deterministic = maybe", "deterministic: give"),
        ("feature_file = gone.csv", "feature_file: there is no file"),
        ("algo = ./gone", "algo: The program './gone' was not found"),
        ("algo =", "set algo"),
        ("check-instances-exist = True", "train.txt, line 1: there is no"),
        ("initial-incumbent = -y 1", "there is no parameter 'y'"),
        ("initial-incumbent = -mode c", "initial-incumbent: "),
        ("= 3", "expected `key = value`"),
        pytest.param("#" * 2**20, "limit of 1 MiB", id="large"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(folder, line, words):
    with pytest.raises(TuningError, match=re.escape(words)):
        read_scenario(folder(RUNTIME + line))


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ("# mine\na#1.cnf\n\n7  # a number\n", [("a#1.cnf", "0", "77"), ("7", "0", "77")]),
        ("a SAT\nb\tx y\nc", [("a", "SAT", "77"), ("b", "x y", "77"), ("c", "0", "77")]),
        ("5 a\n9 a\n5 b", [("a", "0", "5"), ("a", "0", "9"), ("b", "0", "5")]),
        ("5 a 0.1\n9 a 0.1", [("a", "0.1", "5"), ("a", "0.1", "9")]),
        ('\ufeff"5","my a, b","s"\r\n"6", "c", "t"\r\n', [("my a, b", "s", "5"), ("c", "t", "6")]),
        ('5,a.cnf,s\n,,\n"6.0";"b.cnf"', [("a.cnf", "s", "5"), ("b.cnf", "0", "6")]),
        ("10,sphere\n0.5 x", [("10,sphere", "0", "77"), ("0.5", "x", "77")]),
        ('"my a" s\nmy dir/b.cnf', [("my a", "s", "77"), ("my dir/b.cnf", "0", "77")]),
    ],
)
def test_the_layouts_of_instance_files(folder, write, text, calls):
    write("my dir/b.cnf", "")
    scenario = read_scenario(folder(instances=text))
    instances = scenario.settings["instances"]
    assert [(*line[:2], line[4]) for line in (call(scenario, n) for n in range(len(instances)))] == calls
    assert [*map(name_of, instances)] == [name for name, *_ in calls]
    assert scenario.settings["deterministic"] == (calls[0][2] != "77")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1 a x\n2 a y", "line 2: 'a' has other specifics"),
        ("seed name\n1 a", "line 1: expected a seed"),
        ('"a\nb', "line 1: '\"a' cannot be read"),
        ("# none", "lists no instances"),
    ],
)
def test_an_unclear_instance_file_is_refused(folder, text, words):
    with pytest.raises(TuningError, match=words):
        read_scenario(folder(instances=text))


def test_a_folder_of_instances_is_filtered_by_its_suffix(folder, write):
    for name in ("b.cnf", "a.cnf", "a.cnf.log"):
        write(f"set/{name}", "")
    scenario = read_scenario(folder(RUNTIME + "instance-dir = set\ninstance-suffix = cnf"))
    assert scenario.settings["instances"] == ["set/a.cnf", "set/b.cnf"]


def test_paths_start_where_the_files_are(folder, write, tmp_path):
    write("features.csv", "instance,size\na,1\nb,2")
    text = folder(RUNTIME + "feature_file = features.csv").read_text()
    nested = write("scenarios/sat/scenario.txt", text)
    for start in (tmp_path, nested.parent, tmp_path.parent):
        os.chdir(start)
        scenario = read_scenario(nested)
        assert (scenario.target.cwd, scenario.feature_file) == (tmp_path, tmp_path / "features.csv")
        assert scenario.target.identity()["execdir"] == "."
    assert read_scenario(nested, skip_features=True).feature_file is None


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    st.sampled_from(["algo", "seed", "instances", "cutoff", "initial-incumbent", "execdir", "runObj", ""]),
    *[st.text(" \t\n\"'#=,-\\/~<>{}.19ax\xe9", max_size=12)] * 2,
)
def test_any_text_is_read_or_refused(folder, key, value, instances):
    try:
        scenario = read_scenario(folder(f"{RUNTIME}{key} = {value}", instances=f"a\n{instances}"))
    except TuningError as error:
        assert ".txt" in str(error)
    else:
        assert call(scenario)[-4:] == ["-x", "0.25", "-mode", "a"]

import re
import shutil

import pytest

from tests.execution.support import WINDOWS
from tuning import Study, Test, TuningError
from tuning.irace import keys, read_scenario

SHELL, NOT_RUNNABLE = ("cmd", "Windows cannot run it") if WINDOWS else ("sh", "not executable")
CONDITIONAL = 'a "-a " c (on, "o f")\nx "-x " r (0, 1) | a == "on"\nf "-f " c (k)\n[forbidden]\nx > 0.9'


def line(scenario, params=None, index=0):
    instance = [*scenario.settings["instances"], *(scenario.settings["test_instances"] or ())][index]
    return scenario.target.line(Test(0, 6, params or {"x": 0.0001, "n": 3}, 99, instance, index))


def test_every_public_scenario_is_read_or_refused_by_name(shared, tmp_path):
    """The corpus lacks runners and instances, so whatever is reported missing is supplied."""
    corpus, verdicts = (
        shutil.copytree(shared / "corpus", tmp_path / "corpus", copy_function=shutil.copyfile),
        {},
    )
    for file in sorted(corpus.rglob("scenario*")):
        name = file.parent.name
        while name not in verdicts:
            try:
                # One scenario names its runner by a Windows path, which irace cannot read either.
                # It also relies on a folder ./Instances, which the corpus lacks.
                mended = {"targetRunner": str(file), "instances": ["a"]} if "Julia" in str(file) else {}
                read_scenario(file, targetRunnerLauncher=SHELL, **mended)
                verdicts[name] = "read"
            except TuningError as error:
                if missing := re.search(r"there is no (file|folder) (.*)\.$", str(error)):
                    stub = tmp_path / missing[2] / ("instance" if missing[1] == "folder" else "")
                    stub.parent.mkdir(parents=True, exist_ok=True)
                    stub.write_text("#!python\ninstance")
                    stub.chmod(0o755)
                else:
                    verdicts[name] = str(error)
        verdicts[str(file.relative_to(corpus))] = verdicts.pop(name)
    refused = {"tevador": "UnaryOperators_Exp", "templates": "maxExperiments"}
    assert len(verdicts) == 12
    for name, verdict in verdicts.items():
        cause = next((key for part, key in refused.items() if part in name), None)
        assert cause in verdict if cause else verdict == "read", (name, verdict)


def test_assignments_as_r_takes_them(folder):
    lines = """
        .runs <- 50; maxExperiments <- 2 * .runs  # the last value counts
        seed =
           "7"
        parallel = 2L
        deterministic = TRUE
        testInstances = c("p # q",
                          'r')
        targetEvaluator = ""; maxTime = 0; capping = NA; batchmode = "0"; boundPar = 1; parameters = NULL
        mu = 5; testType = "t-test"
    """
    scenario = read_scenario(folder(lines))
    wanted = {"budget": 100, "seed": 7, "workers": 2, "deterministic": True, "test_instances": ["p # q", "r"]}
    assert wanted.items() <= scenario.settings.items()
    assert [note.endswith(": mu, testType.") for note in scenario.notes] == [True]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        *(
            (f"{key} = 2", f"{key}: it is not supported. {remedy}")
            for key, remedy in keys.REFUSED.items()
            if key != "scenarioFile"
        ),
        ('scenarioFile = "other.txt"', "scenarioFile: it is not supported"),
        ("targetRunner = function(experiment, scenario) {\n  list(cost = 1)\n}", "R functions"),
        ('execDir = Sys.getenv("HOME")', "literal"),
        ("library(irace)", "R code is not run"),
        ("maxexperiments = 5", "Did you mean 'maxExperiments'"),
        ("maxExperiments = 1,000", "maxExperiments"),
        ("maxExperiments = 10.5", "whole number"),
        ("seed = c(1, 2)", "one value"),
        ("capping = 1", "needs boundMax"),
        ("boundPar = 0.5; maxTime = 900; boundMax = 5", "1 or more"),
        (
            'targetCmdline = "{seed} {instance} {targetRunnerArgs}"; capping = 1; boundMax = 5',
            "needs {bound}",
        ),
        ("minExperiments = 5; maxTime = 60", "one of the two"),
        ('targetEvaluator = "./parameters.txt"', NOT_RUNNABLE),
        ("instances = seq(1, 5, by = -1)", "cannot get from 1 to 5"),
        ("instances = seq(1, 1e300, 1e-300)", "limit"),
        ("seed = round(1.5, places = 1)", "'places'"),
        ("deterministic = 2", "0 or 1"),
        ("digits = 16", "from 1 to 15"),
        ('targetRunner = "C:\\src\\run.bat"', "escape"),
        ('targetRunner = "./absent"', "no file"),
        ('targetRunner = "./parameters.txt"', NOT_RUNNABLE),
        ('execDir = "./absent"', "no folder"),
        ('targetCmdline = "{seed} {instance}"', "{targetRunnerArgs}"),
        ('targetCmdline = "{seed} {instance} {targetRunnerArgs} {sed}"', "'seed'"),
        ('targetCmdline = "{seed} {instance} {targetRunnerArgs} | tail -1"', "needs a shell"),
    ],
)
def test_refusals_give_file_line_and_cause(folder, lines, cause):
    with pytest.raises(TuningError, match=rf"scenario\.txt, line 3\b.*{re.escape(cause)}"):
        read_scenario(folder(lines))


def test_paths_start_at_the_scenario_and_overrides_at_the_current_folder(
    folder, write, tmp_path, monkeypatch
):
    file = folder('execDir = "sub/.."\ntestInstancesDir = "my set"')
    for name in ("b", "A é", "deep/c", ".hidden", "old.study/journal.jsonl"):
        write(f"my set/{name}", "")
    monkeypatch.chdir(write("sub/list.txt", " one --time 'a b' # comment\r\n\r\ntwo").parent)
    scenario = read_scenario(file, trainInstancesFile="list.txt", trainInstancesDir="in dir")
    assert scenario.target.cwd == tmp_path
    start, end = [str(tmp_path / "target-runner"), "7"], ["--x", "0.0001", "-n3"]
    assert line(scenario) == [*start, "1", "99", str(tmp_path / "sub/in dir/one"), "--time", "a b", *end]
    assert [line(scenario, index=index)[2:5] for index in range(2, 5)] == [
        [f"{place}t", "99", str(tmp_path / "my set" / name)]
        for place, name in enumerate(["A é", "b", "deep/c"], 1)
    ]
    assert len(scenario.settings["test_instances"]) == 3


def test_launcher_cmdline_and_bound(folder, tmp_path):
    runner = str(tmp_path / "target-runner")
    cmdline = "-e {targetRunner} {configurationID}-{seed} {bound} {instance} '{targetRunnerArgs}'"
    scenario = read_scenario(
        folder(f'targetRunnerLauncher = "{SHELL}"\nboundMax = 10\ntargetCmdline = "{cmdline}"')
    )
    assert line(scenario) == [SHELL, "-e", runner, "7-99", "10", "a", "--x 0.0001 -n3"]
    old = 'targetRunnerLauncherArgs = "-e {targetRunner} {targetRunnerArgs}"'
    old += f'\ntargetRunnerLauncher = "{SHELL}"'
    assert line(read_scenario(folder(old)))[:7] == [SHELL, "-e", runner, "7", "1", "99", "a"]


def test_what_irace_lets_pass(folder):
    lines = """
        boundMax = 5; boundPar = 10
        targetCmdline = "{seed} {instance} {targetRunnerArgs}"
        instances = file.path("set", seq(10, 20, by = 5), c("a", "b"))
        seed = round(digits = -1, 26)
    """
    scenario = read_scenario(folder(lines))
    assert scenario.settings["instances"] == ["set/10/a", "set/15/b", "set/20/a"]
    assert scenario.settings["seed"] == 30 and "penalty" not in scenario.settings
    assert line(scenario)[1:] == ["99", "set/10/a", "--x", "0.0001", "-n3"]
    assert "boundPar" in scenario.notes[0] and "trainInstancesFile: not used" in scenario.notes[1]


def test_min_experiments_is_raised_to_the_least_that_a_study_takes(folder):
    assert read_scenario(folder("minExperiments = 70")).settings["budget"] == 70
    scenario = read_scenario(folder("maxExperiments = 0; minExperiments = 1"))
    least, instances = scenario.settings["budget"], scenario.settings["instances"]
    assert Study(scenario.space, budget=least, instances=instances).ask()
    with pytest.raises(TuningError, match=f"the minimum is {least},"):
        Study(scenario.space, budget=least - 1, instances=instances)


def test_a_scenario_without_times_keeps_the_identity_that_stored_studies_have(folder):
    identity = read_scenario(folder("boundMax = 5; minMeasurableTime = 1; boundDigits = 2")).target.identity()
    assert identity == {
        "protocol": "irace",
        "program": "./target-runner",
        "targetRunner": "./target-runner",
        "targetCmdline": "{configurationID} {instanceID} {seed} {instance} {bound} {targetRunnerArgs}",
        "switches": {"x": "--x ", "n": "-n"},
        "execDir": ".",
        "trainInstancesDir": "",
        "testInstancesDir": "",
        "training": 2,
        "boundMax": 5,
    }


def test_irace_3_s_default_folder_of_instances(folder, write, tmp_path):
    write("Instances/a", "")
    assert line(read_scenario(folder()))[4] == "a"
    assert line(read_scenario(folder("digits = 2")))[4] == str(tmp_path / "Instances/a")
    assert line(read_scenario(folder('trainInstancesFile = ""')))[4] == str(tmp_path / "Instances/a")


def test_starting_configurations(folder, write):
    write("start.txt", "# comment\nx\ta\n1 0.123456 on # first\n2 <NA> 'o f'\n3 0.95 on\n")
    scenario = read_scenario(folder('configurationsFile = "start.txt"', parameters=CONDITIONAL))
    assert scenario.settings["defaults"] == {"a": "on", "x": 0.1235, "f": "k"}
    assert scenario.settings["start"][1:] == [{"a": "o f", "f": "k"}]
    numbered, dropped = scenario.notes
    assert "row names" in numbered and "line 5" in dropped and "forbidden" in dropped


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a\non", "line 1: the header has no column 'x'"),
        ("a,x\non,1", "line 1: the column 'a,x'"),
        ("a x\non", "line 2: there are 1 values"),
        ("a x\non NA", "line 2: .* no value for 'x'"),
        ("a x\non 0,5", "line 2: x is '0,5'"),
        ("a x\non 2", "line 2: .* bounds"),
        ("a x\nOn 1", "line 2: .* not among"),
        ("a x\non .5\non 0.50", "line 3: .* repeats"),
        ("a x\n'o f NA", "line 2: a closing quote"),
    ],
)
def test_a_bad_configuration_is_refused(folder, write, table, cause):
    write("start.txt", table)
    with pytest.raises(TuningError, match=rf"start\.txt, {cause}"):
        read_scenario(folder('configurationsFile = "start.txt"', parameters=CONDITIONAL))

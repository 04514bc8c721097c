"""These need R with irace on the PATH."""

import subprocess
from pathlib import Path

from experiments.bench.irace import agreement
from tuning import Test
from tuning.irace import read_scenario


def test_irace_agrees_on_conditions_rules_and_command_lines(rscript):
    counts = agreement.compare(Path(__file__).with_name("semantics.txt"), 150, rscript)
    assert counts.rows == 300 and counts.forbidden > 0 and counts.differences == 0


def test_every_option_of_irace_is_taken(rscript, evotune):
    script = "d <- irace:::.irace.params.def; cat(d$long, d$short)"
    options = subprocess.run(
        [rscript, "-e", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert sum(option.startswith("--") for option in options) == 62
    for option in options:
        flag = option in ("--help", "-h", "--version", "-v", "--check", "-c", "--init", "-i", "--quiet", "-q")
        assert "votune" in evotune("irace", "--version", option, *([] if flag else ["0"])).out


def test_the_runner_gets_what_irace_gives_it(rscript, folder, write, tmp_path):
    write("start.txt", "a x f\n'p q' 0.0001 k")
    lines = """
        configurationsFile = "start.txt"
        trainInstancesDir = "./set"
        targetRunnerLauncher = "sh"
        boundMax = 5
        targetCmdline =
            "-e {targetRunner} {configurationID} {instanceID} {seed} i={instance} {bound} {targetRunnerArgs}"
    """
    parameters = 'x "--x=" r (0, 1)\na "-y -a " c ("p q", z)\nf "" c (k)'
    file = folder(f"{lines}\nmaxExperiments = 200", parameters=parameters, instances="one --t 'u v'")
    write("set/one", "")
    subprocess.run([rscript, "-e", "irace::irace_cmdline('--check')"], cwd=tmp_path, check=True)
    theirs = (tmp_path / "calls").read_text().splitlines()[0]
    scenario = read_scenario(file)
    test = Test(
        0, 0, scenario.settings["defaults"], int(theirs.split("][")[2]), scenario.settings["instances"][0], 0
    )
    assert scenario.target.run(test).outcome.value == 1.5
    assert (tmp_path / "calls").read_text().splitlines()[-1] == theirs

"""Public scenario files, with stand-ins for the wrappers and files that they name."""

import os
import re
import shutil
import sys

import pytest

from tests.execution.support import posix
from tests.smac.conftest import CORPUS
from tuning import RandomSearch, Study
from tuning.scenarios.scenario import of_study
from tuning.smac import read_scenario

# By each file's name: the folder in which its tuner starts, then its cutoff, penalty and three budgets.
SCENARIOS = {
    "branin/branin-scenario.txt": ("DE0CH+aclib2/configurators/smac", None, None, 100, None, None),
    "saps/saps-scenario.txt": ("DE0CH+aclib2/configurators/smac", 5, 5, None, 30, None),
    "spear-scenario.txt": ("DE0CH+aclib2/configurators/smac", 1, 10, None, None, 30),
    "clasp_queens_surrogate/scenario.txt": ("DE0CH+aclib2", 300, 3000, None, 172800, 172800),
    "svm_mnist_surrogate/scenario.txt": ("DE0CH+aclib2", 1000, None, 500, None, None),
    "spear_qcp/scenario.txt": ("automl+SMAC3", 5, 50, None, None, 60),
    "scenario_test/scenario.txt": ("automl+SMAC3", 5, 50, None, None, 18000),
    "test_smac2_scenario.txt": ("ADA-research+Sparkle", 60, 600, 100, 600, 600),
    "test_paramils_scenario.txt": ("ADA-research+Sparkle", 60, 600, 100, None, None),
    "artificial-algorithm/scenario.txt": (
        "YashaPushak+GPS/examples/artificial-algorithm",
        *(600, 6000, 400, 21600, None),
    ),
}

_STAND_IN = """#!{python} -S
import os, sys
own, words = sys.argv[1 : 1 + len({own})], sys.argv[1 + len({own}) :]
instance, specifics, cutoff, length, seed, *options = words
assert own == {own} and os.getcwd() == {folder!r} and instance in {instances} and specifics == "0"
assert 0 < float(cutoff) <= {cutoff} and int(length) > 0 and (int(seed) > 0) == {is_random}
assert options[::2] == {switches}
cost = 0.05 + abs(float(options[1]) - 1) / 20
status = "SAT" if cost < float(cutoff) else "TIMEOUT"
print(f"Result for ParamILS: {{status}}, {{min(cost, float(cutoff))}}, 0, {{cost}}, {{seed}}")
"""


def lay_out(name, root):
    """Copy a scenario's repository, and add what it lacks. Gives the file and its tuner's first folder."""
    start, cutoff, *_ = SCENARIOS[name]
    repository = start.split("/")[0]
    shutil.copytree(CORPUS / repository, root / repository, copy_function=shutil.copyfile)
    [file], start = root.rglob(name), root / start
    keys = dict(re.findall(r"(?m)^([\w-]+) = (.*\S)", file.read_text()))
    folder, instances, switches = start / keys.get("execdir", ""), ["0"], []

    def provided(path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.write_text(text)
        return path.read_text()

    for key, value in keys.items():
        if key in ("paramfile", "pcs-file"):
            switches = re.findall(r"(?m)^\w+", provided(start / value, "x [0, 9] [5]\ny {a, b} [a]"))
        elif key.endswith("_file") or key == "instances":
            names = provided(start / value, "".join(f"{key}{n}\n" for n in range(3))).split()
            instances += [] if key == "feature_file" else names
    for instance in instances[1:]:
        provided(folder / instance, "")
    program, *own = keys["algo"].split()
    if program.startswith("/"):  # of its author's machine
        file.write_text(file.read_text().replace(program, program := "./wrapper.py"))
    wrapper = folder / program if "/" in program else root / "bin" / program
    fields = {"python": sys.executable, "own": own, "folder": str(folder.resolve()), "instances": instances}
    fields |= {"cutoff": cutoff or 2**31, "is_random": keys.get("deterministic") == "0" or "GPS" in str(file)}
    provided(wrapper, _STAND_IN.format(**fields, switches=[f"-{one}" for one in switches]))
    wrapper.chmod(0o755)
    return file, start


@posix
@pytest.mark.skipif(not CORPUS.is_dir(), reason="the SMAC corpus is not here")
@pytest.mark.parametrize("name", SCENARIOS)
def test_a_public_scenario_is_read_and_its_wrapper_gets_what_it_expects(name, tmp_path, monkeypatch):
    file, start = lay_out(name, tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(start)
    scenario = read_scenario(file)
    keywords = ("timeout", "penalty", "budget", "compute_time", "wall_time")
    assert tuple(map(scenario.settings.get, keywords)) == SCENARIOS[name][1:]
    assert bool(scenario.feature_file) == ("feature_file" in file.read_text())
    test = Study(scenario.space, tuner=RandomSearch(), **of_study(scenario.settings)).next()
    run = scenario.target.run(test, guarded=False)
    assert run.outcome.status == "ok" or run.outcome.is_reported, run.transcript

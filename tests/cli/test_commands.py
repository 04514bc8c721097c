import csv
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.execution.support import PYTHON, assert_all_end, end, eventually, in_terminal, paste
from tuning import load

EXAMPLES = Path(__file__).parents[2] / "examples"
RUN = [sys.executable, "-m", "tuning.cli", "run"]
SCENARIO = """
budget = 20
seed = 1
tuner = "RandomSearch"
estimator = {{ name = "Repeat", times = 1 }}
[target]
{target}
[parameters]
x = {{ type = "real", low = -2, high = -1 }}
"=kind" = {{ type = "choice", values = ["=1+1", "@a b;c"] }}
"""


def write(target, file="scenario.toml"):
    Path(file).write_text(SCENARIO.format(target=target))


NUMBERING = """
import os, sys, time
x = sys.argv[2]
for call in range(1, 999):
    try:
        os.makedirs(os.path.join("calls", str(call)))
        break
    except FileExistsError:
        pass
"""


def python(code):
    """A target whose code has the parameter `x`, and `call`: the number of this call, from 1."""
    return f"command = {json.dumps([*PYTHON, NUMBERING + code, '{params}'])}"


def calls():
    return len(list(Path().glob("calls/*")))


def test_init_writes_a_scenario_that_runs_and_overwrites_nothing(evotune):
    evotune("init")
    checked = evotune("check").out
    assert "example_solver.py 20 --seed" in checked
    assert re.search(r"length = (\S+)", checked)[1] == re.search(r"Value: (\S+),", checked)[1]
    assert not Path("scenario.study").exists()
    Path("scenario.toml").write_text("mine")
    assert "exists already" in evotune("init", status=1).err
    assert Path("scenario.toml").read_text() == "mine"


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_example_is_tuned_from_elsewhere_then_moved_and_extended(evotune):
    folder = Path("my dir/é (1)")
    shutil.copytree(EXAMPLES / "c_solver", folder, ignore=shutil.ignore_patterns("*.study"))
    subprocess.run(["cc", "-O2", "-o", "solver", "solver.c", "-lm"], cwd=folder, check=True)
    evotune("check", folder)
    evotune("run", folder / "scenario.toml", "--budget", 60)
    first = json.loads(evotune("show", folder, "--json").out)
    assert len(first["tests"]) == 60 and first["estimate"]["mean"] < first["baseline"]["mean"]

    folder = folder.rename("moved")
    evotune("run", folder, "--budget", 100)
    shown = evotune("show", folder / "scenario.study").out
    result = load(folder / "scenario.study")
    assert [test.value for test in result.tests[:60]] == [test["value"] for test in first["tests"]]
    pasted = paste(shown.splitlines()[-1], cwd=folder)
    assert float(pasted.split()[-1]) in [test.value for test in result.checks[0]]


def test_csv_keeps_numbers_and_defuses_text_and_a_changed_command_needs_consent(evotune):
    write(python("print(x)"))
    evotune("run")
    rows = list(csv.DictReader(io.StringIO(evotune("show", "--csv").out)))
    assert len(rows) == 20 and all(-2 <= float(row["x"]) == float(row["value"]) for row in rows)
    assert {row["'=kind"] for row in rows} == {"'=1+1", "'@a b;c"}
    write(python("print('best', x)"))
    assert "--accept-changed-target" in evotune("run", status=1).err
    assert "20 tests" in evotune("run", "--accept-changed-target").out


def test_csv_is_utf_8_with_one_line_end_a_row_whatever_the_console_s_encoding(evotune, monkeypatch):
    write('command = ["echo", "{x}"]')
    text = Path("scenario.toml").read_text().replace("=1+1", "\u03bb\u00e9")
    Path("scenario.toml").write_text(text, encoding="utf-8")
    evotune("run")
    for options, expected in ((["--csv"], "\u03bb\u00e9".encode()), ([], b"20 tests")):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "cp1252", newline="\r\n"))
            evotune("show", *options)
            sys.stdout.flush()
            assert expected in printed.getvalue() and b"\r\r" not in printed.getvalue()


def test_a_function_runs_in_its_folder_and_apart_from_the_study(evotune):
    Path("sub").mkdir()
    Path("sub/offset").write_text("10")
    Path("sub/crashing_target.py").write_text(
        "import os\n"
        "def target(params, seed):\n"
        "    return os._exit(9) if params['x'] > -1.1 else params['x'] + float(open('offset').read())\n"
    )
    write('function = "crashing_target:target"', "sub/other.toml")
    evotune("run", "sub/other.toml")
    tests = load("sub/other.study").tests
    assert {test.status for test in tests} == {"ok", "failed"}
    assert all(test.value == (None if test.params["x"] > -1.1 else test.params["x"] + 10) for test in tests)


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_program_without_a_number_is_shown_early_and_in_full(evotune, command):
    write(python("print('no licence', file=sys.stderr)"))
    error = evotune(command, *(["--budget", 500] if command == "run" else []), status=1).err
    for part in ("no number", " -S -c ", f"Folder: {Path.cwd()}", "status 0", "with:\nno licence"):
        assert part in error
    assert calls() <= 30


def test_ctrl_c_says_how_to_go_on_and_loses_nothing(evotune):
    write(python("call == 8 and time.sleep(60); print(x)"))
    with in_terminal(RUN, stderr=subprocess.PIPE, text=True) as study:
        try:
            eventually(lambda: calls() == 8)
            assert "7 tests of 20" in evotune("show").out
        finally:
            end(study, "ctrl-c")
        advice = study.stderr.read()
        assert "Run the same command to go on" in advice and "evotune finish" in advice
    assert study.returncode == 130
    evotune("run")
    assert [test.status for test in load("scenario.study").tests] == ["ok"] * 20
    assert calls() == 21 + 3  # Three stored tests check the target.


def test_a_killed_study_with_two_workers_leaves_no_process_and_resumes_to_the_same_result(evotune):
    write(python("call > 8 and os.path.exists('stall') and time.sleep(90); print(x)"))
    Path("stall").touch()
    with in_terminal([*RUN, "--workers", "2"]) as study:
        try:
            eventually(lambda: calls() >= 10)
            family = psutil.Process(study.pid).children(recursive=True)
            assert sum("stall" in " ".join(one.cmdline()) for one in family) == 2
        finally:
            end(study, "kill", alone=True)
    assert_all_end([one.pid for one in family])
    assert len(load("scenario.study").tests) == 8
    Path("stall").unlink()
    evotune("run", "--workers", 2)
    assert calls() == 22 + 3
    evotune("run", "--path", "unbroken")
    resumed, unbroken = load("scenario.study"), load("unbroken")
    assert (resumed.tests, resumed.best) == (unbroken.tests, unbroken.best)


def test_scripts_named_like_standard_modules_may_lie_beside_the_scenario(tmp_path):
    for name in ("random", "queue", "uuid", "select"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('A script of the user was imported.')")
    (tmp_path / "mine.py").write_text(
        "import os\ndef target(params, seed):\n    return params['x'] + ('PYTHONSAFEPATH' in os.environ)"
    )
    write('function = "mine:target"', tmp_path / "scenario.toml")
    done = subprocess.run([RUN[0], "-P", *RUN[1:]], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "of the user" not in done.stderr, done.stderr
    assert all(test.value == test.params["x"] for test in load(tmp_path / "scenario.study").tests)


@pytest.mark.parametrize(
    ("script", "needs"), [("scipy_differential_evolution", "scipy"), ("deap_onemax", "deap")]
)
def test_the_python_examples_run(script, needs):
    pytest.importorskip(needs)
    printed = subprocess.check_output([sys.executable, EXAMPLES / f"{script}.py", "24"], text=True)
    # If the defaults win, one validation serves for both.
    assert re.search("2[24] tests", printed) and "Tuned" in printed and "failed" not in printed


def test_the_pymoo_example_gives_a_front_and_a_report(tmp_path):
    pytest.importorskip("pymoo")
    command = [sys.executable, EXAMPLES / "pymoo_ga.py", "30"]
    printed = subprocess.check_output(command, text=True, cwd=tmp_path)
    assert "Trade-off 2" in printed and "failed" not in printed
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "mean evaluations" in page and "The list curve, step by step" in page


def test_the_options_for_reproducibility_replace_the_scenarios_keys(evotune):
    write('command = ["echo", "{x}"]')
    Path("scenario.toml").write_text("lookahead = 2\n" + Path("scenario.toml").read_text())
    for options, lookahead in (([], 2), (["--lookahead", 5], 5), (["--no-reproducible"], None)):
        evotune("run", "--path", f"study-{lookahead}", *options)
        assert json.loads(evotune("show", f"study-{lookahead}", "--json").out)["lookahead"] == lookahead


def test_named_output_is_checked_and_tuned_and_a_missing_objective_shows_the_command(evotune):
    target = f"command = {json.dumps(['echo', 'cost', '{x}', 'nodes', '7'])}\n"
    write(target + r"output = { cost = 'cost (\S+)', nodes = 'nodes (\d+)', gap = 'gap (\S+)' }")
    scenario = Path("scenario.toml").read_text()
    Path("scenario.toml").write_text(f"objective = 'gap'{scenario}")
    error = evotune("check", status=1).err
    assert "nothing that matches 'gap" in error and "Command: " in error and "nodes 7" in error
    Path("scenario.toml").write_text(f"objective = 'cost'{scenario}")
    assert re.search(r"Metrics: .*cpu_time = .*cost = -1.*, nodes = 7", evotune("check").out)
    evotune("run")
    assert evotune("show").out.endswith("nodes 7\n")
    assert all(test.value == test.params["x"] for test in load("scenario.study").tests)

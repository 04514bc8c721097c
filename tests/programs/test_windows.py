"""What only Windows has: batch files, suffixes, backslashes and cmd.exe."""

import json
import sys
from pathlib import Path

import pytest

from tests.cli.conftest import evotune  # noqa: F401
from tests.execution.support import batch, outcomes, paste, windows
from tests.programs.test_command import SHOW_ARGUMENTS
from tuning import Choice, Command, RandomSearch, Real, Space, TuningError, load, tune

pytestmark = windows

HARMLESS = ["a b;c", "x=1,2", "", "a&echo>hit", "(é)|<^>", "!PATH!", "C:\\plain\\", "'*'"]
HARMFUL = ['say "a" &echo>hit', "%PATH%", "one\necho>hit", "C:\\my dir\\"]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "my dir & é (1)").mkdir()
    (folder / "show.py").write_text(SHOW_ARGUMENTS)
    (folder / "solver.bat").write_text(f'@"{sys.executable}" -S show.py %*\n')
    return folder


def seen(folder):
    assert not (folder / "hit").exists()
    return json.loads((folder / "seen").read_text())[:-1]


@pytest.mark.parametrize(
    ("program", "arguments"),
    [
        (["solver"], HARMLESS),
        (["./show.py"], HARMLESS + HARMFUL),
        ([sys.executable.removesuffix(".exe"), "show.py"], HARMLESS + HARMFUL),
    ],
)
def test_arguments_arrive_unchanged(folder, program, arguments):
    [outcome] = outcomes(Command([*program, *arguments], cwd=folder), batch({}))
    assert outcome.value == 2.5 and seen(folder) == arguments


@pytest.mark.parametrize("argument", [*HARMFUL, pytest.param("x" * 9000, id="long")])
def test_what_a_batch_file_would_change_is_refused_and_no_test_is_blamed(folder, argument):
    with pytest.raises(TuningError, match="batch file"):
        Command(["solver.bat", argument], cwd=folder)({}, 1)
    with pytest.raises(TuningError, match="batch file") as refusal:
        tune(Command(["solver.bat", "{c}"], cwd=folder), Space(c=Choice(["a", argument])), budget=9)
    assert not any(test.failed for test in refusal.value.result.tests) and not (folder / "hit").exists()


def test_a_command_can_be_pasted_into_cmd(folder):
    arguments = ["a b;c", "", "a&echo>hit", 'say "a" &echo>hit', "C:\\my dir\\"]
    paste(Command(["./show.py", *arguments], cwd=folder).for_shell(batch({})[0]))
    assert seen(folder) == arguments


def test_a_resume_notices_an_edited_batch_file_but_not_an_output(folder):
    def study(budget):
        command = Command(["./solver", "{x}", "seen"], cwd=folder)
        return tune(command, Space(x=Real(0, 1)), budget=budget, tuner=RandomSearch(), path=folder / "s")

    (folder / "seen").touch()
    study(14)
    assert len(study(28).tests) == 28
    (folder / "solver.bat").write_text("@echo 1\n")
    with pytest.raises(TuningError, match="solver has changed"):
        study(42)


def test_irace_with_a_batch_runner_an_evaluator_and_backslashes(evotune):  # noqa: F811
    Path("parameters.txt").write_text('x "--x " r (0.1, 1)')
    Path("instances.txt").write_text('data\\a.txt\n"data\\b c.txt"\n')
    Path("target-runner.bat").write_text("@echo %~4> %1-%2-%3.name\n@echo %6 > %1-%2-%3.cost\n")
    Path("evaluator.bat").write_text("@type %1-%2-%3.cost\n")
    Path("scenario.txt").write_text(
        'maxExperiments = 16\ntrainInstancesFile = "instances.txt"\ntargetEvaluator = "evaluator.bat"'
    )
    evotune("irace", "--parallel", 2)
    assert all(test.value == test.params["x"] for test in load("scenario.study").tests)
    assert {file.read_text().strip() for file in Path().glob("*.name")} == {"data\\a.txt", "data\\b c.txt"}

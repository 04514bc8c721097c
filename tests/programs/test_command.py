import json
import math
import sys
import tracemalloc
from pathlib import Path

import psutil
import pytest

from tests.execution.support import (
    FAMILY,
    PYTHON,
    SLOW,
    WINDOWS,
    assert_all_end,
    batch,
    eventually,
    outcomes,
    pids_in,
    posix,
    windows,
)
from tuning import Command, TuningError
from tuning.execution import check_target, open_executor

SHOW_ARGUMENTS = """import json, os, sys
with open("seen", "w") as file:
    json.dump([*sys.argv[1:], os.getenv("MODE")], file)
print(2.5)
"""


def run(code, timeout=math.inf, **settings):
    command = Command([*PYTHON, f"import os, sys, time; {code}"], **settings)
    return command.run(batch({})[0], timeout, guarded=False).outcome


def line(arguments, params, instance=None, **settings):
    return Command(arguments, **settings).template().fill(batch(params, instance=instance)[0])


def test_odd_paths_and_choices_arrive_as_single_unchanged_arguments(tmp_path):
    folder = tmp_path / "my dir" / "é (1)"
    folder.mkdir(parents=True)
    program = folder / "the solver"
    program.write_text(f"#!{sys.executable}\n{SHOW_ARGUMENTS}", encoding="utf-8")
    program.chmod(0o755)
    params = {"a": "a b;c", "b": "$(touch x) '{seed}\" %PATH% &\n\u2192 \\", "c": ""}
    instance = folder / "in stance.txt"
    command = Command(["./the solver", "{instance}", "-s{seed}", "{params}"], cwd=folder, env={"MODE": 3})
    [outcome] = outcomes(command, batch(params, instance=instance), instances=[instance])
    assert outcome.value == 2.5
    expected = [str(instance), "-s1", "--a", "a b;c", "--b", params["b"], "--c", "", "3"]
    assert json.loads((folder / "seen").read_text()) == expected


@pytest.mark.parametrize(
    ("arguments", "settings", "expected"),
    [
        (["{params}"], {}, ["--n", "7", "--x", "0.123456789012", "--on", "true", "--off", "false"]),
        (
            ["{params}"],
            {"switch": "{name}={value}", "switches": {"x": "-x {value:.2f}", "on": "--on", "off": "--off"}},
            ["n=7", "-x", "0.12", "--on"],
        ),
        (["--n={n:03d}", "--pull", "{pull}", "--pull={pull}", "end"], {}, ["--n=007", "end"]),
        (["{candidate_id}", "{instance_id}", "{instance}"], {}, ["1", "1", "a b", "--opt"]),
        (['{"a":{"n":{n}}}', "{print $1}", "{{n}}", "{}"], {}, ['{"a":{"n":7}}', "{print $1}", "{n}", "{}"]),
    ],
)
def test_placeholders(arguments, settings, expected):
    params = {"n": 7, "x": 0.123456789012, "on": True, "off": False}
    assert line(["solver", *arguments], params, ("a b", "--opt"), **settings) == ["solver", *expected]


@pytest.mark.parametrize(
    ("printed", "output", "value"),
    [
        (r"step 1\nbest -2.5e-3\ndone.\n", None, -0.0025),
        (r"cost=.5 on x86 with v1.2\r\n", None, 0.5),
        (r"\377\376\000 7\377", None, 7),
        (r"\033[1;32m42\033[0m", None, 42),
        ("1.5D+03", None, 1500),
        ("1,2,3", None, 3),
        ("100,0.25", None, 0.25),
        ("[1, 2.5]", None, 2.5),
        (r"best = 9\r\nbest = 4\r\ntook 12 s\r\n", r"^best = (\S+)$", 4),
        ("a 1.5 b 2", r"\d\.\d", 1.5),
    ],
)
def test_the_value_is_the_last_match(printed, output, value):
    assert run(f"os.write(1, b'{printed}'); os.write(2, b'warning 99')", output=output).value == value


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        pytest.param("print(3); os.kill(os.getpid(), 11)", "killed by SIGSEGV", marks=posix),
        pytest.param("print(3); os._exit(-0x3FFFFFFB)", "0xC0000005 (access violation)", marks=windows),
        pytest.param("print(3); os.kill(os.getppid(), 9); time.sleep(60)", "killed by SIGKILL", marks=posix),
        ("print(3); sys.exit(2)", "status 2"),
        ("print('step 5, best -nan')", "not a finite number"),
        ("print('step 5, best Infinity')", "not a finite number"),
        ("print('best 3,14')", "comma"),
        ("print('best 1,234.5')", "comma"),
        ("print('done')", "no number"),
    ],
)
def test_a_failure_keeps_cause_command_folder_status_and_last_lines(code, cause):
    outcome = run(f"print(*range(101), sep=chr(10), file=sys.stderr); {code}")
    assert (outcome.status, outcome.value) == ("failed", None)
    first, command, folder, status = outcome.error.splitlines()[:4]
    assert cause in first and command.startswith("Command: ") and "-S -c" in command
    assert folder == f"Folder: {Path.cwd()}" and status.startswith("Status: ")
    assert outcome.error.endswith("99\n100") and "\n50\n" not in outcome.error


def test_floods_of_output_lose_no_value_and_fill_no_memory():
    flood = "[os.write(stream, b'some noise\\n' * 10**5) for stream in (1, 2) for _ in range(55)]"
    tracemalloc.start()
    outcome = run(f"os.write(1, b'best = 4 '); {flood}", output=r"best = (\S+)")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcome.value == 4 and peak < 40e6


def test_time_exit_codes_and_retries(tmp_path):
    assert run("time.sleep(0.1); print(-5); sys.exit(10)", measure="time", exit_codes=[10, 20]).value >= 0.1
    assert run("print('UNKNOWN')", measure="time", output="SOLVED").status == "failed"
    code = "tries = open('tries', 'a'); tries.write('.'); tries.tell() == 2 and print(8)"
    flaky = Command([*PYTHON, code], cwd=tmp_path, retries=3)
    assert flaky.run_test(batch({})[0], math.inf).value == 8
    assert (tmp_path / "tries").read_text() == ".."


@posix
def test_a_program_starts_with_default_signals_and_only_its_three_streams():
    assert Command(["sh", "-c", "ls /dev/fd/ | wc -l"])({}, 1) == 4  # the fourth is the listed folder
    outcome = Command(["sh", "-c", "kill -PIPE $$; echo 1"]).run(batch({})[0]).outcome
    assert "SIGPIPE" in outcome.error


@posix
def test_a_launcher_that_is_killed_while_idle_costs_no_test():
    launcher = psutil.Process(int(run("print(os.getppid())").value))
    eventually(launcher.children)
    launcher.children()[0].kill()
    assert run("print(os.getppid())").value is not None
    eventually(launcher.children)
    launcher.kill()
    eventually(lambda: launcher.status() == psutil.STATUS_ZOMBIE)
    assert run("print(os.getppid())").value not in (None, launcher.pid)


def test_a_program_that_ignores_sigterm_is_killed_with_its_children_and_the_worker_goes_on(tmp_path):
    (tmp_path / "family.py").write_text(FAMILY)
    command = Command([sys.executable, "-S", "family.py", "pids", "{sleep}"], cwd=tmp_path)
    with open_executor(command, timeout=1.5 * SLOW) as executor:
        for sleep, status in [(120, "timeout"), (0, "ok")]:
            [(_, outcome)] = executor.run(batch({"sleep": sleep}))
            assert outcome.status == status
            assert status == "ok" or "pids 120" in outcome.error
            assert_all_end(pids_in(tmp_path / "pids"))


def test_a_command_can_be_called_and_rebuilt_from_its_identity(tmp_path):
    command = Command([*PYTHON, "print({x} * {seed})"], cwd=tmp_path)
    assert command({"x": 3}, 5) == 15
    stored = json.dumps(command.identity())
    assert str(tmp_path) not in stored and Command(**json.loads(stored))({"x": 2}, 2) == 4
    with pytest.raises(TuningError, match="status 1"):
        command({"x": "a"}, 5)


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ("./solver --x {x}", {}, r"list of arguments, such as \['./solver', '--x', '{x}'\]"),
        ([], {}, "list"),
        (["echo", None], {}, "None"),
        (["./gone"], {}, "not found.*\nCommand: ./gone\nFolder: "),
        (["./plain"], {}, "no .exe, .bat or Python script" if WINDOWS else "not executable"),
        pytest.param(["plain"], {}, "Write './plain'", marks=posix),
        (["echo"], {"cwd": "nowhere"}, "folder does not exist"),
        (["echo", "{sise}"], {}, "Did you mean 'size'"),
        (["echo", "{instance}"], {}, "no instances"),
        (["echo", "-p={params}"], {}, "several arguments"),
        (["echo"], {"switches": {"sise": "-s {value}"}}, "Did you mean 'size'"),
        (["echo"], {"switch": "--{name}"}, "must hold {value}"),
        (["echo"], {"output": "("}, "regular expression"),
        (["echo"], {"ouput": "x"}, "Did you mean 'output'"),
    ],
)
def test_bad_commands_are_refused(tmp_path, monkeypatch, arguments, settings, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain").touch()
    with pytest.raises(TuningError, match=message):
        check_target(Command(arguments, **settings), ["size"])

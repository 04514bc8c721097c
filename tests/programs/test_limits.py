"""Time limits, `{limit}` and CPU time."""

import ctypes
import math
import struct
import sys
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest

from tests.execution.support import PYTHON, SLOW, WINDOWS, batch, posix
from tuning import Command, Real, Space, TuningError, tune
from tuning._base.records import Outcome
from tuning.cli import show

# Uses as much CPU time as its argument says, by its own clock.
BURN = f"{sys.executable} -S -c 'import sys, time\nwhile time.process_time() < float(sys.argv[1]): pass'"
DETACH = f"{sys.executable} -S -c 'import os, sys; os.setsid(); os.system(sys.argv[1])'"


def shell(script, **settings):
    return Command(["sh", "-c", script], **settings)


def limited(limit, params=None):
    return replace(batch(params or {})[0], limit=limit)


@pytest.mark.parametrize(("measure", "tries"), [("time", 1), ("output", 2)])
def test_a_run_is_stopped_at_its_limit_and_a_timed_one_is_not_tried_again(tmp_path, measure, tries):
    code = "import time; print(file=open('tries', 'a'), flush=True); time.sleep(60)"
    command = Command([*PYTHON, code], measure=measure, cwd=tmp_path, retries=1)
    outcome = command.run_test(limited(0.25 * SLOW), 60)
    assert outcome.status == "timeout" and f"killed at its limit of {0.25 * SLOW:g} s" in outcome.error
    assert (tmp_path / "tries").read_text() == "\n" * tries


def test_the_status_and_the_metrics_that_a_subclass_judges_are_kept():
    class Reporting(Command):
        def judge(self, stdout, stderr, seconds):
            return Outcome.timed({"time": stdout.value(seconds)}, seconds, limit=5)

    fast, slow = (Reporting(["echo", time]).run_test(limited(5), 60) for time in (3, 7))
    assert (fast.status, fast.value, fast.metrics["time"]) == ("ok", 3, 3)
    assert (slow.status, slow.value, slow.metrics["time"]) == ("timeout", None, 7)


@pytest.mark.parametrize(
    ("limit", "timeout", "expected"),
    [
        (0.0312, 60, "0.032 1 0.1"),
        (None, 60.0, "60 60 60.0"),
        (90, 2.5, "2.5 3 2.5"),
        (1e-7, 9, "0.001 1 0.1"),
        (1.1, math.inf, "1.1 2 1.1"),
    ],
)
def test_the_limit_is_the_test_s_or_the_timeout_and_is_rounded_up(limit, timeout, expected):
    command = Command(["echo", "{limit}", "{limit:d}", "{limit:.1f}"], measure="time")
    assert f"Command: echo {expected}\n" in command.run(limited(limit), timeout, guarded=False).transcript


def test_a_program_that_prints_its_value_is_told_the_timeout_even_under_a_deadline():
    assert Command(["echo", "{limit}"]).run(limited(5), 60, guarded=False).outcome.value == 60


def test_a_parameter_named_limit_keeps_its_placeholder_even_where_it_is_inactive():
    command = Command(["echo", "--limit", "{limit}"])
    assert command.for_shell(limited(5, {"limit": 0.25})) == "echo --limit 0.25"
    command.check(["limit"], instances=False)
    assert command.for_shell(limited(5)) == "echo"


def test_a_limit_that_is_not_there_is_refused_before_any_test():
    with pytest.raises(TuningError, match=r"holds \{limit\}.*`timeout`") as refusal:
        tune(Command(["echo", "{x}", "{limit}"]), Space(x=Real(0, 1)), budget=20)
    assert not refusal.value.result.tests


def test_the_winner_s_command_has_the_timeout_as_its_limit():
    result = tune(Command(["echo", "{limit:d}", "{x}"]), Space(x=Real(0, 1)), budget=6, timeout=7.5)
    assert show.summary(result).endswith(f"echo 8 {result.best['x']}")


@pytest.mark.parametrize(
    ("script", "settings", "status"),
    [
        (f"{BURN} {{limit}}; echo SOLVED", {"output": "SOLVED"}, "timeout"),
        (f"{BURN} {{limit}}; exit 3", {}, "timeout"),
        ("sleep {limit}", {}, "timeout"),  # It keeps the limit by the wall clock.
        ("sleep {limit}; exit 3", {}, "timeout"),
        ("sleep {limit}; echo SOLVED", {"output": "SOLVED"}, "ok"),  # It only waited, as on a busy machine.
        ("sleep {limit}; exit 10", {"exit_codes": [10]}, "ok"),
        ("echo {limit:d}; exit 3", {}, "failed"),
    ],
)
@posix
def test_a_program_that_stops_itself_at_its_limit_has_timed_out(script, settings, status):
    assert shell(script, measure="cpu", **settings).run_test(limited(0.05), 60).status == status


@posix
def test_cpu_time_counts_every_process_of_the_tree_once(tmp_path):
    # Each one signals when it is done, so that a busy machine changes nothing.
    script = f"""
        mkfifo orphan escaped running
        {BURN} 0.1
        (({BURN} 0.1; sleep 0.1; echo > orphan) &)
        ({DETACH} "$0; sleep 0.1; echo > escaped" &)
        ({BURN} 0.1; echo > running; sleep 60) &
        cat orphan escaped running
    """
    command = Command(["sh", "-c", script, f"{BURN} 0.1"], measure="cpu", cwd=tmp_path)
    outcome = command.run_test(limited(None), 60)
    assert 0.35 < outcome.value < 0.5 and outcome.metrics["time"] == outcome.value


def test_the_cutoff_is_in_cpu_time_and_adds_up_the_children():
    start = f"[subprocess.Popen({[*PYTHON, 'while True: pass']}) for _ in range(2)]"
    command = Command(
        [*PYTHON, f"import subprocess, time; time.sleep(0.3); {start}[0].wait()"], measure="cpu"
    )
    outcome = command.run_test(limited(limit := 0.25 * SLOW), 60)
    assert outcome.status == "timeout" and f"killed at its limit of {limit:g} s of CPU time" in outcome.error
    assert limit <= outcome.metrics["time"] < 2 * limit and outcome.seconds > 0.39


def test_a_failure_reports_its_cpu_time_too():
    # Under Wine, only what a poll has seen counts.
    code = f"import time\nwhile time.process_time() < {0.1 * SLOW}: pass\ntime.sleep({int(WINDOWS)}); 1 / 0"
    outcome = Command([*PYTHON, code], measure="cpu").run_test(limited(None), 60)
    assert outcome.status == "failed" and 0.095 <= outcome.metrics["time"] / SLOW < 0.15


def test_a_program_that_hangs_is_stopped_by_the_wall_clock(monkeypatch):
    monkeypatch.setattr("tuning.programs.command.backstop", lambda limit: 10 * limit)
    limit = 0.5 if WINDOWS else 0.04
    outcome = Command([*PYTHON, "import time; time.sleep(60)"], measure="cpu").run_test(limited(limit), 60)
    assert outcome.status == "timeout" and "hung or waited" in outcome.error
    assert outcome.metrics["time"] < limit and outcome.seconds >= 10 * limit


@pytest.mark.skipif(sys.platform != "linux", reason="mocks macOS with the figures of Linux")
def test_on_macos_the_cutoff_counts_children_too_brief_for_a_poll(monkeypatch):
    cpu_times = psutil._psplatform.Process.cpu_times

    def proc_pid_rusage(pid, flavour, usage):
        times = cpu_times(psutil._psplatform.Process(pid))
        ticks = [round(24e6 * seconds) for seconds in (times.children_user, times.children_system)]
        assert flavour == 1
        struct.pack_into("16s16Q", usage, 0, b"uuid", *[2**60] * 10, *ticks, *[2**60] * 4)

    system = SimpleNamespace(
        proc_pid_rusage=proc_pid_rusage, mach_timebase_info=lambda to: struct.pack_into("2I", to, 0, 125, 3)
    )
    monkeypatch.setattr(ctypes, "CDLL", lambda name: system)
    monkeypatch.setattr(psutil, "MACOS", True)
    monkeypatch.setattr(
        psutil._psplatform.Process,
        "cpu_times",
        lambda process: cpu_times(process)._replace(children_user=0, children_system=0),
    )
    outcome = shell("while true; do seq 20000 >/dev/null; done", measure="cpu").run_test(limited(0.2), 60)
    assert outcome.status == "timeout" and 0.2 <= outcome.metrics["time"] < 0.4

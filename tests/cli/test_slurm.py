"""SLURM jobs, with stand-ins for its commands. `.ci/slurm` runs studies on a real SLURM."""

import importlib.util
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.execution.support import WINDOWS, assert_all_end
from tuning import TuningError, load
from tuning.cli.scenario import read_scenario
from tuning.execution.slurm.jobs import Jobs
from tuning.execution.slurm.queue import Refusal, Status

SCENARIO = """
budget = 20
tuner = "RandomSearch"
[target]
command = ["sh", "-c", "echo $SLURM_JOB_ID", "{params}"]
[parameters]
x = { type = "real", low = 0, high = 1 }
"""
STAND_INS = {
    "sbatch": """
        printf '%s\\n' "$@" > arguments
        case "$*" in *nowhere*) echo "sbatch: error: invalid partition" >&2; exit 1;; esac
        cat > job.sh
        SLURM_JOB_ID=7 "$PYTHON" -S -c 'import subprocess as s
print(s.Popen(["sh", "job.sh"], stdout=s.DEVNULL, stderr=s.DEVNULL, process_group=0).pid)' > pid
        echo '7;cluster'""",
    "squeue": "echo '7|RUNNING|None|main'",
    "scancel": 'echo "$@" > cancelled; [ ! -e pid ] || kill -- -$(cat pid)',
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    if WINDOWS or not importlib.util.find_spec("dask_jobqueue"):  # Its import would take over Ctrl-C.
        pytest.skip("needs sh and dask-jobqueue")
    for name, script in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHON", sys.executable)
    return tmp_path


def write(folder, table):
    (folder / "scenario.toml").write_text(f'{SCENARIO}[slurm]\ninterface = "lo"\n{table}')


def test_a_refused_sbatch_stops_the_study_with_its_message(folder, evotune):
    write(folder, 'partition = "nowhere"')
    on_interrupt = signal.getsignal(signal.SIGINT)
    assert "sbatch: error: invalid partition" in evotune("run", status=1).err
    assert signal.getsignal(signal.SIGINT) is on_interrupt


def test_a_study_runs_in_a_job_that_ends_with_it_and_a_finished_one_submits_none(folder, evotune):
    write(folder, 'cores = 2\nwalltime = 01:30:00\nmemory = "1G"\noptions = ["--comment=a b"]')
    evotune("run", "--path", "my study")
    assert {test.value for test in load(folder / "my study").tests} == {7}
    _, *asked, _, name = (folder / "arguments").read_text().splitlines()
    assert asked == ["--time=90", "--mem=1G", "--comment=a b"]
    assert "tls://127.0.0.1" in (script := (folder / "job.sh").read_text()) and "--cpus-per-task=2" in script
    assert name.removeprefix("--job-name=") in (folder / "cancelled").read_text()
    assert_all_end([int((folder / "pid").read_text())])
    (folder / "arguments").unlink()
    evotune("run", "--path", "my study")
    assert not (folder / "arguments").exists()


def test_jobs_are_cancelled_when_the_study_is_killed(folder):
    script = """
import os
from tuning.execution.slurm.queue import open_queue
with open_queue() as queue:
    print(queue.name, flush=True)
    os.kill(os.getpid(), 9)
"""
    study = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    assert study.returncode == -signal.SIGKILL  # The pipes have stayed open until scancel ended.
    assert f"--name={study.stdout}" in (folder / "cancelled").read_text()


def test_irace_s_batchmode_waits_for_the_runner_s_job_before_it_evaluates(folder, evotune):
    for name, text in {
        "scenario.txt": 'maxExperiments = 30\ninstances = "a"\nbatchmode = "slurm"\n',
        "parameters.txt": 'x "" r (0, 1)',
        "target-runner": '#!/bin/sh\necho "$SBATCH_JOB_NAME" > name; echo 7',
        "squeue": "#!/bin/sh\nif [ -e asked ]; then echo 2.5 > cost; else echo 7; fi; touch asked",
        "evaluator": "#!/bin/sh\ncat cost",
    }.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    assert "targetEvaluator must give the cost" in evotune("irace", status=1).err
    assert "Value: 2.5" in evotune("irace", "--check", "--target-evaluator", "evaluator").out
    assert f"--name={(folder / 'name').read_text()}" in (folder / "cancelled").read_text()


def test_options_choose_where_and_how_many_tests_run(tmp_path):
    write(tmp_path, "jobs = 3\ncores = 4")
    assert [read_scenario(tmp_path, workers=count).slurm.jobs for count in (None, 17)] == [3, 5]
    assert read_scenario(tmp_path, slurm=False).slurm is None
    (tmp_path / "scenario.toml").write_text(SCENARIO)
    assert read_scenario(tmp_path).slurm is None
    assert read_scenario(tmp_path, slurm=True, workers=6).slurm.jobs == 6


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("walltime = 30", "needs a unit"),
        ('walltime = "30:00"', "walltime must be a time"),
        ('wall_time = "1h"', "Did you mean 'walltime'"),
        ('walltime = "1m"', "before a test reaches the timeout"),
        ("jobs = 5000", "at most 1,000"),
        ("jobs = 0", "jobs must be at least 1"),
    ],
)
def test_mistakes_in_the_table_are_named(tmp_path, table, message):
    write(tmp_path, table)
    with pytest.raises(TuningError, match=message):
        read_scenario(tmp_path, timeout=60)


class Queue:
    def __init__(self, room):
        self.room, self.jobs = room, {}

    def submit(self, script, options):
        if sum(status.state in ("PENDING", "RUNNING") for status in self.jobs.values()) >= self.room:
            raise Refusal("QOSMaxSubmitJobPerUserLimit")
        self.jobs[number := str(len(self.jobs) + 1)] = Status("PENDING", "Priority")
        return number

    def statuses(self):
        return self.jobs


def kept(count, room=9, logs=Path("absent")):
    queue, notes = Queue(room), []
    (jobs := Jobs(queue, count, "", [], logs, notes.append)).update([])
    return jobs, queue, notes


def test_a_job_that_has_worked_is_replaced_even_if_sbatch_refuses_for_a_while():
    jobs, queue, notes = kept(3, room=2)
    assert "QOSMaxSubmit" in notes[0] and "2 of 3 jobs" in notes[0]
    jobs.update(["1", "2"])
    queue.room, queue.jobs = 0, {"1": Status("TIMEOUT", "TimeLimit"), "2": Status("COMPLETING", "None")}
    for _ in range(5):
        jobs.update([])
    queue.room = 9
    jobs.update([])
    assert list(queue.jobs) == ["1", "2", "3", "4", "5"]


def test_a_wait_is_explained_once_and_a_hopeless_one_stops_the_study():
    jobs, queue, notes = kept(1)
    jobs.update([])
    jobs.update([])
    assert len(notes) == 1 and "Priority" in notes[0]
    for partition in ["short,long"] * 9 + ["short"] * 3:
        queue.jobs["1"] = Status("PENDING", "PartitionTimeLimit", partition)
        jobs.update([])
    with pytest.raises(TuningError, match="PartitionTimeLimit"):
        jobs.update([])


def test_jobs_that_end_without_a_worker_stop_the_study_only_if_no_other_works(tmp_path):
    jobs, queue, _ = kept(2, logs=tmp_path)
    queue.jobs["1"] = Status("RUNNING", "None")
    for number in range(2, 10):
        queue.jobs[str(number)] = Status("FAILED", "NonZeroExitCode")
        jobs.update(["1"])
    queue.jobs |= {"1": Status("TIMEOUT", "TimeLimit"), "10": Status("FAILED", "NonZeroExitCode")}
    (tmp_path / "10.log").write_text("python: command not found")
    with pytest.raises(TuningError, match=r"(?s)FAILED, NonZeroExitCode.*python: command not found"):
        jobs.update([])

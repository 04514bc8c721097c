"""The EA in other processes: the disk cache, and Ctrl-C."""

import os
import signal
import subprocess
import sys
import time

import cloudpickle
import pytest

import problems
from baseline_ea import evolve
from experiments.paper_vectors import HAND_SET


def python(code, folder, stdin=b"", **environment):
    finished = subprocess.run(
        [sys.executable, "-B", "-c", code],
        input=stdin,
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        timeout=120,
    )
    assert finished.returncode == 0, finished.stderr.decode()
    return finished.stdout.decode().strip()


def test_a_worker_gets_the_same_run_and_compiles_nothing(tmp_path):
    problem = problems.rastrigin(6, shift_seed=1, rotation_seed=2)
    value = evolve(problem, **HAND_SET, seed=1).value
    code = f"""
import pickle, sys
from numba.core.event import install_recorder
with install_recorder("numba:compile") as compilations:
    from baseline_ea import evolve
    value = evolve(pickle.load(sys.stdin.buffer), **{HAND_SET}, seed=1).value
print(value, len(compilations.buffer))
"""
    assert python(code, tmp_path, cloudpickle.dumps(problem)) == f"{value} 0"


def write_kernels(folder, number, name):
    header = "from typing import NamedTuple\nfrom problems._jit import jit\n"
    (folder / "inner.py").write_text(
        f"{header}class {name}(NamedTuple):\n    x: int\nsample = {name}(0)\n"
        f"@jit\ndef inner():\n    return {number}\n"
    )
    if not (folder / "outer.py").exists():
        (folder / "outer.py").write_text(
            f"{header}from inner import inner, sample\n"
            "@jit\ndef plain():\n    return inner()\n"
            "@jit\ndef typed(record):\n    return inner()\n"
        )


CALL = "from outer import *; print(plain(), typed(sample), plain.stats.cache_path is not None)"


def test_the_cache_expires_when_an_imported_kernel_changes(tmp_path):
    for number, name in [(1, "Old"), (22, "Renamed")]:
        write_kernels(tmp_path, number, name)
        assert python(CALL, tmp_path) == f"{number} {number} True"


def test_a_damaged_cache_is_written_anew(tmp_path):
    write_kernels(tmp_path, 1, "Record")
    code = """
import pathlib
from outer import plain
from problems._jit import jit
plain()
for pattern, damage in [("*.nbi", b""), ("*.nbi", bytes(99)), ("*.nbc", b""), ("*.nbc", b"\\x80\\x05K")]:
    for file in pathlib.Path(plain.stats.cache_path).glob(pattern):
        file.write_bytes(damage)
    for kernel in jit(plain.py_func), jit(plain.py_func):
        print(kernel(), len(kernel.stats.cache_hits), end=",")
"""
    assert python(code, tmp_path) == "1 0,1 1," * 4


@pytest.mark.skipif(sys.platform != "linux", reason="Sets Linux's cache folders.")
def test_kernels_work_with_no_writable_cache_folder(tmp_path):
    write_kernels(tmp_path, 1, "Record")
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # A file where each folder should be stops even the superuser.
    assert python(CALL, tmp_path, XDG_CACHE_HOME=str(blocked), NUMBA_CACHE_DIR=str(blocked)) == "1 1 False"


@pytest.mark.skipif(sys.platform == "win32", reason="Sends a POSIX signal.")
def test_ctrl_c_stops_a_long_run():
    code = f"""
import signal, problems, baseline_ea
signal.signal(signal.SIGINT, signal.default_int_handler)
for evaluations in (100, 10**14):
    baseline_ea.evolve(problems.rastrigin(20), **{HAND_SET}, seed=1, evaluations=evaluations)
    print(flush=True)
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        try:
            run.stdout.readline()
            time.sleep(0.1)
            run.send_signal(signal.SIGINT)
            assert run.communicate(timeout=30)[1].strip().endswith(b"KeyboardInterrupt")
        finally:
            run.kill()

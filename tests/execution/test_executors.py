import math
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import types

import psutil
import pytest

from tests.execution.support import (
    FAMILY,
    SLOW,
    WINDOWS,
    assert_all_end,
    batch,
    eventually,
    outcomes,
    pids_in,
    posix,
)
from tuning import Command, TuningError
from tuning.execution import open_executor


def make_moody():
    def moody(params, seed):
        match params.pop("mood"):
            case "raises":
                raise ValueError("bad corner")
            case "exits":
                sys.exit(3)
            case "crashes":
                os.kill(os.getpid(), 9)
            case "vanishes":
                if hasattr(os, "fork") and not os.fork():  # This child keeps the worker's pipe open.
                    time.sleep(60)
                os._exit(7)
            case "loops":
                sum(range(10**15))  # holds the GIL
            case answer:
                return seed if answer == "fine" else answer

    return moody


@pytest.mark.parametrize("settings", [{}, {"workers": 2}])
def test_errors_and_non_numbers_are_failures_with_their_cause(settings):
    tests = batch(*({"mood": mood} for mood in ["fine", "raises", "exits", None, math.nan, "3", "fine"]))
    results = outcomes(make_moody(), tests, **settings)
    assert [result.value for result in results] == [1, None, None, None, None, None, 7]
    assert results[1].error.startswith("ValueError: bad corner") and "in moody" in results[1].error
    assert results[2].error.startswith("SystemExit: 3")
    assert tests[0].params == {"mood": "fine"}


@pytest.mark.parametrize("workers", [1, 2])
def test_a_crash_or_a_hang_costs_only_its_own_test(workers):
    tests = batch(*({"mood": mood} for mood in ["crashes", "fine", "loops", "vanishes", "fine"]))
    results = outcomes(make_moody(), tests, workers=workers, timeout=1.5)
    assert [result.status for result in results] == ["failed", "ok", "timeout", "failed", "ok"]
    assert ("status 9" if WINDOWS else "SIGKILL") in results[0].error and "status 7" in results[3].error


def test_one_worker_without_a_timeout_is_this_process_and_copies_params():
    seen = []

    def target(params, seed):
        params["layers"].append(0)
        seen.append(os.getpid())
        return len(params["layers"])

    assert [result.value for result in outcomes(target, batch(*[{"layers": [1]}] * 2))] == [2, 2]
    assert seen == [os.getpid()] * 2


def test_two_workers_run_at_once_and_get_a_bound_method_and_the_instances_once(tmp_path):
    class Meeting:
        def __init__(self):
            self.calls = 0

        def target(self, params, seed, instance):
            (tmp_path / str(os.getpid())).touch()
            while len(list(tmp_path.iterdir())) < 2:
                time.sleep(0.01)
            self.calls += 1
            self.first = getattr(self, "first", instance)
            return self.calls * (instance is self.first)

    instance = types.SimpleNamespace()  # a list would be copied for each test
    tests = batch(*[{}] * 6, instance=instance)
    results = outcomes(Meeting().target, tests, instances=[instance], workers=2, timeout=30)
    values = [result.value for result in results]
    assert values.count(1) == 2 and max(values) >= 3 and 0 not in values
    assert_all_end([int(file.name) for file in tmp_path.iterdir()])


def test_a_choice_is_the_very_object_that_the_target_knows():
    options = [lambda: 0, lambda: 0, object()]
    tests = batch(*({"option": option} for option in options))
    results = outcomes(lambda params, seed: options.index(params["option"]), tests, timeout=math.inf)
    assert [result.value for result in results] == [0, 1, 2]


def test_loading_the_target_does_not_count_against_the_timeout():
    class Slow:
        def __reduce__(self):
            return time.sleep, (1.2,)

    slow = Slow()
    assert outcomes(lambda params, seed: slow or 5, batch({}), timeout=1)[0].value == 5


def test_a_module_that_workers_cannot_import_is_sent_to_them(monkeypatch):
    module = types.ModuleType("loaded_by_hand")
    exec("def target(params, seed): return 2 * seed", module.__dict__)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert outcomes(module.target, batch({}), timeout=math.inf)[0].value == 2


def test_apart_uses_a_worker_if_the_target_can_be_sent():
    lock = threading.Lock()
    assert outcomes(lambda params, seed: os.getpid(), batch({}), apart=True)[0].value != os.getpid()
    assert outcomes(lambda params, seed: lock and os.getpid(), batch({}), apart=True)[0].value == os.getpid()


def test_a_timeout_kills_every_descendant_at_once(tmp_path):
    line = [sys.executable, "-S", "-c", FAMILY, tmp_path / "pids", "120"]
    with open_executor(lambda params, seed: subprocess.call(line), timeout=1.5 * SLOW) as executor:
        assert [outcome.status for _, outcome in executor.run(batch({}))] == ["timeout"]
        assert_all_end(pids_in(tmp_path / "pids"))


def test_a_worker_that_is_killed_while_idle_costs_no_test():
    with open_executor(lambda params, seed: os.getpid(), timeout=math.inf) as executor:
        [(_, first)] = executor.run(batch({}))
        os.kill(int(first.value), 9)
        assert_all_end([int(first.value)])
        eventually(lambda: WINDOWS or psutil.Process(int(first.value)).num_threads() <= 1)
        [(_, second)] = executor.run(batch({}))
    assert second.status == "ok" and second.value != first.value


@pytest.mark.parametrize("reaction", [lambda: 1.0, lambda: sys.exit(1), lambda: 1 / 0])
def test_ctrl_c_that_the_target_hides_still_stops_the_batch(reaction):
    def target(params, seed):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            return reaction()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), open_executor(target) as executor:
            next(executor.run(batch({})))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous)


@posix
def test_a_crash_is_a_failure_where_sigchld_is_ignored():
    previous = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        results = outcomes(make_moody(), batch({"mood": "crashes"}, {"mood": "fine"}), timeout=20)
        [program] = outcomes(Command(["sh", "-c", "echo 1; exit 3"]), batch({}))
    finally:
        signal.signal(signal.SIGCHLD, previous)
    assert [result.status for result in results] == ["failed", "ok"] and "SIGCHLD" in results[0].error
    assert "status 3" in program.error


def test_workers_come_from_loky_itself_whoever_has_its_name_in_multiprocessing(monkeypatch):
    from joblib.externals.loky.backend.context import ctx_loky

    import tuning.execution.worker  # noqa: F401 (it imports loky, which registers the name too)

    monkeypatch.setitem(multiprocessing.context._concrete_contexts, "loky", ctx_loky)
    assert outcomes(lambda params, seed: "joblib" in sys.modules, batch({}), timeout=60)[0].value == 0


class Unloadable:
    def __reduce__(self):
        return int, ("broken",)


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("./solver", {}, "function or a Command"),
        (lambda params: 0, {}, r"target\(params, seed\)"),
        (lambda params, seed, instance: 0, {}, "without instances"),
        (lambda params, seed: 0, {"instances": [1]}, r"target\(params, seed, instance\)"),
        (lambda params, seed: (yield), {}, "generator"),
        (lambda *a, lock=threading.Lock(): 0, {"workers": 2}, "cannot be pickled"),  # noqa: B008
        (lambda *a: 0, {"workers": 2, "instances": [threading.Lock()]}, "cannot be pickled"),
        (lambda *a: 0, {"timeout": 9, "instances": [Unloadable()]}, "cannot load.*broken"),
        *((lambda *a: 0, {"workers": bad}, "workers must") for bad in (0, -1, 1.5, True, "2", None)),
        *((lambda *a: 0, {"timeout": bad}, "timeout must") for bad in (0, -1, math.nan, "5", True)),
    ],
)
def test_what_cannot_run_is_refused_before_any_test(target, settings, message):
    with pytest.raises(TuningError, match=message), open_executor(target, **settings):
        pass


def test_importing_tuning_loads_nothing_for_workers_or_the_command_line():
    heavy = "{'loky', 'psutil', 'distributed', 'pydantic', 'typer'}"
    code = f"import sys, tuning, tuning.execution, tuning.programs; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_no_more_workers_start_ahead_than_the_job_has_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {77})  # as SLURM confines a job
    before = set(multiprocessing.active_children())
    with open_executor(lambda params, seed: 0, workers=3):
        assert len(set(multiprocessing.active_children()) - before) == 1

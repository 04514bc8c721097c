"""A run that says that it did not succeed."""

import enum
import json

import pytest

from tests.execution.support import PYTHON, posix, printing
from tuning import Choice, Command, RandomSearch, Real, Space, Study, Test, tune

LABEL = "Result of this algorithm run: "


class StatusType(enum.IntEnum):
    SUCCESS = 1
    MEMORYOUT = 4


def status_of(text, **settings):
    return Command(printing(text.encode()), **settings).run(Test(0, 0, {}, 1), guarded=False).outcome.status


@pytest.mark.parametrize(
    ("key", "word", "status"),
    [
        ("status", "ABORT", "failed"),
        ("Status", "Memout", "failed"),
        ("runStatus", "TimedOut", "timeout"),
        ("result", "TIMEOUT after 9 s", "timeout"),
        ("state", "error: no licence", "failed"),
        ("status", "StatusType.CRASHED", "failed"),
        ("status", "UNSAT", "ok"),
        ("status", "TIME_LIMIT", "ok"),
        ("status", "no error", "ok"),
        ("status", "failsafe", "ok"),
        ("status", 3, "ok"),
        ("on_signal", "abort", "ok"),
    ],
)
def test_programs_and_functions_use_the_same_words(key, word, status):
    answer = {key: word, "value": 2.5}
    assert status_of(json.dumps(answer)) == status
    study = Study(Space(x=Real(0, 1)), budget=40, tuner=RandomSearch())
    study.tell(study.next(), answer)
    assert [test.status for test in study.result().tests] == [status]


@pytest.mark.parametrize(
    "settings",
    [{}, {"measure": "time"}, {"measure": "cpu"}, {"output": r"best (\d+)"}, {"output": {"time": r"(\d) s"}}],
)
def test_a_status_counts_however_the_value_is_read(settings):
    def ending(last):
        return status_of(f'{{"status": "running"}}\nbest 41 in 2 s\n{last}\nbye', **settings)

    assert ending('{"status": "CRASHED"}') == "failed"
    assert ending(LABEL + '{"status": "TIMEOUT", "cost": 3, "runtime": 2, "misc": ""}') == "timeout"
    assert ending('{"status": "failed", "try": 1}\n{"status": "SUCCESS", "value": 41}') == "ok"
    assert ending('{"status": "failed", "try": 1}\n{"value": 41}') == "ok"


def test_a_status_counts_at_the_start_of_a_long_line():
    code = "import json; print(json.dumps(dict(status='killed', value=1, curve=list(range(40000)))))"
    assert Command([*PYTHON, code]).run(Test(0, 0, {}, 1)).outcome.status == "failed"


@posix
def test_a_quick_crash_does_not_win_for_speed_and_shows_no_secret():
    script = """if [ $0 = rash ]; then echo '{"status": "crashed on '$KEY'"}'; else sleep 0.02; fi"""
    command = Command(["sh", "-c", script, "{style}"], measure="time", env={"KEY": "otter-5531"})
    result = tune(command, Space(style=Choice(["rash", "calm"])), budget=24, seed=3, timeout=20)
    errors = {test.error.partition("\n")[0] for test in result.tests if test.failed}
    assert result.best == {"style": "calm"}
    assert errors == {"The target reported the status 'crashed on $KEY'."}


def test_a_function_s_failure_does_not_win():
    def target(params, seed):
        return {"status": StatusType[params["end"]], "value": 12 if params["end"] == "SUCCESS" else -1}

    space = Space(end=Choice(["MEMORYOUT", "SUCCESS"]))
    assert tune(target, space, budget=30, seed=2).best == {"end": "SUCCESS"}


@pytest.mark.parametrize("budget", [{}, {"wall_time": 600}])
def test_reported_timeouts_count_in_the_estimate(budget):
    def target(params, seed):
        return {"status": "timeout" if seed % 3 == 0 else "ok", "value": 4}

    options = {"budget": 60, "validation": 20, "penalty": 10, "seed": 5, "tuner": RandomSearch(), **budget}
    result = tune(target, Space(x=Real(0, 1)), **options)
    prices = [4 if test.seed % 3 else 10 for test in result.tests if test.phase == "validation"]
    assert 10 in prices and result.estimate.mean == pytest.approx(sum(prices) / len(prices))


@pytest.mark.parametrize("result", ["SAT, 1.5, 0, 7, 42", '{"status": "SAT", "cost": 7, "runtime": 1.5}'])
def test_the_last_number_of_a_wrappers_result_is_never_the_value(result):
    def outcome(text, **settings):
        return Command(printing(text.encode()), **settings).run(Test(0, 0, {}, 1), guarded=False).outcome

    refused = outcome(f"3 restarts\n{LABEL}{result}\nbye")
    assert refused.has_wrong_shape and refused.value is None and "evotune smac" in refused.error
    assert outcome(f"{LABEL}{result}\nbest 9").value == 9
    assert outcome(LABEL + result, output=r"(?:0,|cost.:) (\d+)").value == 7
    assert outcome(LABEL + result.replace("SAT", "CRASHED"), output=r"(1\.5)").status == "failed"
    assert outcome("Result for SMAC: " + result.replace("SAT", "TIMEOUT"), measure="cpu").status == "timeout"

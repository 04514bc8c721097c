"""Named metrics that a program prints, and those that are measured unasked."""

import json
import math
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.execution.support import PYTHON, SLOW, WINDOWS, batch, printing
from tuning import Command, TuningError
from tuning.programs.json_line import JsonLine

UNASKED = {"wall_time", "cpu_time", "memory"}
PATTERNS = {"cost": r"cost (\S+)", "nodes": r"nodes (\S+)"}
MB = 2**20


def python(code, **settings):
    return Command([*PYTHON, code], **settings)


def run(command, timeout=math.inf, limit=None):
    return command.run(replace(batch({})[0], limit=limit), timeout, guarded=False).outcome


def saying(text, **settings):
    return Command(printing(text.encode()), **settings)


def own(outcome):
    return {name: one for name, one in outcome.metrics.items() if name not in UNASKED and not math.isnan(one)}


def test_each_pattern_gives_its_last_match_and_the_study_picks_the_objective():
    command = saying("cost 9 nodes 70\ncost 4", output=PATTERNS)
    outcome = run(command)
    assert (outcome.status, outcome.value, own(outcome)) == ("ok", None, {"cost": 4, "nodes": 70})
    assert Command(**json.loads(json.dumps(command.identity())))({}, 1).keys() == {*PATTERNS, *UNASKED}


def test_a_missing_metric_is_no_failure_unless_all_are_missing():
    outcome = run(saying("cost 3,14 nodes 7", output=PATTERNS))
    assert (outcome.status, own(outcome)) == ("ok", {"nodes": 7})
    assert "For 'cost': The program printed '3,14'" in outcome.error and "Command: " in outcome.error
    outcome = run(saying("nothing", output=PATTERNS))
    assert outcome.status == "failed" and outcome.metrics.keys() >= {"wall_time", "cpu_time"}


@pytest.mark.parametrize(
    ("text", "value", "metrics"),
    [
        ('{"value": 1}\n{"value": 2, "nodes": 5, "state": "ok"}\ntook 9 s', 2, {"value": 2, "nodes": 5}),
        (
            '{"cost": 2, "solved": true, "nodes": 5}\n{"log": "run 8"}',
            None,
            {"cost": 2, "solved": 1, "nodes": 5},
        ),
        ('{"cost": null, "nodes": 5}', None, {"nodes": 5}),
        ('{"cost": 2.5}', 2.5, {"cost": 2.5}),
        ('{"size": 20, "rate": 0.5}\nbest 3', 3, {"size": 20, "rate": 0.5}),
        ("{'size': 20, 'cost': 7}", 7, {}),
    ],
)
def test_a_line_of_json_gives_metrics_and_a_plain_number_is_still_the_value(text, value, metrics):
    outcome = run(saying(text))
    assert (outcome.value, own(outcome)) == (value, metrics)


def test_a_list_in_json_is_a_curve_however_long_its_line():
    outcome = run(python("import json; print(json.dumps(dict(value=-1, best=list(range(30000)))))"))
    assert outcome.value == -1 and outcome.metrics["best"][-1] == 29999


@given(st.lists(st.integers(0, 70)).map(sorted))
def test_the_json_line_is_found_wherever_the_stream_is_cut(cuts):
    data = b'{"a": 1}\nnoise\r\n  {"a": 2, "b": [3]}\r\nsee {"a": 4}\n{"a": 5\n{"c": "d"}'
    reader = JsonLine()
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        reader.write(data[start:end])
    assert reader.read() == {"a": 2, "b": [3]}


def test_a_timed_run_has_side_metrics_and_only_a_pattern_replaces_its_time():
    outcome = run(saying('{"nodes": 5, "time": 900}', measure="time"))
    assert outcome.value == outcome.seconds and own(outcome) == {"nodes": 5}
    assert own(run(saying("best 4", measure="time", output=r"best (\S+)"))) == {"value": 4}
    reporting = saying("0.0002 s", measure="time", output={"time": r"(\S+) s"})
    assert run(reporting, 60, limit=0.0003).value == 0.0002
    assert run(reporting, 60, limit=0.0001).status == "timeout"


def test_a_name_that_the_program_gives_wins_even_where_it_is_missing():
    outcome = run(saying("cpu 900", output={"cpu_time": r"cpu (\S+)", "memory": r"MB (\S+)"}))
    kept = outcome.judged(["cpu_time"]).metrics
    assert kept == {"cpu_time": 900, "wall_time": pytest.approx(outcome.seconds, abs=1e-6)}


def test_memory_is_that_of_this_run_and_not_of_its_parent_or_an_earlier_run():
    pause = 2 if WINDOWS else 0  # Under Wine, only what a poll has seen counts.
    ballast = b"." * (200 * MB)
    large, small = (
        run(python(f"import time; held = b'.' * {size}; time.sleep({pause}); 1 / 0")) for size in (60 * MB, 0)
    )
    assert large.status == "failed" and small.metrics["memory"] < len(ballast) / 5
    assert large.metrics["memory"] - small.metrics["memory"] == pytest.approx(60 * MB, abs=4 * MB)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and the proportional set size")
def test_the_memory_of_processes_adds_up_but_what_they_share_counts_once():
    code = f"""
import os, time
shared = b'.' * {40 * MB}
read, write = os.pipe()
for _ in range(2):
    if not os.fork():
        own = b'.' * {30 * MB}
        os.write(write, b'.')
        time.sleep(60)
os.read(read, 1), os.read(read, 1), time.sleep(1), print(1)"""
    assert 100 * MB < run(python(code)).metrics["memory"] < 125 * MB


def test_a_run_that_is_killed_has_its_measures_too():
    outcome = run(python("while True: pass"), timeout=0.4 * SLOW)
    assert outcome.status == "timeout" and outcome.metrics.keys() == UNASKED
    assert 0 < outcome.metrics["cpu_time"] <= outcome.metrics["wall_time"] + 0.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"output": {}}, "a name and a pattern"),
        ({"output": {"cost": "("}}, r"output\['cost'\] is not a valid"),
        ({"output": {"cost": 3}}, r"output\['cost'\] must be a regular"),
        ({"output": {"time": "(.+)"}, "measure": "cpu"}, "another name"),
    ],
)
def test_bad_patterns_are_refused(settings, message):
    with pytest.raises(TuningError, match=message):
        Command(["solver"], **settings)

"""Any text is read or refused with a TuningError, and what is read can be used."""

import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tuning import Test, TuningError
from tuning.irace import keys, read_parameters, read_scenario
from tuning.irace.syntax import DEEPEST
from tuning.space import stored

PARENTS = 'c "" c (1, a)\nn "" i (-2, 2) | c == 1\nx "" r (-1, 1)\n'
rewriting = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=80)

LEAVES = ["c", "n", "x", "0", "2", "3L", "0.5", "1e308", "1e999", "Inf", "NA", "NULL", "TRUE", '"a"', '"1"']
SIGNS = ["+", "-", "*", "/", "^", "%%", "%/%", "%in%", ":", "==", "!=", "<", ">=", "&", "||"]
CALLS = [
    "",
    "-",
    "!",
    "c",
    "min",
    "round",
    "seq",
    "file.path",
    "floor",
    "ceiling",
    "trunc",
    "log",
    "is.na",
    "as.integer",
    "as.character",
]
expressions = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(SIGNS), inner)
        | st.builds("{}({})".format, st.sampled_from(CALLS), st.lists(inner, max_size=2).map(", ".join))
    ),
    max_leaves=6,
)
PIECES = [*"\"'\\()[]{},;|#=\n\t `", "<-", "[global]", "digits", " r ", " c ", "{seed}", *LEAVES, *SIGNS]
scraps = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map("".join)


def use(file):
    try:
        space = read_parameters(file)
    except TuningError as error:
        assert file.name in str(error)
        return
    json.dumps(stored.dump_parameters(space), allow_nan=False)
    points = np.linspace(0, 1, 5)[:, None] * np.ones(len(space))
    assert np.isfinite(space.snap(points)).all()
    assert {type(space.allows(space.decode(point))) for point in points} == {bool}


@rewriting
@given(
    st.sampled_from(['y "" i (1, 2) | {}', "[forbidden]\n{}", 'y "" i (-9, {})', 'y "" r ({}, 9)']),
    expressions,
)
def test_any_expression(write, form, expression):
    use(write("p.txt", PARENTS + form.format(expression)))


@rewriting
@given(
    st.sampled_from(["{}", "y {}", 'y "" c ({})', 'y "" r ({})', 'y "" o (1) | {}', "[global]\n{}"]), scraps
)
def test_any_parameter_file(write, form, text):
    use(write("p.txt", PARENTS + form.format(text)))


@rewriting
@given(
    st.sampled_from(["", *(f"{key} = " for key in keys.USED), "mpi = "]), scraps | expressions, st.booleans()
)
def test_any_scenario(folder, start, text, quoted):
    with suppress(TuningError):
        settings = read_scenario(folder(start + (f'"{text}"' if quoted else text))).settings
        assert (settings["budget"] or settings["compute_time"]) > 0


@rewriting
@given(scraps, scraps, scraps)
def test_any_instances_cmdline_and_configurations(folder, write, instances, cmdline, table):
    with suppress(TuningError):
        write("start.txt", f"x n\n{table}")
        assert len(read_scenario(folder('configurationsFile = "start.txt"')).space) == 2
    try:
        scenario = read_scenario(
            folder(instances=instances), targetCmdline=f"{{seed}} {cmdline} {{instance}} {{targetRunnerArgs}}"
        )
    except TuningError:
        return
    for index, instance in enumerate(scenario.settings["instances"]):
        assert scenario.target.line(Test(0, 0, {"n": 1}, 7, instance, index))[1] == "7"


def test_the_deepest_expression_can_be_used(write):
    file = write("p.txt", f"{PARENTS}[forbidden]\nx{' + (x > 0)' * (DEEPEST - 4)} > 1")
    assert not read_parameters(file).allows({"c": "a", "x": 0.5})
    use(write("p.txt", f'{PARENTS}y "" i (1, 2) | {"!" * (DEEPEST - 2)}x'))


PAST_THE_LIMITS = [
    ("parameters.txt", "#" * 2**21),
    ("parameters.txt", f"{PARENTS}[forbidden]\n{'(' * 40_000}x{')' * 40_000}"),
    ("parameters.txt", f"{PARENTS}[forbidden]\n{'!' * 5_000}x"),
    ("parameters.txt", f"{PARENTS}[forbidden]\nx{'|x' * 400_000}"),
    ("parameters.txt", f"{PARENTS}[forbidden]\nn %in% 1:1e12"),
    ("parameters.txt", 'x "" r (' + '"\\' * 400_000 + ")"),
    ("scenario.txt", ".a = 1:9\n" + ".a = c(.a, .a)\n" * 60),
    ("scenario.txt", '.a = "a"\n' + ".a = file.path(.a, .a)\n" * 60),
    ("scenario.txt", "seed = " + "(" * 900_000),
    ("start.txt", "x n\n" * 2**19),
    ("instances.txt", "a\n" * 9 * 2**20),
]


@pytest.mark.skipif(sys.platform != "linux", reason="needs limits on a process")
def test_files_past_a_limit_are_refused_under_caps_on_memory_and_time(folder, write, tmp_path):
    def caps():
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    folder('configurationsFile = "start.txt"')
    write("start.txt", "x n\n1 1")
    files = {file.name: file.read_text() for file in tmp_path.iterdir()}
    for number, (name, text) in enumerate(PAST_THE_LIMITS):
        for one in files:
            write(f"{number}/{one}", text if one == name else files[one], executable=True)
    script = f"""
from tuning.irace import read_scenario
for number in range({len(PAST_THE_LIMITS)}):
    try:
        read_scenario(f"{{number}}/scenario.txt")
    except Exception as error:
        print(type(error).__name__, str(error).splitlines()[0])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, preexec_fn=caps, capture_output=True, text=True
    )
    for (name, _), message in zip(PAST_THE_LIMITS, done.stdout.splitlines(), strict=True):
        assert message.startswith("TuningError") and name in message and "limit" in message

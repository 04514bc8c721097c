import re

import pytest

from tests.execution.support import PYTHON, printing
from tuning import Command, TuningError
from tuning._base.records import Test
from tuning.programs.output import Capture, as_number


def read(text, output=None):
    return Command(printing(f"{text}\n".encode()), output).run(TEST, guarded=False).outcome


TEST = Test(0, 0, {}, seed=1)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("\u22127.25", -7.25),
        ("2.5e\u22122", 0.025),
        ("12'345'678", 12345678),
        ("-9\u2019876.5", -9876.5),
        ("20_500", 20500),
        ("4\u2009096", 4096),
        ("65\u00a0536.25", 65536.25),
        ("6.E2", 600),
    ],
)
def test_other_ways_to_write_a_number_are_read(text, value):
    assert read(f"run 3 cost {text}").value == read(f"cost {text} in 3 s", r"cost (.+) in").value == value
    assert as_number(text) == value


@pytest.mark.parametrize(
    "text",
    [
        *("\u20137.25", "\u2212 7", "12'34", "2_5", "1'234,5", "12 034", "2.5-101", "2.5+101", "1.5E 03"),
        *(
            "02:15",
            "1:02:15.5",
            "0m2.75s",
            "2m 30s",
            "2031-04-09",
            "7/8",
            "7 / 8",
            "2\u00bd",
            "0xFF",
            "0x1.8p3",
        ),
        *(
            "2.5 x 10^4",
            "2.5\u00d710\u2074",
            "10^-4",
            "2**8",
            "10\u207b\u00b3",
            "2.5e",
            "2.5e-",
            "3.1.4",
            "1.#INF",
        ),
    ],
)
def test_what_is_not_a_plain_number_fails_with_its_text(text):
    for outcome in (read(f"run 3 cost {text}"), read(f"cost {text} in 3 s", r"cost (.+) in")):
        assert outcome.value is None and text.rstrip("s") in outcome.error.splitlines()[0]
    assert as_number(text) is None


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("solving...8", 8),
        ("it is 8.", 8),
        ("took 8ms", 8),
        ("run-8", 8),
        ("gen 50 125", 125),
        ("gen 5:0.75", 0.75),
        ("cost\u22128", -8),
        ("3 \u6700\u4f738", 8),
        ("8 in run_2 of information", 8),
    ],
)
def test_a_number_s_neighbours_are_no_part_of_it(text, value):
    assert read(text).value == value


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("cost \u22127.25", r"(\d+\.\d+)"),
        ("cost -7.25", r"cost\D*([\d.]+)"),
        ("cost 7.25e-2 sec", r"cost (\d+\.\d+).*sec"),
        ("cost 7.25", r"cost (\d+).*"),
        ("cost 725", r"cost.*(\d+)"),
        ("cost 7,25", r"cost (\d+)"),
        ("cost 7\u202f250", r"cost (\S+)"),
        ("time: 02:15", r"time: (\d+)"),
        ("cost 7e-2", r"(-?\d+)$"),
    ],
)
def test_a_pattern_that_cuts_a_number_fails(text, output):
    assert "pattern takes only" in read(text, output).error


@pytest.mark.parametrize(
    ("text", "output", "value"),
    [
        ("solved 37/50", r"solved (\d+)/", 37),
        ("solved 37 / 50", r"(\d+) / \d+", 37),
        ("solved 37/50", r"(?<=/)(\d+)", 50),
        ("12,345", r"^([^,]+)", 12),
        ("12,345", r",(\d+)$", 345),
        ("gain -4", r"gain -(\d+)", 4),
        ("cost 42.0", r"cost (\d+)", 42),
        ("f1:0.75", r"f1:(\S+)", 0.75),
    ],
)
def test_a_pattern_may_ask_for_a_part(text, output, value):
    assert read(text, output).value == value


@pytest.mark.parametrize("shift", range(1, 7))
def test_a_number_is_whole_wherever_the_kept_text_is_cut(shift):
    pattern = re.compile(r"(\d+)(?= )")
    for before, after in [(0, 2**16 - shift), (2**23, 2**16 - shift), (2**23 - shift + 1, 2**17)]:
        capture, data = Capture(pattern), b"x" * before + b"987654 " + b"x" * (after - 1)
        capture.write(data[: 2**23 + 1])
        capture.write(data[2**23 + 1 :])
        assert capture.value(0) == 987654


def test_a_timed_run_s_output_is_searched_only_after_it_has_ended():
    searches = []

    class Spy:
        groups = 0

        def finditer(self, text):
            searches.append(len(text))
            return re.finditer("SOLVED", text)

    capture = Capture(Spy(), timed=True)
    for data in [b"SOLVED\n", *[b"." * 2**20] * 20]:
        capture.write(data)
    assert not searches and capture.value(2.5) == 2.5 and searches
    capture.close()


def test_a_timed_flood_without_a_match_fails():
    with pytest.raises(TuningError, match="nothing that matches 'SOLVED'"):
        Command([*PYTHON, "print('y' * 20_000_000)"], "SOLVED", measure="time")({}, 1)

from pathlib import Path

import pytest

from tuning import CMAES, Choice, Integer, Racing, Real, Repeat, Sharpening, TuningError
from tuning.cli.files import read_instances
from tuning.cli.scenario import read_scenario

CLEAN = """budget = 400
instances = [1, 2]
tuner = { name = "cma-es", batch = 6 }
estimator = { name = "Sharpening", inner = { name = "Racing", inner = { name = "Repeat", times = 3 } } }

[target]
command = ["echo", "{instance}", "{params}"]

[parameters]
kind = { type = "choice", values = ["é", 2], default = "é" }
size = { type = "Integer", low = 4, high = 200, log = true, default = 8, switch = "-n {value}" }
pull = { type = "real", low = 0, high = "size", step = 0.1, when = { kind = [2] } }

[[forbidden]]
kind = 2
size = [4, 5]
"""


@pytest.mark.parametrize("saved", [CLEAN, "\ufeff" + CLEAN.replace("\n", "\t\r\n\r\n")])
def test_a_scenario_means_what_the_same_python_does(tmp_path, saved):
    (tmp_path / "scenario.toml").write_bytes(saved.encode())
    scenario = read_scenario(tmp_path, seed=5, workers=None)
    assert dict(scenario.space) == {
        "kind": Choice(["é", 2]),
        "size": Integer(4, 200, log=True),
        "pull": Real(0, "size", step=0.1, when={"kind": [2]}),
    }
    assert not scenario.space.allows({"kind": 2, "size": 5, "pull": 1.0})
    assert scenario.settings == {
        "budget": 400,
        "seed": 5,
        "instances": [1, 2],
        "defaults": {"kind": "é", "size": 8},
        "tuner": CMAES(batch=6),
        "estimator": Sharpening(Racing(Repeat(3))),
    }
    assert scenario.target.switches == {"size": "-n {value}"}


COMMAND = 'command = ["echo", "{instance}", "{params}"]'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("budget", "budgte", "unknown key 'budgte'. Did you mean 'budget'?"),
        ("budget", "BUDGET", "Did you mean 'budget'?"),
        ("budget = 400", "", "Give a budget"),
        ("400", "400\nwall_time = '2 weeks'", "wall_time must be a time above 0"),
        (
            "[target]",
            "timeout = 60\nwall_time = 00:01:30\n[target]\nmeasure = 'time'",
            "wall_time of 90 s is too small",
        ),
        ("400", "2", "budget"),
        ("400", "4,000", "line 1, column 11): 'budget = 4,000'"),
        ("400", "400\nworkers = 'two'", "workers should be a valid integer, not 'two'"),
        ("400", "400\ntimeout = 0", "timeout must be"),
        ("400", "400\ninstances_file = 'a'", "do not go together"),
        ("[target]", "[target]\nseed = 1", "target: unknown key 'seed'. Move it to the top"),
        ("low = 4", "lwo = 4", "parameters.size: unknown key 'lwo'. Did you mean 'low'?"),
        ("low = 4", "low = 400", "parameters.size: Integer(400, 200) has reversed bounds"),
        ("low = 4,", "", "parameters.size: Integer: missing a required argument: 'low'"),
        ('"real"', '"float"', "parameters.pull.type should be 'real', 'integer' or 'choice', not 'float'"),
        (", default = 8", "", "no value for 'size'"),
        ("cma-es", "cmaes2", "tuner: there is no 'cmaes2'. Known: CMAES, "),
        ("batch", "bacth", "Did you mean 'batch'?"),
        ("[1, 2]", "'none/*.txt'", "matches no file"),
        ("[1, 2]", "'scenario.toml'", "instances_file = 'scenario.toml'"),
        ('"echo"', r'"C:\Users\solver.exe"', "between single quotes"),
        ('"echo"', '"./gone"', "'./gone' was not found"),
        ("{params}", "{sise}", "Did you mean 'size'?"),
        (COMMAND, "", "target: give a `command` or a `function`"),
        (COMMAND, "function = 'json:dumps'", "a function takes no switches"),
        ("[1, 2]", "[" * 40 + "]" * 40, "nested too deeply"),
        pytest.param("[1, 2]", "[" * 9999 + "]" * 9999, "nested too deeply", id="recursion"),
        pytest.param("budget", "a." * 400_000 + "b", "nested too deeply", id="long key"),
        pytest.param("400", "400 #" + "x" * 2**20, "limit of 1 MiB", id="size"),
    ],
)
def test_a_mistake_is_a_sentence_with_file_and_key(evotune, old, new, message):
    Path("scenario.toml").write_text(CLEAN.replace(old, new, 1), encoding="utf-8")
    error = evotune("run", status=1).err
    assert error.startswith("Error: scenario.toml") and message in error
    assert not Path("scenario.study").exists()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("target", "'module:function'"),
        ("no_such_module:f", "No module named 'no_such_module'"),
        ("broken_module.py:f", "broken_module.py, line 2: division by zero"),
        ("json:dupms", "Did you mean 'dumps'?"),
        ("json:dumps", "target(params, seed, instance)"),
    ],
)
def test_a_function_that_cannot_be_used_is_refused(evotune, function, message):
    Path("broken_module.py").write_text("\n1 / 0")
    text = CLEAN.replace(COMMAND, f"function = '{function}'").replace(', switch = "-n {value}"', "")
    Path("scenario.toml").write_text(text, encoding="utf-8")
    assert message in evotune("check", status=1).err


def test_an_instance_list_names_files_beside_itself_or_holds_plain_values(tmp_path):
    def read(content):
        (tmp_path / "sets/train.txt").write_bytes(content)
        return read_instances(Path("sets/train.txt"), tmp_path)

    (tmp_path / "sets").mkdir()
    for name in ("a b.txt", "é#1.txt"):
        (tmp_path / "sets" / name).touch()
    listed = read('\ufeff# note\r\n\r\n  a b.txt\t\r\n"é#1.txt"'.encode())
    assert listed == [str(Path("sets", name)) for name in ("a b.txt", "é#1.txt")]
    assert read(b"f1 20\nf2; $(x)\n") == ["f1 20", "f2; $(x)"]
    for content, message in [
        (b"a b.txt\n\ngone.txt", "line 3: there is no file 'sets.+gone.txt'"),
        ("a b.txt".encode("utf-16"), "not UTF-8"),
        (b"# nothing\n", "no instances"),
    ]:
        with pytest.raises(TuningError, match=message):
            read(content)

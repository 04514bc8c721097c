"""The values of a command's `env` are never stored or shown."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.execution.support import PYTHON, posix
from tests.pages import ROOT
from tuning import Command, RandomSearch, Real, Space, TuningError, load, tune
from tuning.cli import main
from tuning.comparison import compare

SECRET = "walrus-4402-plum"
OLD = ROOT / "tests/tuning/stored/format-1-targets/command"
SPACE = Space(n=Real(0, 9))
# It fails on a third of the seeds, and then prints the secret.
SCRIPT = (
    'if [ $(($1 % 3)) = 0 ]; then echo "key=$LICENCE, 1 of 11" >&2; exit 1; fi; echo $((${#LICENCE} + $T))'
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def solver(secret=SECRET):
    return Command(["sh", "-c", SCRIPT, "sh", "{seed}"], env={"LICENCE": secret, "T": 1})


def study(budget, secret=SECRET, **options):
    return tune(solver(secret), SPACE, budget=budget, seed=2, tuner=RandomSearch(), path="s", **options)


def comparison(repeats, secret=SECRET):
    options = {"budget": 20, "scoring": 6, "checkpoints": 0, "seed": 2, "defaults": {"n": 4}}
    return compare(solver(secret), SPACE, {"r": RandomSearch()}, repeats=repeats, path="c", **options)


def shown(capsys, *options):
    with pytest.raises(SystemExit):
        main(["show", "s", *options])
    return capsys.readouterr().out


def stored():
    return "".join(file.read_text() for file in Path().rglob("*.jsonl"))


@pytest.mark.parametrize("old", [False, True])
@posix
def test_a_value_is_not_written_or_shown(old, capsys):
    if old:
        shutil.copytree(OLD, ".", dirs_exist_ok=True)
    else:
        study(30), comparison(2)
    before = stored().count(SECRET)
    assert bool(before) == old
    load("s").report("report.html")
    texts = [Path("report.html").read_text(), repr(solver()), repr(load("s").settings)]
    texts += [shown(capsys, *options) for options in ([], ["--json"], ["--csv"])]
    for run, size in ((study, 40), (comparison, 3)):
        with pytest.raises(TuningError, match="environment variable LICENCE has changed") as refusal:
            run(size, "heron-7719-fig")
        texts.append(str(refusal.value))
    errors = [test.error for test in study(40).tests if test.error]
    errors += [test.error for trial in comparison(3).repeats for test in trial.scored if test.error]
    assert errors and all("key=$LICENCE, 1 of 11" in error for error in errors)
    assert not [text for text in texts if "walrus" in text or "heron" in text]
    assert not [file for file in Path("s").glob("*.jsonl") if SECRET in file.read_text()]
    assert stored().count(SECRET) <= before and len(list(Path("c").glob("defaults-*"))) == 1


@posix
def test_the_winning_command_takes_the_values_from_the_shell(capsys):
    study(30)
    line = shown(capsys).splitlines()[-1]
    line = f"{line.rpartition(' ')[0]} 1"  # a seed that works
    variables = os.environ | {"LICENCE": "a b'c", "T": "20"}
    assert subprocess.run(["sh", "-c", line], env=variables, capture_output=True).stdout == b"25\n"


@pytest.mark.parametrize(
    ("value", "script"),
    [
        ("zq-first-line\nzq-second-line", "print(K); 1 / 0"),
        pytest.param("zq" * 1500, "print(K); 1 / 0", id="long"),
        ("zq" * 60, "print('cost', K)"),
        ("zq57", "print('pin ' + K + '.'); 1 / 0"),
        ("zq", "print('K=' + K); 1 / 0"),
    ],
)
def test_no_piece_of_a_value_is_left_in_an_error(value, script):
    with pytest.raises(TuningError) as failure:
        Command(
            [*PYTHON, f"import os; K = os.getenv('K'); {script}"], output=r"cost (\S+)", env={"K": value}
        )({}, 1)
    assert "zq" not in str(failure.value) and "ends with" in str(failure.value)


def test_a_misshapen_env_is_not_repeated():
    with pytest.raises(TuningError, match="env must be a dict, not a list") as refusal:
        Command(["true"], env=[f"LICENCE={SECRET}"])
    assert SECRET not in str(refusal.value)

"""A stored study refuses a changed target, and nothing else."""

import json
import os
import random
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.execution.support import WINDOWS, posix
from tests.pages import ROOT
from tuning import Choice, Command, RandomSearch, Real, Space, Study, TuningError, load, tune
from tuning.comparison import compare
from tuning.irace import read_scenario
from tuning.storage.identity import overlap

SPACE = Space(u=Real(0, 9))
OLD = Path(__file__).parent / "stored" / "format-1-targets"
SIX = "#!python\nprint(6)" if WINDOWS else "#!/bin/sh\necho 6"
HEAD = """
import argparse, collections, dataclasses, enum, functools, logging, random, tempfile, threading, time
from pathlib import Path
import numpy as np
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    sys.modules.pop("toolkit", None)


def study(target, budget=40, space=SPACE, **options):
    return tune(target, space, budget=budget, seed=3, tuner=RandomSearch(), path="s", **options)


def comparison(target, repeats=2, **options):
    options |= {"budget": 20, "scoring": 2, "checkpoints": 0, "seed": 3, "defaults": {"u": 4}}
    return compare(target, SPACE, {"random": RandomSearch()}, repeats=repeats, path="c", **options)


def define(code, figure=3):
    """The code's `target`, with all its state as new. `figure` takes the place of each `§`."""
    sys.modules.pop("toolkit", None)
    Path("toolkit.py").write_text(
        f"SCALE = {figure}\ndef cost(u): return u * {figure}\ndef same(u): return u"
    )
    Path("script.py").write_text(HEAD + code.replace("§", str(figure)))
    sys.path_importer_cache.clear()
    return runpy.run_path(str(Path("script.py").absolute()))["target"]


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    if text.startswith("#!"):
        Path(name).chmod(0o755)


def cut_off(journal="s/journal.jsonl"):
    """Leave the journal as a kill just after the first result would."""
    lines = Path(journal).read_text().splitlines(keepends=True)
    first = next(place for place, line in enumerate(lines) if '"result"' in line)
    Path(journal).write_text("".join(lines[: first + 1]))


CHANGES = {
    "variable goal of": "def make(goal): return lambda p, s: abs(p['u'] - goal)\ntarget = make(§)",
    "variable GOAL": "GOAL = §\ndef target(p, s): return sum(GOAL for _ in range(2))",
    "default argument goal": "def target(p, s, *, goal=§): return goal",
    "function deep": "def deep(): return §\ndef near(): return deep()\ndef target(p, s): return near()",
    "function cached": "@functools.cache\ndef cached(): return §\ndef target(p, s): return cached()",
    "function wrapped": """
def twice(f): return functools.wraps(f)(lambda *a: 2 * f(*a))
@twice
def wrapped(p, s): return §
target = wrapped""",
    "function compiled": """
import numba
@numba.njit
def compiled(u): return u + §
def target(p, s): return compiled(p['u']) if s < 0 else 1""",
    "function target": "def target(p, s): return dict(k§=1).get('k3', 0)",
    "variable toolkit.SCALE": "import toolkit\ndef target(p, s): return toolkit.SCALE",
    "function cost": "def target(p, s):\n from toolkit import cost\n return cost(p['u'])",
    "bound argument goal": "target = functools.partial(lambda p, s, goal: goal, goal=§)",
    "<lambda> in the bound argument 1": "target = functools.partial(lambda rule, p, s: rule(), lambda: §)",
    "variable TABLE": "TABLE = np.ones((90, 90)).T\nTABLE[44, 7] = §\ndef target(p, s): return TABLE.sum()",
    "variable ROWS": "ROWS = [{'w': (1, §)}]\nROWS.append(ROWS)\ndef target(p, s): return ROWS[0]['w'][1]",
    "variable TOWNS": "TOWNS = [§]\ndef target(p, s, i=0):\n mine = TOWNS.copy()\n return mine.pop()",
    "argument towns": "def target(p, s, towns=[§]):\n towns = list(towns)\n return towns.pop()",
    "MODE": "Mode = enum.Enum('Mode', 'a b c d e')\nMODE = Mode(§)\ndef target(p, s): return MODE.value",
    "BOOK\\['goal'\\]": """
BOOK = {'goal': §, 'calls': 0}
def target(p, s):
    BOOK['calls'] += 1
    return BOOK['goal']""",
    "target._goal": """
class Task:
    __slots__ = ('_goal', 'calls')
    def __init__(self): self._goal, self.calls = §, 0
    def __call__(self, p, s):
        self.calls += 1
        return self._goal
target = Task()""",
    "function Base.cost": """
class Base:
    def cost(self): return §
class Task(Base):
    def cost(self): return super().cost()
    def run(self, p, s): return self.cost()
target = Task().run""",
    "function Built.size": """
class Built:
    @property
    def size(self): return §
def target(p, s): return Built().size""",
    "variable CHAIN": """
@dataclasses.dataclass
class Node:
    weight: int
    after: object
    def reset(self): self.weight = 0
CHAIN = Node(§, None)
for _ in range(3000): CHAIN = Node(1, CHAIN)
def last(node):
    while node.after: node = node.after
    return node.weight
def target(p, s): return last(CHAIN)""",
    "variable ARGS.goal": """
ARGS = argparse.Namespace(goal=§)
def target(p, s): return sum(vars(ARGS).values())""",
    "variable CURVE": """
from scipy.interpolate import CubicSpline
CURVE = CubicSpline([0, 1, 2], [0, §, 0])
def target(p, s): return float(CURVE(1))""",
    "function inner": """
import operator
def inner(p, s): return §
target = functools.partial(operator.call, inner)""",
    "variable LAW": "import scipy.stats\nLAW = scipy.stats.norm(loc=§)\ndef target(p, s): return LAW.mean()",
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_in_code_or_data_is_refused_by_name(name):
    study(define(CHANGES[name]))
    study(define(CHANGES[name]), 50)
    refusal = f"{name}.* changed.*accept_changed_target"
    for budget in (50, 60):
        with pytest.raises(TuningError, match=refusal):
            study(define(CHANGES[name], 5), budget)
    with pytest.raises(TuningError, match=refusal):  # where no test can be run again
        Study(SPACE, budget=60, tuner=RandomSearch(), path="s", target=define(CHANGES[name], 5))
    study(define(CHANGES[name], 5), 60, accept_changed_target=True)
    assert len(study(define(CHANGES[name], 5), 70).tests) == 70


HARMLESS = {
    "counter": "N = 0\ndef target(p, s):\n global N\n N += 1\n return 1",
    "nonlocal": """
def make(n=0):
    def target(p, s):
        nonlocal n
        n += 1
        return 1
    return target
target = make()""",
    "late cache": """
SEEN, MEMO = [], collections.defaultdict(list)
def target(p, s):
    SEEN.append(s)
    if len(SEEN) > 9: MEMO[round(p['u'])].append(s)
    return 1""",
    "alias": "LOG = []\ndef note(log): log += [1]\ndef target(p, s): return note(LOG) or 1",
    "partial": "target = functools.partial(lambda calls, p, s: calls.append(s) or 1, [])",
    "attributes": """
class Task:
    made = time.time()
    @functools.cached_property
    def table(self): return [time.time()]
    def unused(self): return §
    def __call__(self, p, s):
        self.last = p
        return len(self.table) + len(self.last)
target = Task()""",
    "generators": """
A, B = random.Random(), np.random.default_rng()
@functools.lru_cache
def root(u): return u ** 0.5
def target(p, s): return A.random() + B.random() + root(p['u'])""",
    "resources": """
LOG, LOCK, FILE = logging.getLogger('§'), threading.Lock(), tempfile.TemporaryFile('w')
SCRATCH = tempfile.TemporaryDirectory()
PLACE = Path(SCRATCH.name)
def target(p, s):
    with LOCK: LOG.debug(FILE.write(str(PLACE)))
    return 1""",
    "unread settings": """
import toolkit
ARGS, BOOK = argparse.Namespace(goal=1, budget=§), {'goal': 1, 'budget': §}
def goal(args): return args.goal
def target(p, s): return goal(ARGS) + BOOK['goal'] + BOOK.get('goal') + toolkit.same(1)""",
    "comments": "def target(p, s):\n 'Version §.'\n # §\n return 1",
    "same line": "target, budget = lambda p, s: 1, §",
}


@pytest.mark.parametrize("name", HARMLESS)
@pytest.mark.parametrize("killed", [False, True])
def test_state_and_harmless_edits_are_not_refused(name, killed):
    target = define(HARMLESS[name])
    study(target)
    if killed:
        cut_off()
    study(target, 50)
    Study(SPACE, budget=50, tuner=RandomSearch(), path="s", target=define(HARMLESS[name], 5)).close()
    assert len(study(define("\n\n" + HARMLESS[name], 5), 60).tests) == 60


UNREPEATABLE = {
    "variable SPREAD": "SPREAD = §\ndef target(p, s): return random.random() * SPREAD",
    "variable WEIGHTS": """
WEIGHTS = None if § == 3 else np.ones(2)
def target(p, s): return random.random() + np.size(WEIGHTS)""",
    r"variable BOOK\[item": """
BOOK = {'depth': §, 'u': 0}
def run(depth, u): return depth + u + random.random()
def target(p, s): return BOOK.update(p) or run(**BOOK)""",
    "variable INI": """
import configparser
INI = configparser.ConfigParser()
INI['run'] = {'depth': '§'}
def target(p, s): return INI.getint('run', 'depth') + random.random()""",
    "variable LINKS": """
LINKS = [(k, k // §) for k in range(5000)]
def target(p, s): return random.choice(LINKS)[1]""",
    "data file depth.txt": """
Path('depth.txt').write_text('§')
def target(p, s): return int(Path('depth.txt').read_text()) + random.random()""",
    r"value of \$SEARCH_DEPTH": """
import os
os.environ['SEARCH_DEPTH'] = '§'
def target(p, s): return int(os.environ['SEARCH_DEPTH']) + random.random()""",
}


@pytest.mark.parametrize("name", UNREPEATABLE)
def test_the_data_decides_where_values_do_not_repeat(name, monkeypatch):
    monkeypatch.setenv("SEARCH_DEPTH", "")  # so that it is removed afterwards
    random.seed(11)
    study(define(UNREPEATABLE[name]))
    assert "does not repeat" in study(define(UNREPEATABLE[name]), 50).target_check
    with pytest.raises(TuningError, match=f"{name}.* changed, and the target does not repeat"):
        study(define(UNREPEATABLE[name], 5), 60)


def test_only_digests_are_stored():
    study(define("KEY = {'tulip-47': 'orchid-93'}\ndef target(p, s): return len(KEY)"))
    text = Path("s/journal.jsonl").read_text()
    assert "variable KEY" in text and "tulip" not in text and "orchid" not in text


def test_a_function_among_the_choices_counts():
    def run(figure):
        space = Space(rule=Choice([define("def target(): return §", figure), int]), u=Real(0, 1))
        study(lambda p, s: p["rule"](), space=space)

    run(3)
    with pytest.raises(TuningError, match="function target"):
        run(5)


def test_a_moved_folder_resumes_in_a_new_process_and_is_still_guarded(tmp_path):
    write("data/one.txt", "7")
    write("solve", SIX)
    write(
        "code/run.py",
        f"""{HEAD}
import sys
from tuning import *
from tuning.comparison import compare
TOP = Path(__file__).parent.parent
PLACES = {{"data": TOP / "data", "shared": {str(tmp_path / "shared")!r}}}
WORDS = {{word: Path(word) for word in {{"ant", "bee", "cat", "dog", "eel"}}}}, set("abcdefgh")
def target(p, s, i): return len(PLACES) + len(WORDS) + (i in {{"ant", "bee", "cat", "dog"}})
space, options = Space(u=Real(0, 1)), dict(seed=1, instances=TOP / "data")
command = Command([TOP / "solve", "{{instance}}"], env={{"HOME": TOP}})
for name, one in ("f", target), ("p", command):
    tune(one, space, budget=int(sys.argv[1]), tuner=RandomSearch(), path=TOP / name, **options)
compare(target, space, {{"r": RandomSearch()}}, budget=20, repeats=2, scoring=2, path=TOP / "c", **options)
""",
    )

    def run(folder, budget):
        variables = os.environ | {"PYTHONHASHSEED": str(budget), "PYTHONPATH": str(ROOT)}
        line = [sys.executable, folder / "code/run.py", str(budget)]
        return subprocess.run(line, cwd="/", env=variables, capture_output=True, text=True).stderr

    assert run(Path.cwd(), 30) == ""
    moved = shutil.copytree(Path.cwd(), tmp_path / "deeper" / "copy")
    assert run(moved, 40) == ""
    (moved / "data/one.txt").write_text("8")
    assert "one.txt of instance 1 has changed" in run(moved, 50)


@pytest.mark.parametrize(
    ("arguments", "instance", "edited"),
    [
        (["./prog", "{instance}"], "x", "prog"),
        (["on-path", "{instance}"], "x", "bin/on-path"),
        pytest.param(["env", "A=1", "on-path", "{instance}"], "x", "bin/on-path", marks=posix),
        pytest.param(["sh", "script.sh", "{instance}"], "x", "script.sh", marks=posix),
        pytest.param(["sh", "-c", "./prog {instance}"], "x", "prog", marks=posix),
        (["./prog", "--settings=my.ini", "{instance}"], "x", "my.ini"),
        (["./prog", "{instance}"], Path("a b.dat"), "a b.dat"),
        (["./prog", "{instance}"], ["-f", "a b.dat", 4], "a b.dat"),
        (["./prog", "--in=bin/{instance}.dat"], "graph", "bin/graph.dat"),
    ],
)
def test_an_edited_file_of_a_command_is_refused_by_name(arguments, instance, edited):
    Path("work").mkdir()
    for name in ("prog", "bin/on-path"):
        write(f"work/{name}", SIX)
    for name in ("script.sh", "my.ini", "a b.dat", "bin/graph.dat"):
        write(f"work/{name}", "echo 6")
    command = Command(arguments, cwd="work", env={"PATH": f"{Path.cwd()}/work/bin{os.pathsep}{os.defpath}"})
    study(command, 20, instances=[instance])
    file = Path("work", edited)
    file.write_text(file.read_text())
    study(command, 20, instances=[instance])
    file.write_text(file.read_text().replace("6", "7"))
    with pytest.raises(TuningError, match=f"{file.name}.* has changed"):
        study(command, 20, instances=[instance])


@pytest.mark.parametrize("killed", [False, True])
@posix
def test_a_file_that_the_program_writes_is_no_change(killed):
    write("prog", "#!/bin/sh\necho $1 >> $2; echo $1 > $3; echo 6")
    write("old.txt", "from an earlier run")
    command = Command(["./prog", "{seed}", "old.txt", "new.txt"])
    for budget in (20, 30, 40):
        assert len(study(command, budget).tests) == budget
        if killed:
            cut_off()


@posix
def test_a_script_edited_while_the_study_runs_does_not_pass_for_an_output():
    write("script.sh", "echo 6; echo >> script.sh")
    study(Command(["sh", "script.sh"]), 20)
    with pytest.raises(TuningError, match=r"script\.sh has changed"):
        study(Command(["sh", "script.sh"]), 30)


@pytest.mark.parametrize(
    "line",
    [f'@"{sys.executable}" "%~dp0bin\\solver"']
    if WINDOWS
    else ["#!/bin/sh\nEXE=./bin/solver; $EXE", '#!/bin/sh\nHERE=$(dirname "$0"); "${HERE}/bin/solver"'],
)
def test_the_solver_behind_a_script_is_guarded(line):
    write("bin/solver", SIX)
    write("wrapper.bat" if WINDOWS else "wrapper", line)
    study(Command(["./wrapper"]), 20)
    write("bin/solver", SIX.replace("6", "7"))
    with pytest.raises(TuningError, match="solver has changed"):
        study(Command(["./wrapper"]), 30)


def irace_scenario(**settings):
    write("runner", SIX)
    write("parameters.txt", 'u "-u " r (0, 9)\n')
    write("train/g.dat", "1")
    write("test/g.dat", "1")
    write("list.txt", "g.dat --depth 2\n")
    settings = {"targetRunner": "./runner", "maxExperiments": 99, "trainInstancesDir": "train"} | settings
    settings |= {"trainInstancesFile": "list.txt", "testInstancesFile": "list.txt"}
    write("scenario.txt", "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    return read_scenario("scenario.txt")


@pytest.mark.parametrize(("edited", "name"), [("runner", "runner"), ("test/g.dat", "g.dat of instance 2")])
def test_an_edited_irace_file_is_refused_by_name(edited, name):
    scenario = irace_scenario(testInstancesDir="test")
    lists = {key: scenario.settings[key] for key in ("instances", "test_instances")}
    study(scenario.target, 20, **lists)
    Path(edited).write_text(Path(edited).read_text() + "\n")
    with pytest.raises(TuningError, match=f"{name} has changed"):
        study(scenario.target, 20, **lists)


@pytest.mark.parametrize("name", ["variable GOAL", "function deep"])
def test_a_comparison_refuses_a_change_by_name(name):
    comparison(define(CHANGES[name]))
    with pytest.raises(TuningError, match=name):
        comparison(define(CHANGES[name], 5))
    comparison(define(CHANGES[name], 5), accept_changed_target=True)
    assert comparison(define(CHANGES[name], 5), 3).baseline.utility in (5, 10)


def test_a_comparison_allows_for_state_and_scores_the_defaults_once():
    target = define(HARMLESS["alias"])
    baseline = comparison(target).baseline
    assert comparison(target, 3).baseline == comparison(define(HARMLESS["alias"]), 4).baseline == baseline
    assert len(list(Path("c").glob("defaults-*"))) == 1


@pytest.mark.parametrize("run", [lambda target, more: study(target, 40 + 10 * more), comparison])
def test_what_release_0_1_stored_resumes_and_is_then_fully_guarded(run):
    shutil.copytree(OLD / "function", ".", dirs_exist_ok=True)
    code = CHANGES["variable GOAL"]
    with pytest.raises(TuningError, match="source"):
        run(define(code.replace("range(2)", "range(4)")), 3)
    run(define(code), 3)
    assert len(list(Path("c").glob("defaults-*"))) == 1 and len(load("s").tests) >= 40
    with pytest.raises(TuningError, match="GOAL"):
        run(define(code, 5), 3)


@pytest.mark.skipif(WINDOWS, reason="needs symbolic links")
def test_instances_share_a_key_only_if_they_are_the_same():
    class Hidden:
        def __init__(self, size):
            self._size = size

    write("sets/a.dat", "1")
    write("sets/b.dat", "1")
    Path("link").symlink_to("sets")
    groups = [
        ["sets/a.dat", Path("link/a.dat").absolute(), "./sets/../sets/a.dat"],
        ["sets/b.dat"],
        [2, 2.0, np.int64(2)],
        ["2"],
        [("sets/a.dat", 1), ["link/a.dat", 1]],
        [np.arange(5), np.arange(5)],
        [Hidden(1), Hidden(1)],
        [Hidden(2)],
        [lambda: 1],
        [lambda: 2],
    ]
    for group in groups:
        others = [one for other in groups if other is not group for one in other]
        assert overlap(print, group[:1], group[1:] + others) == len(group) - 1
    assert overlap(Command(["cat"], cwd="sets"), ["a.dat"], ["../link/a.dat"]) == 1
    for folder, count in (("test", 0), ("test/../train", 1)):
        runner = irace_scenario(testInstancesDir=folder).target
        assert overlap(runner, ["g.dat --depth 2"], ["g.dat  --depth 2"]) == count

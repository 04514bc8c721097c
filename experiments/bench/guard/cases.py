"""Fifty ordinary targets. `«old|new»` is an edit between the first run and the resume.

A target counts as changed if the distribution of its values has changed for some vector.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    code: str  # defines `target`, and may add to `options`
    files: dict[str, str] = field(default_factory=dict)
    moves: bool = False  # whether the project's folder is renamed before the resume


_TIMED = "options['objective'] = 'time'\n"
_PROGRAM = "target = Command([sys.executable, '-S', 'solver.py', '{x}', '{seed}'])"

CHANGED = {
    "constant in the target": Case("def target(p, seed): return (p['x'] - «0.3|0.6») ** 2 + noise(seed)"),
    "global number": Case("GOAL = «0.3|0.6»\ndef target(p, seed): return abs(p['x'] - GOAL) + noise(seed)"),
    "imported helper": Case(
        "import helper\ndef target(p, seed): return helper.cost(p['x']) + noise(seed)",
        {"helper.py": "def cost(x): return x ** «2|3»"},
    ),
    "branch that few vectors reach": Case("""
def repair(x): return x + «1|2»
def target(p, seed): return (repair(p['x']) if 0.6 < p['x'] < 0.65 else p['x']) + noise(seed)"""),
    "method of a solver": Case("""
class Solver:
    def __init__(self, x): self.x = x
    def step(self): self.x *= «0.9|0.8»
def target(p, seed):
    solver = Solver(p['x'])
    solver.step()
    return solver.x + noise(seed)"""),
    "argument of a partial": Case("""
def run(p, seed, size): return p['x'] * size + noise(seed)
target = functools.partial(run, size=«10|30»)"""),
    "closure": Case("""
def make(shift): return lambda p, seed: abs(p['x'] - shift) + noise(seed)
target = make(«0.2|0.7»)"""),
    "field of a dataclass": Case("""
@dataclasses.dataclass
class Problem:
    size: int
    def run(self, p, seed): return p['x'] * self.size + noise(seed)
target = Problem(«10|20»).run"""),
    "ConfigParser": Case(
        """
config = configparser.ConfigParser()
config.read('settings.ini')
def target(p, seed): return p['x'] + 1 / config.getint('ea', 'generations') + noise(seed)""",
        {"settings.ini": "[ea]\ngenerations = «50|200»"},
    ),
    "npz": Case("""
np.savez('cities.npz', places=np.random.default_rng(«1|2»).random((20, 2)))
cities = np.load('cities.npz')
def target(p, seed): return p['x'] * cities['places'].sum() + noise(seed)"""),
    "fitted model": Case("""
from sklearn.tree import DecisionTreeRegressor
grid = np.linspace(0, 1, 50)
model = DecisionTreeRegressor(random_state=0).fit(grid[:, None], (grid - «0.3|0.7») ** 2)
def target(p, seed): return model.predict([[p['x']]])[0] + noise(seed)"""),
    "DataFrame": Case(
        """
import pandas as pd
jobs = pd.read_csv('jobs.csv')
def target(p, seed): return p['x'] * jobs.hours.sum() + noise(seed)""",
        {"jobs.csv": "name,hours\ncut,2\nweld,«3|5»\n"},
    ),
    "dict that the target updates": Case("""
settings = {'steps': «10|40», 'x': 0.5}
def target(p, seed):
    settings.update(p)
    return settings['x'] + 1 / settings['steps'] + noise(seed)"""),
    "file that the target reads": Case(
        "def target(p, seed): return p['x'] * sum(json.loads(Path('loads.json').read_text())) + noise(seed)",
        {"loads.json": "[1, 2, «3|4»]"},
    ),
    "environment variable": Case("def target(p, seed): return p['x'] * int(os.environ['RUN_NUMBER'])"),
    "table entry of one choice": Case("""
COSTS = {'a': 1, 'b': «2|5», 'c': 3}
def target(p, seed): return p['x'] + COSTS[p['rule']] + noise(seed)"""),
    "function in a table": Case("""
def third(x): return x + «2|4»
RULES = {'a': abs, 'b': np.sqrt, 'c': third}
def target(p, seed): return RULES[p['rule']](p['x']) + noise(seed)"""),
    "array beside a long list": Case("""
PAIRS = [(k, k + 1) for k in range(250_000)]
LOADS = np.full(4, «1.0|2.0»)
def target(p, seed): return p['x'] / len(PAIRS) + LOADS.sum() + noise(seed)"""),
    "instance file": Case(
        """
options['instances'] = [f'{k}.txt' for k in range(5)]
def target(p, seed, file): return p['x'] * float(Path(file).read_text()) + noise(seed)""",
        {f"{k}.txt": "«7|8»" if k == 3 else str(k + 1) for k in range(5)},
    ),
    "script of a command": Case(_PROGRAM, {"solver.py": "import sys\nprint(float(sys.argv[1]) * «2|3»)"}),
    "module that a command imports": Case(
        _PROGRAM,
        {
            "solver.py": "import sys, model\nprint(float(sys.argv[1]) * model.SIZE)",
            "model.py": "SIZE = «2|3»",
        },
    ),
    "unseeded, global number": Case(
        "SIZE = «5|9»\ndef target(p, seed): return p['x'] + SIZE * random.random()"
    ),
    "unseeded, dict that the target updates": Case("""
settings = {'steps': «10|40», 'x': 0.5}
def target(p, seed):
    settings.update(p)
    return settings['x'] + random.random() / settings['steps']"""),
    "measured time, larger array": Case(
        _TIMED + "DATA = np.arange(«2_000|20_000»)\ndef target(p, seed): np.sort(DATA * p['x'])"
    ),
    "reported time": Case(
        _TIMED
        + """
options['timeout'] = 500
WORK = collections.UserDict(steps=«20|30»)
def target(p, seed): return {'time': WORK['steps'] * (1 + p['x']) + seed % 3}"""
    ),
}

UNCHANGED = {
    "the same script": Case("def target(p, seed): return p['x'] + noise(seed)"),
    "start time": Case("""
START = time.time()
def target(p, seed):
    print(f'{time.time() - START:.1f} s')
    return p['x'] + noise(seed)"""),
    "log named after the process": Case("""
LOG = f'run-{os.getpid()}.log'
def target(p, seed):
    with open(LOG, 'a') as log: print(p, file=log)
    return p['x'] + noise(seed)"""),
    "counter": Case("""
calls = 0
def target(p, seed):
    global calls
    calls += 1
    return p['x'] + noise(seed)"""),
    "cache in a dict": Case("""
known = {}
def target(p, seed):
    if p['x'] not in known: known[p['x']] = p['x'] ** 2
    return known[p['x']] + noise(seed)"""),
    "cache on disk": Case("""
CACHE = Path('cache.json')
known = json.loads(CACHE.read_text()) if CACHE.exists() else {}
def cost(x, memory):
    memory[str(x)] = memory.get(str(x), x ** 2)
    CACHE.write_text(json.dumps(memory))
    return memory[str(x)]
def target(p, seed): return cost(p['x'], known) + noise(seed)"""),
    "comments and docstring": Case("""
def target(p, seed):
    '''«The cost.|The cost, with noise.»'''«|
    # Lower is better.»
    return p['x'] + noise(seed)"""),
    "reformatted": Case(
        "def target(p, seed): return max(«p['x'], 0.1|\n    p[\"x\"],\n    0.1,\n») + noise(seed)"
    ),
    "unrelated function": Case("""
def plot(result): print(«result|result.best»)
def target(p, seed): return p['x'] + noise(seed)"""),
    "budget among the arguments": Case("""
args = argparse.Namespace(size=3, budget=«40|70»)
options['budget'] = args.budget
def cost(x, args): return x * args.size
def target(p, seed): return cost(p['x'], args) + noise(seed)"""),
    "budget in a dict that is passed on": Case("""
config = {'size': 3, 'budget': «40|70»}
options['budget'] = config['budget']
def cost(x, size, **others): return x * size
def target(p, seed): return cost(p['x'], **config) + noise(seed)"""),
    "verbosity": Case("""
VERBOSE = «False|True»
def target(p, seed):
    if VERBOSE: print(p)
    return p['x'] + noise(seed)"""),
    "moved folder": Case(
        """
HERE = Path(__file__).absolute().parent
options['instances'] = [HERE / 'one.txt']
def target(p, seed, file): return p['x'] * float(file.read_text()) + len(HERE.anchor) + noise(seed)""",
        {"one.txt": "4"},
        moves=True,
    ),
    "logger, lock and scratch folder": Case("""
log, lock, scratch = logging.getLogger('ea'), threading.Lock(), tempfile.TemporaryDirectory()
def target(p, seed):
    with lock: log.info(Path(scratch.name, 'x').write_text(str(p)))
    return p['x'] + noise(seed)"""),
    "model fitted again": Case("""
from sklearn.linear_model import Ridge
grid = np.linspace(0, 1, 50)
model = Ridge().fit(grid[:, None], grid ** 2)
def target(p, seed): return model.predict([[p['x']]])[0] + noise(seed)"""),
    "object with a run's id": Case("""
import uuid
class Experiment:
    def __init__(self): self.id, self.history = uuid.uuid4().hex, []
    def __call__(self, p, seed):
        self.history.append((self.id, p))
        return p['x'] + noise(seed)
target = Experiment()"""),
    "more workers": Case("options['workers'] = «1|2»\ndef target(p, seed): return p['x'] + noise(seed)"),
    "command that writes a log": Case(
        "target = Command([sys.executable, '-S', 'solver.py', '{x}', 'trace.txt'])",
        {"solver.py": "import sys\nprint(sys.argv, file=open(sys.argv[2], 'a'))\nprint(sys.argv[1])"},
    ),
    "unseeded generator": Case(
        "rng = np.random.default_rng()\ndef target(p, seed): return p['x'] + rng.normal()"
    ),
    "unseeded wins and losses": Case(
        "def target(p, seed): return float(random.random() < 0.3 + 0.4 * p['x'])"
    ),
    "generator seeded once": Case(
        "rng = random.Random(5)\ndef target(p, seed): return p['x'] + rng.random()"
    ),
    "unseeded, DataFrame and a set": Case("""
import pandas as pd
jobs, urgent = pd.DataFrame({'name': ['cut', 'weld'], 'hours': [2, 3]}), {'cut', 'weld', 'paint'}
def target(p, seed): return p['x'] * jobs.hours[jobs.name.isin(urgent)].sum() + random.random()"""),
    "measured time, with a history": Case(
        _TIMED
        + """
DATA, tried = np.arange(2_000), []
def target(p, seed):
    tried.append(p)
    np.sort(DATA * p['x'])"""
    ),
    "measured time, moved folder": Case(
        _TIMED
        + "FILE = Path(__file__).absolute().with_name('one.txt')\ndef target(p, seed): FILE.read_text()",
        {"one.txt": "4"},
        moves=True,
    ),
    "measured time, start time": Case(
        _TIMED + "START = time.time()\ndef target(p, seed): print(time.time() - START, sorted(range(999))[0])"
    ),
}

"""The calls that wrote `stored/format-2` under release 0.2.0. The targets must stay as they are."""

import random

from tuning import CMAES, Choice, Integer, RandomSearch, Real, Space, compare, tune

SPACE = Space(
    rate=Real(0, 1),
    size=Integer(4, 200, log=True),
    mode=Choice(["plain", "eager"]),
    pull=Real(0, 1, when={"mode": ["eager"]}),
).forbid({"mode": "plain", "size": range(4, 8)})
DEFAULTS = {"rate": 0.8, "size": 100, "mode": "plain"}
SETTINGS = {"best rate": 0.3}


def error(params, seed):
    noise = random.Random(f"{params} {seed}").gauss(0, 0.02)
    return (
        (params["rate"] - SETTINGS["best rate"]) ** 2 + 4 / params["size"] + params.get("pull", 0.4) + noise
    )


def metrics(params, seed):
    return {"error": error(params, seed), "nodes": params["size"] + seed % 5, "curve": [3, 2, seed % 2]}


def steps(params, seed, size, *, limit):
    return {"time": min(limit, size * 30 ** error(params, seed))}


class Mount:
    """Gives no value once `calls` tests have run."""

    def __init__(self, calls):
        self.left = [calls]

    def __call__(self, params, seed):
        self.left[0] -= 1
        return error(params, seed) if self.left[0] >= 0 else None


def capping(**options):
    options = {"budget": 60, "objective": "time", "timeout": 200, "instances": [1, 2, 5]} | options
    return tune(steps, SPACE, defaults=DEFAULTS, test_instances=[3, 4], seed=1, **options)


def compute_time(**options):
    options = {"compute_time": 900, "objective": "time", "timeout": 100, "instances": [1, 2]} | options
    return tune(steps, SPACE, tuner=RandomSearch(), seed=2, **options)


def front(**options):
    options = {"budget": 60, "objective": ["error", "nodes"]} | options
    return tune(metrics, SPACE, defaults=DEFAULTS, seed=3, **options)


def requirements(**options):
    options = {"budget": 60, "objective": "error", "require": {"nodes": (None, 40)}} | options
    return tune(metrics, SPACE, tuner=CMAES(), seed=4, **options)


def earlier(**options):
    rows = [DEFAULTS | {"rate": k / 10, "value": error(DEFAULTS | {"rate": k / 10}, k)} for k in range(10)]
    options = {"budget": 50, "utility": "median", "start": [DEFAULTS]} | options
    return tune(error, SPACE, earlier=rows, seed=5, **options)


def halt(calls=10**6, **options):
    return tune(Mount(calls), SPACE, tuner=RandomSearch(), seed=6, **{"budget": 60} | options)


def comparison(repeats=2, **options):
    variants = {"random": RandomSearch(), "CMA-ES": CMAES()}
    sizes = {"budget": 50, "repeats": repeats, "scoring": 4, "checkpoints": 1}
    return compare(error, SPACE, variants, defaults=DEFAULTS, seed=7, **sizes, **options)


STUDIES = {one.__name__: one for one in (capping, compute_time, front, requirements, earlier, halt)}

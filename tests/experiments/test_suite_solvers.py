"""The tasks on third-party solvers. A task's tests skip where its solver is missing."""

import tomllib

import numpy as np
import pytest

from experiments.bench.solvers import peers
from experiments.bench.tuners import records
from experiments.bench.tuners.peers import installed
from experiments.bench.tuners.peers.released import ROOT
from experiments.suite import solvers
from experiments.suite.solvers import cma, conic, vrp


def available(name):
    if installed(*solvers.PACKAGES[name]) is None:
        pytest.skip(f"The solver of {name} is not installed")
    return solvers.TASKS[name]


def test_the_same_two_tasks_stay_set_aside_and_no_tuner_sees_a_scored_instance():
    assert set(solvers.SET_ASIDE) == {"z3", "modcma"} and len(solvers.OPEN) == 4
    assert all(task.unseen and not {*task.instances} & {*task.unseen} for task in solvers.TASKS.values())


@pytest.mark.parametrize("name", solvers.TASKS)
def test_values_repeat_in_reverse_order_and_depend_on_the_seed(name):
    task, rng = available(name), np.random.default_rng(1)
    size = len(task.space)
    runs = list(enumerate(map(task.space.decode, [np.zeros(size), np.ones(size), *rng.random((8, size))])))
    first = [task.test(params, 1, number) for number, params in runs]
    assert first == [task.test(params, 1, number) for number, params in runs[::-1]][::-1]
    assert first != [task.test(params, 2, number) for number, params in runs]


@pytest.mark.parametrize("name", ["cadical", "clasp", "z3", "scs"])
def test_the_defaults_are_the_solvers_own_and_a_limit_only_cuts_a_run_short(name):
    task = available(name)
    for number in range(6):
        time = task.time(task.defaults, 1, number, task.cutoff)
        assert time == task.time({}, 1, number, task.cutoff) < task.cutoff
        for limit in (time // 2, time + 1):
            assert task.time(task.defaults, 1, number, limit) == min(time, limit)


def test_the_defaults_of_modcma_are_the_librarys():
    task = available("modcma")
    assert all(task.test(task.defaults, 1, number) == cma.decades({}, 1, number) for number in range(5, 10))


def test_the_search_for_routes_is_that_of_pyvrp_with_its_defaults():
    task = available("pyvrp")
    import pyvrp

    for number in (1, 2):
        data, _ = vrp.problem(number)
        counted = vrp.routes(task.defaults, 1, data, moves=300_000)
        plain = pyvrp.solve(data, pyvrp.stop.MaxIterations(counted.num_iterations), seed=1)
        assert counted.num_iterations > 5 and counted.best == plain.best


def test_a_planted_linear_program_has_the_optimum_that_scipy_finds():
    available("scs")
    import scs
    from scipy.optimize import linprog

    data, cone = conic.problem(1, 0)
    (a_eq, a_ub), (b_eq, b_ub) = (np.split(part, [cone["z"]]) for part in (data["A"].toarray(), data["b"]))
    optimum = linprog(data["c"], a_ub, b_ub, a_eq, b_eq, bounds=(None, None)).fun
    assert scs.solve(data, cone, verbose=False)["info"]["pobj"] == pytest.approx(optimum, rel=0.01)


def test_the_stored_results_are_for_the_versions_that_the_extra_installs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pinned = {requirement.replace("==", " ") for requirement in project["optional-dependencies"]["solvers"]}
    (stored,) = {old.version for old in records.read(peers.STORE) if old.tuner == peers.DEFAULTS}
    assert set(stored.split(", ")) == pinned

"""What `evolve` promises its callers."""

import math
import pickle
import tracemalloc

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import problems
from baseline_ea import evolve
from experiments.paper_vectors import BEST_FOUND
from problems import Continuous, FitnessError

PARAMS = BEST_FOUND[0].params | {"seed": 1}
BOX = ([-1, 0, 2], [1, 0.25, 2])
either = pytest.mark.parametrize("build", [lambda function: function, numba.njit], ids=["python", "numba"])

shares = st.sampled_from([0, 1]) | st.floats(0, 1)
vectors = st.fixed_dictionaries(
    dict.fromkeys(PARAMS, shares) | {"population_size": st.integers(2, 120), "seed": st.integers(0, 2**70)}
)


def bowl(x):
    return x[0] * x[0] + abs(x[1] - 0.1)


def facts(run):
    return run.solution.tolist(), run.value, run.evaluations, run.solved


@settings(max_examples=60, deadline=None, derandomize=True)
@given(vectors, st.integers(1, 300))
def test_the_result_is_a_true_account_of_the_calls_made(params, evaluations):
    seen = []
    problem = Continuous(lambda x: seen.append(x) or bowl(x), *BOX)
    run = evolve(problem, **params, evaluations=evaluations, curve=True)
    values = [bowl(x) for x in seen]
    assert len(seen) == run.evaluations == evaluations
    assert np.all((problem.lower <= seen) & (seen <= problem.upper))
    assert run.value == min(values)
    assert run.solution.tolist() == seen[np.argmin(values)].tolist()
    records = [[i + 1, value] for i, value in enumerate(values) if value < min(values[:i], default=math.inf)]
    assert run.curve.tolist() == records
    assert not run.solved


@settings(max_examples=30, deadline=None, derandomize=True)
@given(vectors)
def test_compiled_and_python_functions_give_the_same_run(params):
    compiled = problems.rastrigin(5, shift_seed=1)
    plain = Continuous(lambda x: compiled(x), compiled.lower, compiled.upper)
    first, second = (evolve(problem, **params, evaluations=300) for problem in (compiled, plain))
    assert facts(first) == facts(second)


def test_the_seed_decides_the_run():
    problem = problems.ackley(8, rotation_seed=2)
    first, again, other = (evolve(problem, **PARAMS | {"seed": seed}) for seed in (1, 1, 2))
    assert facts(first) == facts(again) != facts(other)
    assert problem(first.solution) == pytest.approx(first.value)
    assert first.curve is None


def test_a_run_stops_at_the_very_evaluation_that_reaches_the_target():
    problem = problems.rastrigin(20)
    spent, value = evolve(problem, **PARAMS, curve=True).curve[100]
    run = evolve(problem, **PARAMS, target=value)
    assert (run.evaluations, run.value, run.solved) == (spent, value, True)
    missed = evolve(problem, **PARAMS, target=value, evaluations=spent - 1)
    assert (missed.evaluations, missed.solved) == (spent - 1, False)


def test_a_curve_can_be_longer_than_its_buffer():
    falling = iter(range(0, -3000, -1))
    run = evolve(Continuous(lambda x: next(falling), *BOX), **PARAMS, evaluations=3000, curve=True)
    assert run.curve.tolist() == [[spent + 1, -spent] for spent in range(3000)]


@pytest.mark.parametrize("value", [7, math.inf, -math.inf])
def test_a_constant_function_ends_with_a_solution_that_it_saw(value):
    seen = []
    run = evolve(Continuous(lambda x: seen.append(x) or value, *BOX), **PARAMS, evaluations=200)
    assert facts(run) == (seen[0].tolist(), value, 200, False)


@either
def test_a_function_that_overwrites_its_argument_harms_nothing(build):
    def vandal(x):
        value = x[0] * x[0] + abs(x[1] - 0.1)
        x[:] = 99.0
        return value

    runs = [evolve(Continuous(f, *BOX), **PARAMS, evaluations=500) for f in (build(vandal), bowl)]
    assert facts(runs[0]) == facts(runs[1])


def raises_near_zero(x):
    if abs(x[0]) < 0.01:
        raise ValueError("too close")
    return abs(x[0])


def nan_near_zero(x):
    return math.nan if abs(x[0]) < 0.01 else abs(x[0])


@either
@pytest.mark.parametrize(
    ("function", "fault"),
    [(raises_near_zero, "raised ValueError.*too close"), (nan_near_zero, "returned NaN")],
)
def test_a_failure_names_its_solution_and_keeps_the_best_so_far(build, function, fault):
    problem = Continuous(build(function), *BOX)
    with pytest.raises(FitnessError, match=fault) as caught:
        evolve(problem, **PARAMS | {"seed": 2}, curve=True)
    error = pickle.loads(pickle.dumps(caught.value))
    assert abs(error.solution[0]) < 0.01
    before = evolve(problem, **PARAMS | {"seed": 2}, evaluations=error.run.evaluations, curve=True)
    assert facts(error.run) == facts(before)
    assert error.run.curve.tolist() == before.curve.tolist()


@pytest.mark.parametrize("signal", [KeyboardInterrupt, SystemExit])
def test_a_request_to_stop_passes_through_at_once(signal):
    seen = []

    def stops(x):
        seen.append(x)
        if len(seen) == 50:
            raise signal
        return 0.0

    with pytest.raises(signal):
        evolve(Continuous(stops, *BOX), **PARAMS)
    assert len(seen) == 50


def test_a_failure_at_the_first_evaluation_has_no_best():
    with pytest.raises(FitnessError, match="returned None") as caught:
        evolve(Continuous(lambda x: None, *BOX), **PARAMS, curve=True)
    assert caught.value.run is None


@pytest.mark.parametrize(
    ("build", "compiles"),
    [
        (lambda: numba.njit(lambda x: int(10 * x[0])), True),
        (lambda: numba.njit("float64(float64[:])")(lambda x: int(10 * x[0])), True),
        (lambda: numba.njit(lambda x, scale=10: int(scale * x[0])), True),
        (lambda: numba.jit(forceobj=True)(lambda x: int(10 * x[0])), False),
    ],
    ids=["returns an int", "declares a signature", "has a default", "object mode"],
)
def test_numba_functions_of_other_shapes_work(build, compiles):
    problem = Continuous(build(), *BOX)
    assert (problem.compiled is not None) == compiles
    assert evolve(problem, **PARAMS, evaluations=2000).value == -9


def test_a_numba_function_that_returns_an_array_is_told_so():
    with pytest.raises(FitnessError, match="instead of a real number"):
        evolve(Continuous(numba.njit(lambda x: x), *BOX), **PARAMS)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("population_size", 1, ValueError),
        ("population_size", 10.5, ValueError),
        ("population_size", 10**9, ValueError),
        ("population_size", "10", TypeError),
        ("tournament_proportion", 3, ValueError),
        ("generation_gap", -0.1, ValueError),
        ("crossover_probability", math.nan, ValueError),
        ("mutation_probability", True, TypeError),
        ("mutation_size", math.inf, ValueError),
        ("evaluations", 0, ValueError),
        ("evaluations", math.inf, ValueError),
        ("seed", -1, ValueError),
        ("seed", None, TypeError),
        ("target", math.nan, ValueError),
        ("mutation_rate", 0.1, TypeError),
    ],
)
def test_a_bad_argument_is_named_before_any_evaluation(name, value, error):
    seen = []
    with pytest.raises(error, match=name):
        evolve(Continuous(seen.append, *BOX), **PARAMS | {name: value})
    assert not seen


def test_a_bare_function_and_a_huge_population_are_refused():
    with pytest.raises(TypeError, match=r"problems\.Continuous\(function"):
        evolve(bowl, **PARAMS)
    with pytest.raises(ValueError, match="population_size times"):
        evolve(problems.sphere(1000), **PARAMS | {"population_size": 10**6})


def test_numpy_numbers_and_whole_floats_are_accepted():
    problem, params = problems.sphere(3), {name: np.float64(value) for name, value in PARAMS.items()}
    assert facts(evolve(problem, **params, evaluations=2e2)) == facts(
        evolve(problem, **PARAMS, evaluations=200)
    )


def test_memory_does_not_grow_with_the_evaluations():
    def peak(evaluations):
        tracemalloc.start()
        try:
            evolve(problems.rastrigin(20), **PARAMS, evaluations=evaluations)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(100)
    assert peak(1_000_000) < peak(10_000) + 50_000

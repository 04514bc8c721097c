"""The real-valued problems against their textbook formulas, and the checks on a user's own."""

import math
import pickle

import cloudpickle
import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import rosen

import problems
from problems import Continuous, FitnessError


def ackley(x):
    funnel = np.exp(-0.2 * np.sqrt(np.mean(x**2)))
    return 20 + np.e - 20 * funnel - np.exp(np.mean(np.cos(2 * np.pi * x)))


FORMULAS = {
    problems.sphere: lambda x: x @ x,
    problems.rastrigin: lambda x: np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x)),
    problems.rosenbrock: rosen,
    problems.ackley: ackley,
    problems.griewank: lambda x: 1 + x @ x / 4000 - np.prod(np.cos(x / np.sqrt(np.arange(len(x)) + 1))),
    problems.schwefel: lambda x: 418.9828872724337 * len(x) - x @ np.sin(np.sqrt(np.abs(x))),
}
every_problem = pytest.mark.parametrize("make", FORMULAS)
every_move = pytest.mark.parametrize(
    "seeds", [{}, {"shift_seed": 0}, {"rotation_seed": 0}, {"shift_seed": 3, "rotation_seed": 3}], ids=str
)


@every_problem
@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.floats(-1, 1), min_size=2, max_size=40))
def test_a_problem_follows_its_formula(make, shares):
    problem = make(len(shares))
    x = problem.upper * shares
    assert problem(x) == pytest.approx(FORMULAS[make](x), rel=1e-13, abs=1e-11)


def test_rastrigin_is_precise_to_rounding_even_next_to_its_optimum():
    problem = problems.rastrigin(1)
    for x in [*np.linspace(-0.5, 0.5, 201), 1e-9, 1e-100]:
        assert problem([x]) == pytest.approx(x * x + 20 * math.sin(math.pi * x) ** 2, rel=3e-15, abs=0)


@every_problem
@every_move
def test_the_optimum_is_zero_within_bounds_and_unbeaten(make, seeds):
    problem = make(2, **seeds)
    assert problem(problem.optimum) == pytest.approx(0, abs=1e-10)
    assert np.all(np.abs(problem.optimum) < problem.upper)
    assert min(map(problem, np.random.default_rng(1).uniform(problem.lower, problem.upper, (1000, 2)))) > 0


def test_a_shift_moves_the_landscape_whole():
    plain, moved, step = problems.rosenbrock(5), problems.rosenbrock(5, shift_seed=1), np.arange(5) / 10
    assert moved(moved.optimum + step) == pytest.approx(plain(1 + step))
    assert not np.allclose(moved.optimum, problems.rosenbrock(5, shift_seed=2).optimum)


def test_a_rotation_keeps_distances_and_couples_the_variables():
    x = np.array([0.3, -1.2, 2.0])
    assert problems.sphere(3, rotation_seed=1)(x) == pytest.approx(x @ x)
    rotated, plain = problems.rastrigin(3, rotation_seed=1), problems.rastrigin(3)
    assert plain(x) == pytest.approx(sum(map(plain, np.diag(x))))
    assert rotated(x) != pytest.approx(sum(map(rotated, np.diag(x))))


@pytest.mark.parametrize(
    "problem",
    [
        problems.griewank(2, shift_seed=1, rotation_seed=2),
        Continuous(lambda x: x.sum(), 0, [1, 2]),
        Continuous(numba.njit(lambda x: x[0] - x[1]), 0, [1, 2]),
    ],
    ids=repr,
)
def test_a_problem_survives_pickling(problem):
    value, copy = problem([0.5, 0.25]), pickle.loads(cloudpickle.dumps(problem))
    assert copy([0.5, 0.25]) == value
    assert (copy.lower.tolist(), copy.upper.tolist()) == (problem.lower.tolist(), problem.upper.tolist())


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: Continuous("sum", [0], [1]), TypeError, "callable"),
        (lambda: Continuous(sum, 0, 1), ValueError, "one bound for each variable"),
        (lambda: Continuous(sum, [], []), ValueError, "one bound for each variable"),
        (lambda: Continuous(sum, [0], [1, 1]), ValueError, r"\(1,\) and \(2,\)"),
        (lambda: Continuous(sum, [[0, 0]], [[1, 1]]), ValueError, "one bound for each variable"),
        (lambda: Continuous(sum, ["low"], [1]), TypeError, "must hold numbers"),
        (lambda: Continuous(sum, [0, 2], 1), ValueError, "variable 1 has lower=2.0"),
        (lambda: Continuous(sum, [0], [math.inf]), ValueError, "finite"),
        (lambda: Continuous(sum, [math.nan], [1]), ValueError, "finite"),
        (lambda: Continuous(sum, [-1e308], [1e308]), ValueError, "finite distance"),
        (lambda: problems.sphere(0), ValueError, "dimension"),
        (lambda: problems.rosenbrock(1), ValueError, "dimension"),
        (lambda: problems.sphere(10**5, rotation_seed=1), ValueError, "dimension .* 5,000"),
        (lambda: problems.sphere(2, shift_seed=True), TypeError, "shift_seed"),
        (lambda: problems.sphere(2, rotation_seed=-1), ValueError, "rotation_seed"),
        (lambda: problems.sphere(2)([1, 2, 3]), ValueError, "2 numbers"),
    ],
)
def test_bad_input_is_refused_with_its_cause(build, error, message):
    with pytest.raises(error, match=message):
        build()


@pytest.mark.parametrize(
    "returned", [math.nan, None, "1.5", 1j, np.complex128(1j), np.zeros(2), (1.0,)], ids=repr
)
def test_what_is_not_a_number_is_no_fitness(returned):
    with pytest.raises(FitnessError, match=r"returned .* for the solution \[0.5\]"):
        Continuous(lambda x: returned, [0], [1])([0.5])


def test_a_function_s_own_error_is_kept_as_the_cause():
    with pytest.raises(FitnessError, match="raised IndexError") as caught:
        Continuous(lambda x: x[1], [0], [1])([0.5])
    assert isinstance(caught.value.__cause__, IndexError)


def test_a_problem_shares_no_array_with_its_caller():
    bounds, solution = np.ones(2), np.ones(2)
    problem = Continuous(lambda x: x.fill(9) or 0, 0, bounds)
    problem(solution)
    bounds[:] = 5
    assert solution.tolist() == problem.upper.tolist() == [1, 1]

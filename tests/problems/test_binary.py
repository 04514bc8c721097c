import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from problems import (
    Binary,
    Continuous,
    Encoded,
    FitnessError,
    binary_rastrigin,
    four_peaked_himmelblau,
    max_sat,
    nk_landscape,
    onemax,
    rastrigin,
    trap,
    unimodal_himmelblau,
)
from problems._packed import field, pack, unpack

quick = settings(max_examples=40, deadline=None, derandomize=True)


def written(width, *numbers):
    return [int(digit) for number in numbers for digit in f"{number:0{width}b}"]


def through_kernel(problem, string):
    evaluator = problem.evaluator([])
    return evaluator.kernel(pack(string), evaluator.integers, evaluator.reals)


@quick
@given(st.lists(st.integers(0, 1), min_size=1, max_size=200), st.data())
def test_packing_keeps_bits_and_their_order(string, data):
    assert unpack(pack(string), len(string)).tolist() == string
    start = data.draw(st.integers(0, len(string) - 1))
    width = data.draw(st.integers(1, min(63, len(string) - start)))
    assert field(pack(string), start, width) == int("".join(map(str, string[start : start + width])), 2)


@quick
@given(blocks=st.integers(1, 30), size=st.integers(1, 63), seed=st.integers(0, 99))
def test_trap_and_onemax_follow_their_definitions(blocks, size, seed):
    rng = np.random.default_rng(seed)
    rows = (rng.random((blocks, size)) < rng.choice([0.5, 0.97, 1], (blocks, 1))).astype(int)
    problem = trap(blocks, size)
    assert problem(rows.ravel()) == sum(size if u == size else size - 1 - u for u in rows.sum(axis=1))
    assert problem(np.ones(problem.bits)) == problem.target
    assert onemax(rows.size)(rows.ravel()) == rows.sum()


@pytest.mark.parametrize(
    ("problem", "width", "low", "hits"),
    [(unimodal_himmelblau(), 12, 0, 64), (four_peaked_himmelblau(), 13, -6, 65)],
)
def test_the_known_number_of_strings_solve_himmelblau(problem, width, low, hits):
    near = [round((x - low) / (6 - low) * (2**width - 1)) for x in (3, 2)]
    grid = itertools.product(*(range(centre - 10, centre + 11) for centre in near))
    assert sum(problem(written(width, *point)) <= problem.target for point in grid) == hits


def test_the_other_peaks_of_himmelblau_are_raised():
    x, y = (point := four_peaked_himmelblau().decode(string := written(13, 2181, 6233)))
    assert point == pytest.approx([-2.805, 3.131], abs=0.001)
    assert four_peaked_himmelblau()(string) == pytest.approx(0.1 * (x - 3) ** 2 * (y - 2) ** 2, abs=0.001)


def test_the_best_rastrigin_string():
    assert binary_rastrigin()(written(16, *[2**15] * 10)) == pytest.approx(1.66295e-5, rel=1e-5)


@pytest.mark.parametrize("width", [1, 7, 16, 52])
def test_encoding_spans_the_bounds(width):
    problem = Encoded(Continuous(sum, [-0.1, 3, 5], [0.7, 9.3, 5]), width)
    assert problem.decode([0] * 3 * width).tolist() == [-0.1, 3, 5]
    highest = problem.decode([1] * 3 * width)
    assert highest == pytest.approx([0.7, 9.3, 5])
    assert (highest <= [0.7, 9.3, 5]).all()


@pytest.mark.parametrize(
    "original",
    [
        rastrigin(5),
        rastrigin(5, shift_seed=1),
        rastrigin(5, shift_seed=1, rotation_seed=2),
        Continuous(lambda x: x[0] - x[4], [0] * 5, 1),
    ],
)
def test_kernels_see_an_encoded_problem_with_its_sign_turned(original):
    problem, string = Encoded(original, 15), np.random.default_rng(1).integers(2, size=75)
    numbers = string.reshape(5, 15) @ 2 ** np.arange(15)[::-1]
    expected = original(original.lower + (original.upper - original.lower) * numbers / (2**15 - 1))
    assert problem(string) == pytest.approx(expected)
    assert through_kernel(problem, string) == -problem(string)


@pytest.mark.parametrize(
    "problem",
    [nk_landscape(9, 2, seed=1), nk_landscape(8, 0), nk_landscape(9, 4, seed=2), max_sat(9, seed=1)],
)
def test_the_target_is_the_optimum_by_brute_force(problem):
    values = [problem(string) for string in itertools.product((0, 1), repeat=problem.bits)]
    assert max(values) == problem.target
    assert values.count(problem.target) < len(values) / 10


def test_a_random_string_satisfies_seven_clauses_in_eight():
    problem = max_sat(6)
    assert np.mean([problem(string) for string in itertools.product((0, 1), repeat=6)]) == 26 * 7 / 8


@pytest.mark.parametrize("problem", [onemax(9), trap(3, 5), nk_landscape(), max_sat(), binary_rastrigin()])
def test_built_in_problems_can_go_to_a_worker(problem):
    copy, string = pickle.loads(pickle.dumps(problem)), np.arange(problem.bits) % 2
    assert (copy(string), copy.target) == (problem(string), problem.target)


def test_a_function_can_do_arithmetic_on_its_bits_without_overflow():
    assert Binary(lambda x: sum(2 * x - 1), 300)(np.zeros(300, np.uint8)) == -300


@pytest.mark.parametrize("returned", [math.nan, None, "3"])
def test_what_is_no_number_is_an_error(returned):
    with pytest.raises(FitnessError, match=r"\[0, 1\]"):
        Binary(lambda x: returned, 2)([0, 1])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Binary(3, 5), "function"),
        (lambda: Binary(sum, 0), "bits"),
        (lambda: Binary(sum, 10**9), "bits"),
        (lambda: Binary(sum, 5, target=math.nan), "target"),
        (lambda: onemax(3)([0, 1]), "3 zeros and ones"),
        (lambda: onemax(2)([0, 2]), "2 zeros and ones"),
        (lambda: trap(size=0), "size"),
        (lambda: nk_landscape(3, 4), "bits"),
        (lambda: Encoded(onemax()), "Continuous"),
        (lambda: Encoded(rastrigin(), 64), "bits_per_variable"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()

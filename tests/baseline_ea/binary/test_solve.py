"""One contract for every method and combination."""

import itertools
import math
import signal
import subprocess
import sys
import threading
import time

import numba
import numpy as np
import pytest

from baseline_ea import ECGA, GOMEA, ILS, Interrupted, SimpleGA, ils_ecga, solve
from problems import Binary, Continuous, FitnessError, onemax, sphere, trap


class Guessing:
    name = "guessing"

    def steps(self, search, seed):
        rng = np.random.default_rng(seed)
        while True:
            for string in rng.integers(2, size=(7, search.bits)):
                search.evaluate(string)
            yield


COMBINATIONS = {
    "GA": [SimpleGA(mutation_probability=0.02)],
    "ILS": [ILS()],
    "ECGA": [ECGA()],
    "GOMEA": [GOMEA()],
    "ILS+ECGA": [ILS(), ECGA()],
    "exchanging": [ILS(from_champion=True), ECGA(take_optima=True), GOMEA(take_optima=True)],
    "plugged in": [Guessing(), ILS()],
}
every = pytest.mark.parametrize("methods", COMBINATIONS.values(), ids=COMBINATIONS)


def traps(x):
    total = 0
    for start in range(0, len(x), 4):
        ones = x[start] + x[start + 1] + x[start + 2] + x[start + 3]
        total += 4 if ones == 4 else 3 - ones
    return total


compiled_traps = numba.njit(traps)


class Recorded:
    def __init__(self, function):
        self.function, self.strings, self.values = function, [], []

    def __call__(self, x):
        self.strings.append(x)
        self.values.append(self.function(x))
        return self.values[-1]


@every
@pytest.mark.parametrize("limit", [1, 3, 99, 2345])
def test_the_count_equals_the_calls_and_the_limit(methods, limit):
    function = Recorded(traps)
    run = solve(Binary(function, 24), methods, evaluations=limit, seed=1)
    assert run.evaluations == len(function.values) == sum(run.shares.values()) == limit
    assert (run.stopped_by, run.solved, run.first_hit) == ("evaluations", False, None)
    assert run.value == max(function.values) == traps(run.solution)
    best = np.maximum.accumulate(function.values)
    assert run.curve.tolist() == [[i + 1, best[i]] for i in range(limit) if i == 0 or best[i] > best[i - 1]]


@every
def test_it_stops_at_the_target(methods):
    function = Recorded(sum)
    run = solve(Binary(function, 30, target=28), methods, seed=1)
    assert (run.solved, run.stopped_by, run.evaluations) == (True, "target", len(function.values))
    assert run.first_hit == 1 + np.argmax(np.array(function.values) >= 28)


@every
def test_built_in_compiled_and_plain_functions_give_one_run(methods):
    problems = [trap(18), Binary(compiled_traps, 72, 72), Binary(traps, 72, 72)]
    curves = [solve(problem, methods, evaluations=2000, seed=3).curve.tolist() for problem in problems]
    assert curves[0] == curves[1] == curves[2]
    assert curves[0] != solve(trap(18), methods, evaluations=2000, seed=4).curve.tolist()


@every
@pytest.mark.parametrize(
    ("function", "bits", "best"),
    [(lambda x: 7, 20, 7), (lambda x: -math.inf, 5, -math.inf), (sum, 1, 1), (sum, 2, 2)],
    ids=["constant", "infeasible", "one bit", "two bits"],
)
def test_degenerate_problems_end_at_the_limit(methods, function, bits, best):
    run = solve(Binary(function, bits), methods, evaluations=1500, seed=1)
    assert (run.value, run.evaluations, len(run.solution)) == (best, 1500, bits)


@every
@pytest.mark.parametrize("fault", [lambda: math.nan, lambda: 1 / 0], ids=["NaN", "raises"])
def test_a_failure_names_the_solution_and_keeps_the_best(methods, fault):
    function = Recorded(lambda x: fault() if len(function.strings) == 900 else traps(x))
    with pytest.raises(FitnessError) as caught:
        solve(Binary(function, 24), methods, evaluations=5000, seed=1)
    assert str(function.strings[-1].tolist()) in str(caught.value)
    run = caught.value.run
    assert run.evaluations == len(function.strings) == 900
    assert (run.value, run.stopped_by) == (max(function.values[:899]), "error")


def test_a_compiled_function_that_fails_shows_its_cause():
    @numba.njit
    def fragile(x):
        total = 0
        for bit in x:
            total += bit
        if total == 18:
            raise OverflowError("too many")
        return total

    with pytest.raises(FitnessError, match="too many") as caught:
        ils_ecga(Binary(fragile, 20), evaluations=1000, seed=1)
    assert (caught.value.solution.sum(), caught.value.run.value) == (18, 17)
    assert isinstance(caught.value.__cause__, OverflowError)


def test_a_failure_at_once_has_no_best():
    with pytest.raises(FitnessError, match="None") as caught:
        ils_ecga(Binary(lambda x: None, 3), evaluations=10)
    assert caught.value.run is None


def test_a_function_may_change_its_argument():
    def vandal(x):
        total, x[:] = x.sum(), 0
        return total

    assert ils_ecga(Binary(vandal, 20, 20), seed=1).solution.all()


@pytest.mark.parametrize("problem", [trap(50), Binary(traps, 200)], ids=["compiled", "plain"])
def test_ctrl_c_keeps_the_best(problem):
    solve(problem, ILS(), evaluations=1000)
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(Interrupted) as caught:
        solve(problem, ILS(), seconds=60)
    run = caught.value.run
    assert (run.stopped_by, run.value) == ("interrupt", traps(run.solution))
    assert str(run.solution.tolist()) in str(caught.value)


def test_the_time_limit_cuts_a_step_short():
    run = ils_ecga(Binary(lambda x: time.sleep(0.03) or x.sum(), 1000), seconds=0.1)
    assert run.stopped_by == "seconds"
    assert run.evaluations <= 4


@pytest.mark.parametrize(
    "problem", [sphere(3, shift_seed=1), Continuous(lambda x: ((x - 1.5) ** 2).sum(), [-4] * 3, 4)]
)
def test_a_continuous_problem_is_answered_in_its_variables(problem):
    run = ils_ecga(problem, target=1e-4, evaluations=100_000, seed=1)
    assert run.solved
    assert 0 <= run.value == problem(run.solution) == run.curve[-1, 1] <= 1e-4
    assert run.solution == pytest.approx(getattr(problem, "optimum", 1.5), abs=0.01)


def test_a_drawn_seed_repeats_the_run():
    first = ils_ecga(trap(), evaluations=3000)
    assert ils_ecga(trap(), evaluations=3000, seed=first.seed).curve.tolist() == first.curve.tolist()


def test_a_method_runs_the_same_beside_another():
    together, alone = ils_ecga(trap(), seed=1), solve(trap(), ECGA(), seed=1)
    assert (together.found_by, together.shares["ECGA"]) == ("ECGA", alone.evaluations)


class Pacer:
    """Takes steps of a fixed size, and logs them."""

    def __init__(self, name, size, log, pause=0.0, steps=None):
        self.name, self.size, self.log, self.pause, self.count = name, size, log, pause, steps

    def steps(self, search, seed):
        for _ in itertools.islice(itertools.count(), self.count):
            self.log.append(self.name)
            time.sleep(self.pause)
            for _ in range(self.size):
                search.evaluate([0])
            yield


def test_turns_are_whole_steps_and_excess_is_not_carried_over():
    log = []
    solve(onemax(1), [Pacer("a", 200, log), Pacer("b", 1100, log)], evaluations=3400)
    assert "".join(log) == "aaabaaab"


def test_sharing_by_time_gives_the_slow_method_fewer_turns():
    run = solve(onemax(1), [Pacer("slow", 500, [], 0.5), ILS()], target=2, evaluations=5000, share="time")
    assert run.shares["slow"] == 500


def test_the_run_ends_when_all_methods_have():
    run = solve(onemax(1), [Pacer("a", 300, [], steps=1), Pacer("b", 300, [], steps=5)])
    assert (run.stopped_by, run.shares) == ("exhausted", {"a": 300, "b": 1500})


def test_a_method_that_never_evaluates_is_an_error():
    class Idle:
        name = "idle"

        def steps(self, search, seed):
            return itertools.repeat(None)

    with pytest.raises(ValueError, match="idle took"):
        solve(onemax(), Idle(), evaluations=10)


@pytest.mark.parametrize("population", [ECGA, GOMEA])
def test_ils_optima_enter_the_populations_only_on_request(population):
    def best_in_populations(take):
        seen = []

        class Spy:
            name = "spy"

            def steps(self, search, seed):
                seen.append(search.champion.fitness)
                yield

        # No population can find this needle, which ILS meets first and climbs back to.
        first = solve(Binary(sum, 200), ILS(), evaluations=1, seed=1).solution
        needle = Binary(lambda x: max(0, 40 - (x != first).sum()), 200)
        solve(needle, [ILS(), population(take_optima=take), Spy()], evaluations=3000, seed=1)
        return seen[0]

    assert (best_in_populations(False), best_in_populations(True)) == (0, 40)


def test_ils_starts_from_the_champion_only_on_request():
    first = solve(Binary(sum, 200), ECGA(), evaluations=1, seed=1).solution
    summit = first ^ (np.arange(200) < 30)
    hill = Binary(lambda x: max(0, 35 - (x != summit).sum()), 200)  # Only ECGA starts on it.
    runs = [ils_ecga(hill, evaluations=3000, seed=1, from_champion=option) for option in (False, True)]
    assert [(run.found_by, run.value == 35) for run in runs] == [("ECGA", False), ("ILS", True)]


never = Binary(lambda x: pytest.fail("A refused call spent an evaluation."), 10)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ils_ecga(never), "Nothing would end this run"),
        (lambda: ils_ecga(sphere(2)), "Nothing would end this run"),
        (lambda: ils_ecga(never, evaluations=0), "evaluations"),
        (lambda: ils_ecga(never, seconds=math.inf), "seconds"),
        (lambda: ils_ecga(never, evaluations=9, seed=-1), "seed"),
        (lambda: ils_ecga(never, evaluations=9, share="cpu"), "share"),
        (lambda: ils_ecga(sum, evaluations=9), "Binary"),
        (lambda: ils_ecga(Binary(never.function, 6000), evaluations=9), "at most 5,000"),
        (lambda: solve(Binary(never.function, 6000), [ILS(), GOMEA()], evaluations=9), "at most 5,000"),
        (lambda: solve(never, [], evaluations=9), "methods"),
        (lambda: solve(never, ILS, evaluations=9), "methods"),
        (lambda: solve(never, [ILS(), ILS()], evaluations=9), "own name"),
        (lambda: SimpleGA(population_size=1), "population_size"),
        (lambda: SimpleGA(4, tournament_size=5), "tournament_size"),
        (lambda: SimpleGA(4, 0, 0), "both 0"),
    ],
)
def test_bad_calls_are_refused_before_any_evaluation(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()


def test_progress_shows_on_a_terminal_only(capsys, monkeypatch):
    solve(trap(50), ILS(), seconds=0.6)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    solve(trap(50), ILS(), seconds=0.6)
    assert "evaluations, best" in capsys.readouterr().err


def test_a_second_process_compiles_nothing():
    script = """if True:
        from numba.core import event
        from baseline_ea.binary import ecga, gomea, ils, simple_ga, solve
        from problems import binary, binary_benchmarks as built_in
        with event.install_recorder("numba:compile") as compiled:
            for problem in built_in.trap(), built_in.binary_rastrigin(), binary.Binary(sum, 300):
                methods = [ils.ILS(), ecga.ECGA(), gomea.GOMEA(), simple_ga.SimpleGA()]
                solve.solve(problem, methods, evaluations=6000, seed=1)
    """
    exec(script, {})
    subprocess.run([sys.executable, "-c", script + "    assert not compiled.buffer"], check=True)

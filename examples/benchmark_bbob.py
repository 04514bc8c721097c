"""Benchmark three libraries' algorithms and random search on BBOB, all tuned alike for anytime performance.

    pip install . ioh pymoo
    python examples/benchmark_bbob.py

It takes some minutes, and writes the page, the LaTeX tables and the figures to results/bbob.
"""

import cma
import ioh
import numpy as np
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.problem import Problem
from pymoo.optimize import minimize
from scipy.optimize import differential_evolution

from tuning import Algorithm, Choice, Integer, Real, Space, area, benchmark

DIMENSION, EVALUATIONS = 2, 400


def cma_es(f, seed, popsize, sigma):
    start = np.random.default_rng(seed).uniform(-4, 4, DIMENSION)
    options = {"popsize": popsize, "seed": seed, "maxfevals": EVALUATIONS, "verbose": -9}
    cma.CMAEvolutionStrategy(start, sigma, options).optimize(f)


def de(f, seed, **params):
    generations = EVALUATIONS // (params["popsize"] * DIMENSION)
    differential_evolution(
        f, [(-5, 5)] * DIMENSION, maxiter=generations, rng=seed, tol=0, polish=False, **params
    )


def pso(f, seed, **params):
    problem = Problem(n_var=DIMENSION, xl=-5, xu=5)
    problem._evaluate = lambda points, out, **_: out.update(F=np.array([f(x) for x in points]))
    minimize(problem, PSO(adaptive=False, **params), ("n_eval", EVALUATIONS), seed=seed)


def random_search(f, seed):
    for x in np.random.default_rng(seed).uniform(-5, 5, (EVALUATIONS, DIMENSION)):
        f(x)


def on_bbob(optimise):
    """A target whose instances are a BBOB function's number and its variant."""

    def target(params, seed, instance):
        problem, curve = ioh.get_problem(*instance, DIMENSION), []

        def error(x):
            curve.append((len(curve) + 1, problem(x) - problem.optimum.y))
            return curve[-1][1]

        optimise(error, seed, **params)
        best = [
            (spent, low) for spent, low in enumerate(np.minimum.accumulate([y for _, y in curve]), start=1)
        ]
        return {"value": area(curve, EVALUATIONS, 1e-8, 1e2), "curve": best[:EVALUATIONS]}

    return target


ALGORITHMS = {
    "CMA-ES": Algorithm(
        on_bbob(cma_es),
        Space(popsize=Integer(4, 40, log=True), sigma=Real(0.1, 5)),
        {"popsize": 6, "sigma": 2},
    ),
    "DE": Algorithm(
        on_bbob(de),
        Space(
            popsize=Integer(3, 30, log=True),
            mutation=Real(0.1, 1.5),
            recombination=Real(0, 1),
            strategy=Choice(["best1bin", "rand1bin"]),
        ),
        {"popsize": 15, "mutation": 0.75, "recombination": 0.7, "strategy": "best1bin"},
    ),
    "PSO": Algorithm(
        on_bbob(pso), Space(pop_size=Integer(8, 50, log=True), w=Real(0, 1), c1=Real(0, 3), c2=Real(0, 3))
    ),
    "Random search": Algorithm(on_bbob(random_search)),
}


def main(
    functions=(1, 3, 5, 8, 10, 13, 15, 17, 20, 21, 23, 24),
    budget=150,
    tunings=5,
    runs=5,
    folder="results/bbob",
):
    train, test = [(f, variant) for f in functions for variant in (1, 2)], [(f, 3) for f in functions]
    effort = {"budget": budget, "tunings": tunings, "runs": runs, "workers": 2, "path": f"{folder}/runs"}
    study = benchmark(ALGORITHMS, instances=train, test_instances=test, maximize=True, seed=1, **effort)
    print(study)
    study.report(f"{folder}/report.html")
    study.save(folder)


if __name__ == "__main__":
    main()

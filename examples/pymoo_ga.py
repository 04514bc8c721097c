"""Tunes pymoo's genetic algorithm on Ackley's function: the best fitness against the evaluations spent.

It prints the front, and writes report.html with the trade-off and the convergence curves.

Usage: python pymoo_ga.py [BUDGET]
"""

import sys

from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from pymoo.problems import get_problem

from tuning import Integer, Real, Space, tune

GENERATIONS = 15
GOAL = 1.0

space = Space(
    pop_size=Integer(5, 200, log=True),
    crossover_eta=Real(1, 30, log=True),
    mutation_eta=Real(1, 100, log=True),
    mutation_rate=Real(0.02, 1, log=True),
)
defaults = {"pop_size": 100, "crossover_eta": 15, "mutation_eta": 20, "mutation_rate": 0.25}  # pymoo's own


def target(params, seed):
    algorithm = GA(
        pop_size=params["pop_size"],
        crossover=SBX(eta=params["crossover_eta"]),
        mutation=PM(eta=params["mutation_eta"], prob_var=params["mutation_rate"]),
    )
    algorithm.setup(get_problem("ackley", n_var=4), termination=("n_gen", GENERATIONS), seed=seed)
    curve = []
    while algorithm.has_next():
        algorithm.next()
        curve.append(algorithm.opt[0].F[0])
    return {
        "fitness": curve[-1],
        "evaluations": algorithm.evaluator.n_eval,
        "success": int(curve[-1] <= GOAL),  # a side metric: it is estimated, but not tuned
        "curve": curve,  # a list, which the report draws
    }


if __name__ == "__main__":
    budget = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    result = tune(
        target, space, budget=budget, seed=1, objective=["fitness", "evaluations"], defaults=defaults
    )
    print(result)
    print("The report is in", result.report("report.html"))

"""Tunes scipy's differential evolution on Rosenbrock's function, in 4 and 6 dimensions.

Usage: python scipy_differential_evolution.py [BUDGET]
"""

import math
import sys

from scipy.optimize import differential_evolution, rosen

from tuning import Choice, Integer, Real, Space, tune

EVALUATIONS = 2_000

space = Space(
    strategy=Choice(["best1bin", "rand1bin", "currenttobest1bin", "best2exp"]),
    popsize=Integer(3, 40, log=True),
    mutation=Real(0.1, 1.5),
    recombination=Real(0, 1),
)
# scipy's own defaults, but for the mutation factor, which it draws anew from 0.5 to 1 in each generation.
defaults = {"strategy": "best1bin", "popsize": 15, "mutation": 0.75, "recombination": 0.7}


def target(params, seed, dimension):
    # Every vector gets the same number of evaluations, or the largest population would win.
    generations = EVALUATIONS // (params["popsize"] * dimension)
    run = differential_evolution(
        rosen,
        [(-5, 5)] * dimension,
        **params,
        maxiter=generations - 1,
        tol=0,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=seed,
    )
    return math.log10(run.fun + 1e-12)  # The errors span many orders of magnitude.


if __name__ == "__main__":
    budget = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    print(tune(target, space, budget=budget, seed=1, instances=[4, 6], defaults=defaults))

"""Tunes DEAP's simple genetic algorithm on OneMax, in two worker processes.

Usage: python deap_onemax.py [BUDGET]
"""

import random
import sys

from deap import algorithms, base, tools

from tuning import Choice, Integer, Real, Space, tune

BITS = 80
OFFSPRING = 600  # in a run, whatever the population's size

space = Space(
    size=Integer(4, 150, log=True),
    tournament=Integer(2, 10),
    crossover=Choice(["two_point", "uniform"]),
    swap=Real(0.05, 0.5, when={"crossover": ["uniform"]}),
    crossover_rate=Real(0, 1),
    flip=Real(0.001, 0.2, log=True),
)
defaults = {"size": 50, "tournament": 3, "crossover": "two_point", "crossover_rate": 0.5, "flip": 0.01}


class Fitness(base.Fitness):
    weights = (1.0,)


class Individual(list):
    def __init__(self, bits):
        super().__init__(bits)
        self.fitness = Fitness()


def target(params, seed):
    random.seed(seed)  # DEAP draws from the global generator.
    toolbox = base.Toolbox()
    toolbox.register("clone", Individual)
    toolbox.register("evaluate", lambda bits: (sum(bits),))
    toolbox.register("select", tools.selTournament, tournsize=params["tournament"])
    toolbox.register("mutate", tools.mutFlipBit, indpb=params["flip"])
    if params["crossover"] == "uniform":
        toolbox.register("mate", tools.cxUniform, indpb=params["swap"])
    else:
        toolbox.register("mate", tools.cxTwoPoint)
    population = [Individual(random.choices([0, 1], k=BITS)) for _ in range(params["size"])]
    generations = OFFSPRING // params["size"] - 1
    algorithms.eaSimple(population, toolbox, params["crossover_rate"], 1.0, generations, verbose=False)
    return max(individual.fitness.values[0] for individual in population)


if __name__ == "__main__":
    budget = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    print(tune(target, space, budget=budget, seed=1, maximize=True, defaults=defaults, workers=2))

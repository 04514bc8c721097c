"""WalkSAT on a random 3-SAT formula that has a solution.

Called as: walksat.py SEED FORMULA BOUND --pick NAME --noise P --restart FLIPS
Prints the fewest unsatisfied clauses that it saw, then its time. The unit of time is 100 flips, so that the
same run takes the same time on every machine.
"""

import random
import sys

VARIABLES, CLAUSES, FLIPS_PER_UNIT = 50, 215, 100


def formula(rng):
    """Each clause is three (variable, value) pairs. Both all-true and all-false satisfy it."""
    clauses = []
    while len(clauses) < CLAUSES:
        clause = [(variable, rng.random() < 0.5) for variable in rng.sample(range(VARIABLES), 3)]
        if len({value for _, value in clause}) == 2:
            clauses.append(clause)
    return clauses


def walksat(clauses, rng, most_flips, pick, noise, restart):
    holding = {(variable, value): [] for variable in range(VARIABLES) for value in (False, True)}
    for number, clause in enumerate(clauses):
        for literal in clause:
            holding[literal].append(number)

    def breaks(variable):
        return sum(true[number] == 1 for number in holding[variable, values[variable]])

    def loss(variable):
        return breaks(variable) - sum(true[number] == 0 for number in holding[variable, not values[variable]])

    fewest = len(clauses)
    for flips in range(most_flips):
        if flips % restart == 0:
            values = [rng.random() < 0.5 for _ in range(VARIABLES)]
            true = [sum(values[variable] == value for variable, value in clause) for clause in clauses]
            unsatisfied = {number for number, count in enumerate(true) if not count}
        if not (fewest := min(fewest, len(unsatisfied))):
            return 0, flips
        options = [variable for variable, _ in clauses[rng.choice(sorted(unsatisfied))]]
        score = breaks if pick == "breaks" else loss
        variable = rng.choice(options) if rng.random() < noise else min(options, key=score)
        for number in holding[variable, values[variable]]:
            true[number] -= 1
            if not true[number]:
                unsatisfied.add(number)
        values[variable] = not values[variable]
        for number in holding[variable, values[variable]]:
            true[number] += 1
            unsatisfied.discard(number)
    return fewest, most_flips


seed, name, bound, *words = sys.argv[1:]
kinds = {"pick": str, "noise": float, "restart": int}
settings = {key[2:]: kinds[key[2:]](value) for key, value in zip(words[::2], words[1::2], strict=True)}
most = round(float(bound) * FLIPS_PER_UNIT)
left, flips = walksat(formula(random.Random(name)), random.Random(int(seed)), most, **settings)
print(left, max(1, flips) / FLIPS_PER_UNIT)

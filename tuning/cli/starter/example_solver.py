"""A stand-in for your own program: simulated annealing for a tour through random cities."""

import argparse
import math
import random


def anneal(count: int, seed: int, accept: str, temperature: float, cooling: float, reach: int) -> float:
    layout, rng = random.Random(count), random.Random(seed)
    tour = [(layout.random(), layout.random()) for _ in range(count)]
    steps = 3_000
    for step in range(steps):
        first = rng.randrange(1, count - 1)
        last = min(first + rng.randint(1, reach), count - 1)
        a, b, c, d = tour[first - 1], tour[first], tour[last], tour[(last + 1) % count]
        change = math.dist(a, c) + math.dist(b, d) - math.dist(a, b) - math.dist(c, d)
        allowed = temperature * cooling ** (step / steps) * rng.expovariate(1) if accept == "annealing" else 0
        if change <= allowed:
            tour[first : last + 1] = reversed(tour[first : last + 1])
    return sum(math.dist(tour[city - 1], tour[city]) for city in range(count))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="the number of cities")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--accept", choices=["annealing", "greedy"], default="annealing")
    parser.add_argument("--temperature", type=float, default=1.0)
    parser.add_argument("--cooling", type=float, default=0.1)
    parser.add_argument("--reach", type=int, default=10)
    print("length =", anneal(**vars(parser.parse_args())))
